"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const PARTS = ["edge", "path", "coverage"];

// Strings become text nodes, so nothing from a user's file is ever parsed as HTML.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function bars(parts, longest) {
  return element("div", "bars", ...PARTS.flatMap((part, at) => {
    const bar = element("div", `bar ${parts[at] < 0 ? "negative" : part}`);
    bar.style.width = `${(100 * Math.abs(parts[at])) / longest}%`;
    return [element("span", "", part), element("span", "", (Math.round(100 * parts[at]) / 100 + 0).toFixed(2)), bar];
  }));
}

function trail(steps, own) {
  return element("div", "trail", ...steps.flatMap((step, at) => {
    const [name, via, relation] = step.map((position) => data.strings[position]);
    const node = element("span", name === own ? "node self" : "node", name);
    node.title = name;
    const label = via === name ? relation : `${relation}: ${via}`;
    const tie = via ? element("span", "tie", label) : at && element("span", "tie loose", "no link");
    return [!at && via && element("span", "quiet", "question\u00a0"), element("span", "step", tie, node)];
  }));
}

function side(heading, hits, others, [moved, absent], query, longest) {
  const rows = hits.map(([idAt, titleAt, [score, ...parts], steps], rank) => {
    const [id, title] = [data.strings[idAt], data.strings[titleAt]];
    const there = others.findIndex((hit) => hit[0] === idAt);
    return element("li", "",
      element("b", "", `${rank + 1}. ${title || id}`),
      element("span", "id quiet", `${title ? `${id} · ` : ""}${score.toFixed(3)}`),
      query.relevant.includes(id) && element("span", "badge PASS", "relevant"),
      there !== rank && element("span", "badge WARN", there < 0 ? absent : `${moved} ${there + 1}`),
      steps.length && bars(parts, longest),
      steps.length && trail(steps, title || id));
  });
  return element("div", "", element("p", "quiet", heading), rows.length ? element("ol", "", ...rows) : "No results");
}

function comparison(name, run, number) {
  const query = data.queries[number];
  const [before, after] = [data.sides[`0 ${number}`], data.sides[`${run} ${number}`]];
  const longest = Math.max(1e-9, ...[...before.hits, ...after.hits].flatMap((hit) => hit[2].slice(1).map(Math.abs)));
  return element("article", "",
    element("h3", "", query.query),
    element("p", "quiet", `${query.label} · differs from rank ${after.rank} · ${after.reasons.join(", ")}`),
    element("div", "sides",
      side(`${data.profiles[0][0]} (baseline)`, before.hits, after.hits, ["moves to", "dropped"], query, longest),
      side(name, after.hits, before.hits, ["was", "new"], query, longest)));
}

document.querySelector("#map tbody").addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  document.querySelector("[aria-pressed]")?.removeAttribute("aria-pressed");
  button.setAttribute("aria-pressed", "true");
  const [row, column] = [button.closest("tr").sectionRowIndex, button.closest("td").cellIndex - 1];
  const [[name, run], { shifted, shown }] = [data.profiles[row], data.cells[row][column]];
  const left = shifted - shown.length;
  const detail = document.getElementById("detail");
  detail.replaceChildren(
    element("h2", "", `${name} in ${data.scopes[column]}: ${shifted} shifted`),
    element("p", "quiet",
      button.title && `${button.title}. `,
      left && `Left out: ${left} more, none with a larger loss; rank-shifts/${name}.txt lists them, and graphloop explain shows any. `,
      shifted && data.topK > data.mostHits && `Left out: hits past rank ${data.mostHits}.`),
    ...shown.map((number) => comparison(name, run, number)));
  detail.scrollIntoView();
});
