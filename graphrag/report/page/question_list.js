// Lists of questions that can be searched: all of them, or those that one profile won and lost.
import { amend, control, link, state } from "./address.js";
import { paged, scopeMenu } from "./controls.js";
import { explained, heading, html, quiet, small } from "./dom.js";
import { change, counted, fixed, whole } from "./format.js";
import { NDCG, baseline, hasLabels, outcomeOf, overall, queries, rivals, scopeNamed } from "./results.js";
import { sorted, table } from "./tables.js";

const QUESTIONS_A_PAGE = 20;

/** Without case and accents. Hangul is put together again, so that a syllable matches only whole. */
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize("NFC").toLowerCase().replaceAll("ı", "i");

function matching(scope) {
  const words = folded(state.find ?? "").split(/\s+/);
  const hasWords = (query) => words.every((word) => (query.searched ??= folded(`${query.label} ${query.text}`)).includes(word));
  return scope.members.map((number) => queries[number]).filter(hasWords);
}

/** Only the results are drawn anew as one types, so the box keeps its caret and its input method. */
function searchable(filters, results) {
  const found = html("div", {}, results());
  const tally = html("p", { class: "unseen", role: "status" });
  const oninput = ({ target }) => {
    amend({ find: target.value, page: null });
    found.replaceChildren(html("div", {}, results()));
    tally.textContent = `${whole(matching(scopeNamed(state.scope) ?? overall).length)} found`;
  };
  const box = html("input", { type: "search", value: state.find, placeholder: "words, or a label", oninput });
  return [html("div", { class: "filters" }, html("label", {}, "Find a question", box), filters), tally, found];
}

/** The link keeps the list's state, so that the question knows its neighbours and the way back. */
const questionColumn = {
  key: "label", title: "question", class: "question", rises: true,
  value: ({ query }) => query.label,
  cell: ({ query }) => [link({ ...state, view: "question", query: query.label }, { dir: "auto" }, query.text || query.label), small(query.label)],
};

const figureColumn = (key, title, show, style = "") =>
  ({ key, title, class: `number ${style}`, value: (row) => row[key], cell: (row) => show(row[key]) });

function listing(name, columns, rows) {
  const [shown, pages] = paged("page", rows, QUESTIONS_A_PAGE, "queries");
  return rows.length ? [table(name, "Questions", columns, shown), pages] : html("p", {}, "No question matches.");
}

const KINDS = {
  lost: { keeps: ({ delta }) => delta < 0, order: (a, b) => a.delta - b.delta },
  won: { keeps: ({ delta }) => delta > 0, order: (a, b) => b.delta - a.delta },
  changed: { keeps: ({ firstDifference }) => firstDifference > 0, order: (a, b) => a.firstDifference - b.firstDifference },
  all: { keeps: () => true, order: (a, b) => (a.delta ?? Infinity) - (b.delta ?? Infinity) || 0 },
};

/** One profile's questions, as the address filters and sorts them. */
export function outcomeList(profile, scope) {
  const labelled = hasLabels(scope);
  const outcomes = matching(scope).map((query) => ({ query, ...outcomeOf(profile, query) }));
  const kinds = Object.keys(KINDS).slice(labelled ? 0 : 2).map((name) => ({ name, rows: outcomes.filter(KINDS[name].keeps) }));
  const kind = kinds.find(({ name }) => name === state.show) ?? (!state.find && kinds.find(({ rows }) => rows.length) || kinds.at(-1));
  const columns = [
    questionColumn,
    labelled && figureColumn("baselineNdcg", "baseline", fixed, "wide"),
    labelled && figureColumn("ndcg", NDCG, fixed),
    labelled && figureColumn("delta", "change", change),
    { key: "from", title: "differs from rank", class: `number ${labelled ? "wide" : ""}`, rises: true,
      value: (row) => row.firstDifference || null, cell: (row) => String(row.firstDifference || "–") },
    { key: "reason", title: "reason", class: "wide reason", rises: true, value: (row) => row.reasons[0], cell: (row) => explained("reasons", row.reasons[0]) },
  ];
  return { kinds, kind, columns, rows: sorted("outcomes", columns, kind.rows.toSorted(KINDS[kind.name].order)) };
}

export function profileQuestions(profile, scope) {
  return searchable(null, () => {
    const { kinds, kind, columns, rows } = outcomeList(profile, scope);
    const tabs = kinds.map(({ name, rows: own }) =>
      control(`show-${name}`, { show: name, page: null }, { "aria-current": name === kind.name && "true" }, `${name} (${whole(own.length)})`));
    return [html("p", { class: "choices" }, tabs), listing("outcomes", columns, rows)];
  });
}

function acrossRivals(query) {
  const outcomes = rivals.map((profile) => outcomeOf(profile, query));
  const tallies = ["lost", "won", "changed"].map((name) => [name, outcomes.filter(KINDS[name].keeps).length]);
  const figures = [outcomeOf(baseline, query), ...outcomes].map(({ ndcg }) => ndcg);
  const known = figures.filter((ndcg) => ndcg !== null);
  return { query, ndcg: figures[0], best: known.length ? Math.max(...known) : null, ...Object.fromEntries(tallies) };
}

export function questionsView() {
  const scope = scopeNamed(state.scope) ?? overall;
  const labelled = hasLabels(scope);
  const columns = [
    questionColumn,
    labelled && figureColumn("ndcg", `baseline's ${NDCG}`, fixed),
    labelled && figureColumn("best", "best of any", fixed, "wide"),
    labelled && figureColumn("won", "profiles that win", whole, "wide"),
    labelled && figureColumn("lost", "profiles that lose", whole),
    figureColumn("changed", "profiles with other hits", whole, labelled ? "wide" : ""),
  ];
  const rows = () => matching(scope).map((query) => (query.across ??= acrossRivals(query)));
  return [
    heading("Questions"),
    quiet(`${counted(scope.members.length, "query", "queries")}, each under the baseline and ${counted(rivals.length, "other profile")}.`),
    searchable(scopeMenu(scope), () => listing("questions", columns, sorted("questions", columns, rows()))),
  ];
}
