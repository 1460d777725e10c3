// The questions: lists of them that can be searched, and the view of one.
import {
  badge, breakable, change, counted, explained, fixed, heading, html, joined, meaningOf, operand, quiet, section,
  shellCommand, small, whole,
} from "./elements.js";
import {
  answersOf, baseline, cellOf, data, documentRank, hasJudgments, hitsOf, knownDepth, overall, profileNamed, queries,
  rankedProfiles, resultOf, rivals, scopeNamed, scopesOf, topK, unanswered,
} from "./data.js";
import { amend, control, link, menu, paged, scopeMenu, shortened, sorted, state, table } from "./controls.js";
import { causeOf, evidenceTable, hitLists, knownChange, missed, overtaking, whatMoved } from "./hits.js";

const QUESTIONS_A_PAGE = 20;
const PROFILES_ACROSS = 10;
const RELEVANT_COLUMNS = 4;

// Lists: of all the questions, or of those that one profile won and lost

/** Without case, accents and the curl of quotes. Hangul is put together again, so that a syllable matches only whole. */
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize("NFC").toLowerCase()
  .replaceAll("ı", "i").replace(/[‘’ʼ]/g, "'").replace(/[“”„]/g, '"');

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
  cell: ({ query }) => [link({ ...state, view: "question", query: query.label }, { dir: "auto" }, query.text || query.label), small(query.label, query.count > 1 && ` · asked ${whole(query.count)} times`)],
};

const figureColumn = (key, title, show, style = "") =>
  ({ key, title, class: `number ${style}`, value: (row) => row[key], cell: (row) => show(row[key]) });

/** A single question has no estimate. */
const scoreName = (scope) => `${cellOf(baseline, scope).measure.replace("estimated ", "n")}@${topK}`;

/** It has no colour while some of the hits that make it are unjudged. */
const questionChange = ({ delta, hasUngraded }) =>
  (hasUngraded && delta !== null ? [change(delta, "level"), html("span", { class: "quiet" }, " so far")] : change(delta));

function listing(name, columns, rows) {
  const [shown, pages] = paged("page", rows, QUESTIONS_A_PAGE, "queries");
  return rows.length ? [table(name, "Questions", columns, shown), pages] : html("p", {}, "No question matches.");
}

const rowOf = (profile, query) => ({ query, ...resultOf(profile, query), known: knownChange(profile, query) });

const KINDS = {
  lost: { keeps: ({ known }) => known < 0, order: (a, b) => a.known - b.known },
  won: { keeps: ({ known }) => known > 0, order: (a, b) => b.known - a.known },
  changed: { keeps: ({ firstDifference }) => firstDifference > 0, order: (a, b) => a.firstDifference - b.firstDifference },
  all: { keeps: () => true, order: (a, b) => (a.delta ?? Infinity) - (b.delta ?? Infinity) || 0 },
};

/** The document that was lost or won or, where the score is the same or unknown, how the hits differ. */
function reasonText(profile, { query, reasons }) {
  const cause = causeOf(profile, query);
  return cause ? [html("bdi", {}, cause.name), small(cause.text)] : explained("reasons", reasons[0]);
}

/** One profile's questions, as the address filters and sorts them. */
function resultList(profile, scope) {
  const labelled = scope.members.some((number) => resultOf(profile, queries[number]).delta !== null);
  const results = matching(scope).map((query) => rowOf(profile, query));
  const kinds = Object.keys(KINDS).slice(labelled || hasJudgments ? 0 : 2).map((name) => ({ name, rows: results.filter(KINDS[name].keeps) }));
  const kind = kinds.find(({ name }) => name === state.show) ?? (!state.find && kinds.find(({ rows }) => rows.length) || kinds.at(-1));
  const columns = [
    questionColumn,
    labelled && figureColumn("baselineScore", "baseline", fixed),
    labelled && figureColumn("score", scoreName(scope), fixed),
    labelled && { ...figureColumn("delta", "change"), cell: questionChange },
    { key: "from", title: "differs from rank", class: `number ${labelled ? "lesser" : ""}`, rises: true,
      value: (row) => row.firstDifference || null, cell: (row) => String(row.firstDifference || "–") },
    { title: "reason", class: "reason", cell: (row) => reasonText(profile, row) },
  ];
  return { kinds, kind, columns, rows: sorted("results", columns, kind.rows.toSorted(KINDS[kind.name].order)) };
}

export function profileQuestions(profile, scope) {
  return searchable(null, () => {
    const { kinds, kind, columns, rows } = resultList(profile, scope);
    const note = rows.some(({ delta, known }) => delta === null && known) &&
      quiet("A question with no score is lost or won by the hits that have been judged relevant. Unjudged hits may yet change that.");
    const tabs = kinds.map(({ name, rows: own }) =>
      control(`show-${name}`, { show: name, page: null }, { "aria-current": name === kind.name && "true" }, `${name} (${whole(own.length)})`));
    return [html("p", { class: "choices" }, tabs), note, listing("results", columns, rows)];
  });
}

