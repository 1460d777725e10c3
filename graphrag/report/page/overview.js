// The first view, under the verdict: the ranking, the charts, the map of scopes, and the iterations.
import {
  breakable, counted, fixed, html, intervalText, percent, quiet, section, signed, small, some, whole,
} from "./elements.js";
import {
  baseline, cellOf, data, hasLabels, measureIn, measureOf, overall, profileNamed, queries, rankedProfiles, rivals,
  scopeNamed, scopes, unanswered,
} from "./data.js";
import { link, paged, profileLink, profileState, scopeMenu, shortened, sorted, state, table } from "./controls.js";
import { figureColumns, figuresOf, harmsOf, statusWords, toneOf } from "./profile.js";
import { costCharts, depthCharts, gridCharts, historyChart } from "./charts.js";

const FIRST_PROFILES = 10;
const WORST_PROFILES = 3;
const MAP_COLUMNS = 10;
const GAPS_A_PAGE = 10;
const HISTORY_ROWS = 12;
const HISTORY_COLUMNS = 10;

export function overview() {
  const scope = scopeNamed(state.scope) ?? overall;
  const rows = bestFirst(scope).map((profile) => ({ profile, scope, ...figuresOf(profile, scope), latency: profile.timing?.p95_ms }));
  const inOrder = sorted("ranking", rankingColumns(scope, rows), rows);
  const ordered = inOrder.map(({ profile }) => profile);
  return [ranking(scope, inOrder), costCharts(scope), scopeMap(ordered), gaps(), gridCharts(scope), depthCharts(ordered), iterations()];
}

// The ranking

/** The first rows of an order, with the baseline, the first that is better, and the last that do harm. */
function notable(key, rows) {
  const worst = rows.filter(({ profile }) => profile.harmed.length > 0 || profile.brokenLimit).slice(-WORST_PROFILES);
  const leader = rivals.find(({ better }) => better);
  return shortened(key, rows, FIRST_PROFILES, "profiles", (row) => [baseline, leader].includes(row.profile) || worst.includes(row));
}

function bestFirst(scope) {
  if (scope === overall && hasLabels(overall)) return rankedProfiles;
  const labelled = hasLabels(scope);
  const merit = (profile) => (labelled ? cellOf(profile, scope).versus?.delta : cellOf(profile, scope).drift?.stable_top3) ?? -Infinity;
  return rankedProfiles.toSorted((a, b) => merit(b) - merit(a) || (b === baseline) - (a === baseline));
}

/** "None" is said only of a profile whose outcome is settled, and whose every cluster is large enough to tell. */
function harmText(profile) {
  const { worse, doubtful } = harmsOf(profile);
  if (profile.brokenLimit) return html("span", { class: "loss" }, profile.brokenLimit);
  if (worse.length) return html("span", { class: "loss" }, breakable(some(worse, 1)));
  if (doubtful.length) return html("span", { class: "doubt" }, "perhaps ", breakable(some(doubtful, 1)));
  if (cellOf(profile, overall).outcome === "open") return "not known";
  const isUntold = (scope) => scope.name.startsWith("cluster:") && cellOf(profile, scope).status === "too-small" && cellOf(profile, scope).shifts > 0;
  const untold = scopes.filter(isUntold).map(({ name }) => name);
  return untold.length ? ["not known in ", breakable(some(untold, 1))] : "none";
}

function rankingColumns(scope, rows, shown) {
  const harms = (profile) => Object.values(harmsOf(profile)).flat().length;
  return [
    { key: "name", title: "profile", rises: true, value: ({ profile }) => profile.name, cell: ({ profile }) => profileLink(profile, scope) },
    ...figureColumns(rows, measureIn(scope), shown),
    (hasLabels(overall) || rivals.some(({ brokenLimit }) => brokenLimit)) &&
      { key: "harm", title: "harm", class: "harm", rises: true, value: ({ profile }) => harms(profile), cell: ({ profile }) => profile !== baseline && harmText(profile) },
  ];
}

function ranking(scope, rows) {
  const [shown, more, followsGap] = notable("profiles", rows);
  const note = hasLabels(scope)
    ? "The change is against the baseline. It is green only where the gain is proven."
    : "These questions have no labels, so the figures say how far the hits moved, and not whether for the better.";
  return section("ranking", "Ranking",
    html("div", { class: "filters" }, quiet(note), scopeMenu(scope)),
    table("ranking", "Profiles", rankingColumns(scope, rows, shown), shown, { followsGap }),
    more);
}

// Every profile in every cluster and tag

/** The overall figures, then the scopes with the most failures. */
function byUrgency() {
  const failures = (scope, status) => rivals.filter((profile) => cellOf(profile, scope).status === status).length;
  const tallies = scopes.slice(1).map((scope) => ({ scope, hard: failures(scope, "HARD-FAIL"), warned: failures(scope, "WARN") }));
  return [overall, ...tallies.sort((a, b) => b.hard - a.hard || b.warned - a.warned).map(({ scope }) => scope)];
}

/** A tile's word and class: its status if that fails, and otherwise its outcome. */
function tileWords(profile, scope) {
  const cell = cellOf(profile, scope);
  if (["WARN", "HARD-FAIL"].includes(cell.status)) return statusWords(cell);
  if (cell.outcome === "worse") return ["worse in part", "level"];
  return [cell.outcome, cell.status === "too-small" ? cell.status : toneOf(profile, scope)];
}

