// One question: under the baseline and one profile, and then across all profiles.
import { control, link, state } from "./address.js";
import { hitLists, missed, whatChanged } from "./comparison.js";
import { menu, roleBadges, shortened } from "./controls.js";
import { explained, heading, html, joined, meaningOf, quiet, section, small } from "./dom.js";
import { breakable, change, fixed, operand, shellCommand, whole } from "./format.js";
import { data } from "./payload.js";
import { outcomeList } from "./question_list.js";
import { NDCG, baseline, hitsOf, knownDepth, outcomeOf, overall, poolOf, profileNamed, rankOf, rankedProfiles, rivals, scopeNamed, scopesOf } from "./results.js";
import { sorted, table } from "./tables.js";

const PROFILES_ACROSS = 10;
const RELEVANT_COLUMNS = 4;

/** With no profile in the address: the one that changes this question most. */
function mostChanged(query) {
  const size = (profile) => {
    const { delta, firstDifference } = outcomeOf(profile, query);
    return delta ? 1 + Math.abs(delta) : firstDifference && 1 / firstDifference;
  };
  return rivals.reduce((most, profile) => (size(profile) > size(most) ? profile : most), rivals[0]) ?? baseline;
}

/** Back to the list that led here, and along it. */
function wayBack(query) {
  const list = { ...state, query: null, versus: null, hits: null, missed: null };
  const owner = profileNamed(state.profile);
  if (!owner) return html("p", { class: "choices" }, link({ ...list, view: "questions" }, {}, "← Questions"));
  const { kind, rows } = outcomeList(owner, scopeNamed(state.scope) ?? overall);
  const at = rows.findIndex((row) => row.query === query);
  const step = (id, row, text) => control(id, { ...list, query: (row?.query ?? query).label }, { "aria-disabled": !row && "true" }, text);
  return html("p", { class: "choices" },
    link({ ...list, view: "profile" }, {}, "← ", breakable(owner.name)),
    at >= 0 && [
      step("previous-question", rows[at - 1], "Previous"),
      step("next-question", rows[at + 1], "Next"),
      html("span", { class: "quiet" }, `${whole(at + 1)} of ${whole(rows.length)} ${kind.name === "all" ? "queries" : kind.name}`),
    ]);
}

function outcomeSentences(profile, query) {
  const { ndcg, baselineNdcg, delta, firstDifference, reasons } = outcomeOf(profile, query);
  const quality = delta === null
    ? "This question has no labels that count, so read the passages to judge it."
    : profile === baseline ? `${NDCG} is ${fixed(ndcg)}.` : [`${NDCG} goes from the baseline's ${fixed(baselineNdcg)} to ${fixed(ndcg)}: `, change(delta), "."];
  const [reason] = reasons;
  return [
    html("p", { class: "outcome" }, quality),
    profile !== baseline && html("p", {},
      firstDifference > 0 && `The hits differ from rank ${firstDifference}. `, meaningOf("reasons", reason), " ",
      html("span", { class: "quiet" }, "(", joined(reasons.map((label) => explained("reasons", label)), ", "), ")")),
  ];
}

function acrossProfiles(current, query, pool) {
  const outcome = (profile) => outcomeOf(profile, query);
  const labelled = rankedProfiles.some((profile) => outcome(profile).delta !== null);
  const relevant = pool.filter(({ grade }) => grade > 0).sort((a, b) => rankOf(baseline, query, a) - rankOf(baseline, query, b) || 0);
  const rankColumn = (entry) => ({
    key: `rank-${entry.place}`, title: [small("rank of"), breakable(entry.name)], class: "number document wide", rises: true,
    value: (profile) => Math.min(rankOf(profile, query, entry), Number.MAX_SAFE_INTEGER),
    cell: (profile) => String(rankOf(profile, query, entry)).replace("Infinity", `>${knownDepth(profile, entry)}`),
  });
  const columns = [
    { key: "name", title: "profile", rises: true, value: ({ name }) => name,
      cell: (profile) => [link({ ...state, versus: profile.name }, {}, breakable(profile.name)), roleBadges(profile)] },
    labelled && { key: "ndcg", title: NDCG, class: "number", value: (p) => outcome(p).ndcg, cell: (p) => fixed(outcome(p).ndcg) },
    labelled && { key: "change", title: "change", class: "number", value: (p) => outcome(p).delta, cell: (p) => p !== baseline && change(outcome(p).delta) },
    ...relevant.slice(0, RELEVANT_COLUMNS).map(rankColumn),
    !labelled && { key: "from", title: "differs from rank", class: "number", rises: true,
      value: (p) => outcome(p).firstDifference || null, cell: (p) => String(outcome(p).firstDifference || "–") },
    { title: labelled ? "first hit" : "first three hits", class: labelled ? "wide" : "",
      cell: (profile) => joined(hitsOf(profile, query, pool).slice(0, labelled ? 1 : 3).map(({ name }) => breakable(name)), " · ") },
  ];
  const bestFirst = rankedProfiles.toSorted((a, b) => outcome(b).delta - outcome(a).delta);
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
  const pool = poolOf(query);
  return [
    wayBack(query),
    heading(query.text || query.label),
    quiet(joined([query.label, ...scopesOf(query).map(({ name }) => name)], " · ")),
    html("div", { class: "answer" },
      rivals.length > 0 && menu("versus", "Profile", rankedProfiles.map(({ name }) => [name, name]), profile.name),
      outcomeSentences(profile, query)),
    outcomeOf(profile, query).firstDifference > 0 && whatChanged(profile, query, pool),
    missed(sides, query, pool),
    hitLists(sides, query, pool),
    rivals.length > 0 && acrossProfiles(profile, query, pool),
    explainCommand(profile, query),
  ];
}