function acrossRivals(query) {
  const results = rivals.map((profile) => rowOf(profile, query));
  const tallies = ["lost", "won", "changed"].map((name) => [name, results.filter(KINDS[name].keeps).length]);
  const figures = [resultOf(baseline, query), ...results].map(({ score }) => score);
  const known = figures.filter((score) => score !== null);
  return { query, score: figures[0], best: known.length ? Math.max(...known) : null, ...Object.fromEntries(tallies) };
}

/** All the questions, as the address filters and sorts them. */
function questionList(scope) {
  const labelled = scope.members.some((number) => resultOf(baseline, queries[number]).score !== null);
  const columns = [
    questionColumn,
    labelled && figureColumn("score", `baseline's ${scoreName(scope)}`, fixed),
    labelled && figureColumn("best", "best of any", fixed),
    (labelled || hasJudgments) && figureColumn("won", "profiles that win", whole),
    (labelled || hasJudgments) && figureColumn("lost", "profiles that lose", whole),
    figureColumn("changed", "profiles with other hits", whole, labelled ? "lesser" : ""),
  ];
  return { columns, rows: sorted("questions", columns, matching(scope).map((query) => (query.across ??= acrossRivals(query)))) };
}

export function questionsView() {
  const scope = scopeNamed(state.scope) ?? overall;
  return [
    heading("Questions"),
    quiet(`${counted(scope.members.length, "query", "queries")}, each under the baseline and ${counted(rivals.length, "other profile")}.`),
    searchable(scopeMenu(scope), () => {
      const { columns, rows } = questionList(scope);
      return listing("questions", columns, rows);
    }),
  ];
}

// One question: under the baseline and one profile, and then across all profiles

/** With no profile in the address: the one that changes this question most. */
function mostChanged(query) {
  const size = (profile) => {
    const { known, firstDifference } = rowOf(profile, query);
    return known ? 1 + Math.abs(known) : firstDifference && 1 / firstDifference;
  };
  return rivals.reduce((most, profile) => (size(profile) > size(most) ? profile : most), rivals[0]) ?? baseline;
}

/** Back to the list that led here, and along it. */
function wayBack(query) {
  const [owner, scope] = [profileNamed(state.profile), scopeNamed(state.scope) ?? overall];
  const { kind, rows } = owner ? resultList(owner, scope) : questionList(scope);
  const at = rows.findIndex((row) => row.query === query);
  const page = Math.floor(at / QUESTIONS_A_PAGE) + 1;
  const list = { ...state, query: null, versus: null, hits: null, missed: null, across: null, page: page > 1 && page };
  const step = (id, row, text) => control(id, { ...list, query: (row?.query ?? query).label }, { "aria-disabled": !row && "true" }, text);
  return html("p", { class: "choices" },
    link({ ...list, view: owner ? "profile" : "questions" }, { "data-returns": query.label }, "← ", breakable(owner?.name ?? "Questions")),
    at >= 0 && [
      step("previous-question", rows[at - 1], "Previous"),
      step("next-question", rows[at + 1], "Next"),
      html("span", { class: "quiet" }, `${whole(at + 1)} of ${whole(rows.length)} ${!kind || kind.name === "all" ? "queries" : kind.name}`),
    ]);
}

/** What else the retrievers were given. */
function context({ history, where }) {
  const line = (term, text) => [html("dt", {}, term), html("dd", { dir: "auto" }, text)];
  const filters = Object.entries(where).map(([field, value]) => `${field} is ${typeof value === "string" ? value : JSON.stringify(value)}`);
  return history.length + filters.length > 0 &&
    html("dl", { id: "context", class: "sides" }, history.map((turn) => line("earlier", turn)), filters.map((text) => line("where", text)));
}

const measureName = ({ byEvidence }) => `${byEvidence ? "Evidence recall" : "nDCG"}@${topK}`;

/** Names the two hits that the reasons compare, since they need not be the ones that changed the score. */
function differenceSentence(profile, query) {
  const { firstDifference: rank, reasons } = resultOf(profile, query);
  const [before, after] = [baseline, profile].map((side) => hitsOf(side, query)[rank - 1]);
  const isSwap = before && after && before.position !== after.position;
  return [
    rank > 0 && `The hits first differ at rank ${rank}`,
    isSwap && [", where ", html("bdi", {}, after.name), " replaces ", html("bdi", {}, before.name)],
    rank > 0 && ". ",
    (isSwap || !rank) && [meaningOf("reasons", reasons[0]), " (", joined(reasons.map((label) => explained("reasons", label)), ", "), ")"],
  ];
}