function mapTile(profile, scope) {
  const { gate, needsLabels, versus, drift } = cellOf(profile, scope);
  const byDrift = drift && (!versus || (gate === "drift" && needsLabels));
  const figure = byDrift ? [drift.top1_agreement, drift.stable_top3].map(percent).join(" · ") : signed(versus?.delta);
  const title = byDrift ? "the same first hit · the same first three" : versus && `95% interval ${intervalText(versus)}`;
  return link(profileState(profile, scope), { title }, figure, small(tileWords(profile, scope)[0]));
}

function mapColumn(scope) {
  const [, kind, name] = scope.name.match(/^(?:(cluster|tag):)?(.*)$/s);
  return {
    title: [kind && small(kind), breakable(name), small(counted(scope.members.length, "query", "queries"))],
    cell: ({ profile }) => mapTile(profile, scope),
    tint: ({ profile }) => ({ class: `tile ${tileWords(profile, scope)[1]}` }),
  };
}

function scopeMap(ordered) {
  if (scopes.length < 2 || !rivals.length) return null;
  const [rows, more, followsGap] = notable("map", ordered.filter((profile) => profile !== baseline).map((profile) => ({ profile })));
  const [columns, pages] = paged("scopes", byUrgency(), MAP_COLUMNS, "scopes");
  return section("by-scope", "By cluster and tag",
    quiet(hasLabels(overall) && `A cell has the change in ${measureIn(overall)}. `,
      rivals.some((profile) => cellOf(profile, overall).drift) &&
        "Percentages are the shares of unlabelled questions with the same first hit, and with the same first three. ",
      "The scopes that fail most come first. Choose a cell to see its questions."),
    table("map", "Profiles by cluster and tag", [{ title: "profile", cell: ({ profile }) => profileLink(profile) }, ...columns.map(mapColumn)], rows, { followsGap }),
    pages,
    more);
}

// Gaps in the documents

function gaps() {
  if (!unanswered.length) return null;
  const clusters = [...Map.groupBy(unanswered, ({ cluster }) => cluster ?? "no cluster")];
  const tally = ([name, own]) => `${name} (${counted(own.length, "question")}, asked ${counted(own.reduce((sum, { count }) => sum + count, 0), "time")})`;
  const hasClusters = unanswered.some(({ cluster }) => cluster);
  const columns = [
    { title: "question", class: "question", cell: ({ query }) => link({ view: "question", query: query.label }, { dir: "auto" }, query.text || query.label) },
    hasClusters && { key: "cluster", title: "cluster", rises: true, value: ({ cluster }) => cluster, cell: ({ cluster }) => cluster && breakable(cluster) },
    { key: "count", title: "times asked", class: "number", value: ({ count }) => count, cell: ({ count }) => whole(count) },
  ];
  const [shown, pages] = paged("page", sorted("gaps", columns, unanswered), GAPS_A_PAGE, "questions");
  return section("gaps", "Gaps in the documents",
    quiet("Every hit for these questions was judged not relevant, so the documents may lack their answers."),
    hasClusters && html("p", {}, `By cluster: ${some(clusters.map(tally), 3)}.`),
    table("gaps", "Questions with no relevant hit", columns, shown),
    pages);
}

// Quality and status over the iterations

function iterationColumn(records, number) {
  const changes = data.history.changes[number];
  const words = (name) => {
    const status = records.get(name).iterations[number];
    const isCurrent = Number(number) === data.history.iteration && profileNamed(name);
    if (data.history.baselines[number] === name) return ["baseline", "level"];
    return isCurrent ? statusWords(figuresOf(profileNamed(name), overall)) : [status, status];
  };
  return {
    title: [number, changes && small(`new ${changes.join(", ")}`)],
    tint: (name) => ({ class: `tile ${words(name)[1]}` }),
    cell(name) {
      const { ndcg, edited_in: edits } = records.get(name);
      return [number in ndcg && fixed(ndcg[number]), small(words(name)[0], edits.includes(Number(number)) && ", edited")];
    },
  };
}

function iterations() {
  if (!data.history) return null;
  const records = new Map(Object.entries(data.history.profiles));
  const numbers = Object.keys(records.get(baseline.name).iterations);
  const names = [...new Set([baseline.name, ...rivals.map(({ name }) => name), ...data.history.current.skipped, ...records.keys()])];
  const [rows, more] = shortened("history", names, HISTORY_ROWS, "profiles");
  const [recent, pages] = paged("iterations", numbers.toReversed(), HISTORY_COLUMNS, "iterations, from the latest");
  const columns = [
    { title: "profile", cell: (name) => (profileNamed(name) ? profileLink(profileNamed(name)) : breakable(name)) },
    ...recent.toReversed().map((number) => iterationColumn(records, number)),
    { title: "streak", cell: (name) => records.get(name).streak },
  ];
  return section("over-time", "Over the iterations",
    [...records.values()].some(({ ndcg }) => Object.keys(ndcg).length) && quiet(`Figures are ${measureOf(baseline, overall)}. Across new queries, judgments, corpus or top-k they may not be comparable.`),
    historyChart(records, numbers),
    table("map", "Profiles by iteration", columns, rows),
    pages,
    more);
}
