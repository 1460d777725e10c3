// Elements, and figures as text. Strings become text nodes, so nothing from a user's file is parsed as HTML.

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

// Figures as text

const NONE = "–";
const UNSEEN = 0.0005; // a change that three decimals round away
const isMissing = (value) => value === null || value === undefined;

export const whole = (count) => Math.round(count).toLocaleString("en");
export const milliseconds = (time) => `${time < 10 ? time.toFixed(1) : whole(time)}\u00a0ms`;
export const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;
export const fixed = (value, digits = 3) => (isMissing(value) ? NONE : value.toFixed(digits).replace("-", "−"));
const direction = (delta) => (delta >= UNSEEN ? "gain" : delta <= -UNSEEN ? "loss" : "level");
export const signed = (value) => (isMissing(value) ? NONE : { gain: "+", loss: "−", level: "" }[direction(value)] + fixed(Math.abs(value)));
export const intervalText = (versus) => versus.interval.map(signed).join(" to ");
export const pText = (p) => (p < 0.001 ? "<0.001" : fixed(p));
export const scoreText = (score) => String(Number(score.toPrecision(3))).replace("-", "−");
export const change = (delta, tone = direction(delta)) => html("span", { class: `change ${tone}` }, signed(delta));

/** Only a whole is 100%, and only nothing is 0%. */
export function percent(share) {
  const rounded = Math.round(100 * share);
  return `${share > 0 && share < 1 ? Math.min(Math.max(rounded, 1), 99) : rounded}%`;
}

export function some(names, most) {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

export const shellCommand = (...words) => html("code", {}, words.map(shellWord).join(" "));
const shellWord = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`);

/** A command's last argument, which must not pass for an option. */
export const operand = (text) => (text.startsWith("-") ? ["--", text] : [text]);

/** A name that may wrap after its punctuation, as a grid's points need. */
export const breakable = (name) => name.split(/(?<=[@,/_])/).map((part, at) => [at > 0 && html("wbr", {}), part]);

/** For sorting: numbers by value, and text with the numbers in it by value. */
export function ascending(a, b) {
  return Number.isNaN(a - b) ? String(a).localeCompare(String(b), "en", { numeric: true }) : a - b;
}