function resultSentences(profile, query) {
  const result = resultOf(profile, query);
  const { score, baselineScore, delta } = result;
  const isGap = unanswered.some((gap) => gap.query === query);
  const quality = isGap ? "Every hit was judged not relevant: the documents may lack an answer."
    : delta === null ? "This question has no score, for lack of labels, so read the hits to judge it."
    : profile === baseline ? `${measureName(result)} is ${fixed(score)}.`
    : [`${measureName(result)} goes from the baseline's ${fixed(baselineScore)} to ${fixed(score)}: `, questionChange(result), "."];
  const cause = causeOf(profile, query);
  return [
    html("p", { class: "result" }, quality),
    cause && html("p", { id: "cause" }, `The main ${cause.effect < 0 ? "loss" : "gain"}${delta === null ? " among the judged hits" : ""} is in `, html("b", {}, html("bdi", {}, cause.name)), `: ${cause.text}.`,
      cause.before < cause.after && overtaking(profile, query, cause)),
    profile !== baseline && html("p", { class: cause && "quiet" }, differenceSentence(profile, query)),
  ];
}

function acrossProfiles(current, query) {
  const result = (profile) => resultOf(profile, query);
  const labelled = rankedProfiles.some((profile) => result(profile).delta !== null);
  const relevant = query.quotes.length ? [] : answersOf(query).toSorted((a, b) => documentRank(baseline, query, a) - documentRank(baseline, query, b) || 0);
  const rankColumn = (entry) => ({
    key: `rank-${entry.position}`, title: [small("rank of"), breakable(entry.name)], class: "number document lesser", rises: true,
    value: (profile) => Math.min(documentRank(profile, query, entry), Number.MAX_SAFE_INTEGER),
    cell: (profile) => String(documentRank(profile, query, entry)).replace("Infinity", `>${knownDepth(profile, entry)}`),
  });
  const columns = [
    { key: "name", title: "profile", rises: true, value: ({ name }) => name,
      cell: (profile) => [link({ ...state, versus: profile.name }, {}, breakable(profile.name)), profile === baseline && badge("baseline")] },
    labelled && { key: "score", title: measureName(result(baseline)), class: "number", value: (p) => result(p).score, cell: (p) => fixed(result(p).score) },
    labelled && { key: "change", title: "change", class: "number", value: (p) => result(p).delta, cell: (p) => p !== baseline && questionChange(result(p)) },
    ...relevant.slice(0, RELEVANT_COLUMNS).map(rankColumn),
    !labelled && { key: "from", title: "differs from rank", class: "number", rises: true,
      value: (p) => result(p).firstDifference || null, cell: (p) => String(result(p).firstDifference || "–") },
    { title: labelled ? "first hit" : "first three hits", class: labelled ? "lesser" : "",
      cell: (profile) => joined(hitsOf(profile, query).slice(0, labelled ? 1 : 3).map(({ name }) => breakable(name)), " · ") },
  ];
  const bestFirst = rankedProfiles.toSorted((a, b) => result(b).delta - result(a).delta);
  const isPinned = (profile) => [current, baseline, bestFirst.at(-1)].includes(profile);
  const [shown, more, followsGap] = shortened("across", sorted("across", columns, bestFirst), PROFILES_ACROSS, "profiles", isPinned);
  return section("all-profiles", "Across profiles", table("across", "This question across profiles", columns, shown, { current, followsGap }), more);
}

function explainCommand(profile, query) {
  return quiet("In a terminal, ", shellCommand("graphloop", "explain", "--profile", profile.name, ...operand(query.label)),
    " shows this question too, and why each relevant document was missed.",
    !data.history && " Outside a workspace, also give it the files, baseline and top-k of this report.");
}

export function questionView(query) {
  const profile = profileNamed(state.versus ?? state.profile) ?? mostChanged(query);
  const sides = [...new Set([baseline, profile])];
  const { byEvidence, firstDifference } = resultOf(profile, query);
  return [
    wayBack(query),
    heading(query.text || query.label),
    quiet(joined([query.label, ...scopesOf(query).map(({ name }) => name), query.count > 1 && `asked ${whole(query.count)} times`], " · ")),
    context(query),
    html("div", { class: "answer" },
      rivals.length > 0 && menu("versus", "Profile", rankedProfiles.map(({ name }) => [name, name]), profile.name),
      resultSentences(profile, query)),
    byEvidence ? evidenceTable(sides, query) : [firstDifference > 0 && whatMoved(profile, query), missed(sides, query)],
    hitLists(sides, query),
    rivals.length > 0 && acrossProfiles(profile, query),
    explainCommand(profile, query),
  ];
}
