// Making elements. Strings become text nodes, so nothing from a user's file is ever parsed as HTML.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name === "style") Object.assign(element.style, value); // the page's policy forbids the attribute
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

/** Children may be nested in arrays. Those that are not truthy are left out. */
export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const badge = (text, kind = text) => html("span", { class: `badge ${kind}` }, text);
export const quiet = (...children) => html("p", { class: "quiet" }, children);
export const small = (...children) => html("small", {}, children);
export const heading = (...children) => html("h1", { tabindex: -1, dir: "auto" }, children);
export const section = (id, title, ...children) => html("section", { id }, html("h2", {}, title), children);

/** What the guide says of a term in one of its lists. */
export function meaningOf(list, term) {
  return [...document.querySelectorAll(`#${list} dt`)].find((name) => name.textContent === term).nextElementSibling.textContent;
}

export const explained = (list, term) => html("abbr", { title: meaningOf(list, term) }, term);
export const joined = (items, separator) => items.filter(Boolean).map((item, at) => [at > 0 && separator, item]);
