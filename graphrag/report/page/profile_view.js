// One profile: its figures, its settings, its scopes, and the questions that it won and lost.
import { link, state } from "./address.js";
import { paged, profileState, roleBadges, scopeMenu } from "./controls.js";
import { badge, heading, html, meaningOf, quiet, section, small } from "./dom.js";
import { figureColumns } from "./figure_columns.js";
import { breakable, change, counted, fixed, intervalText, operand, pText, percent, shellCommand, some, whole } from "./format.js";
import { data } from "./payload.js";
import { profileQuestions } from "./question_list.js";
import { NDCG, STATUSES, baseline, cellOf, overall, scopeNamed, scopes } from "./results.js";
import { sorted, table } from "./tables.js";

const SCOPES_A_PAGE = 12;
const MULTIPLIER = /^(weights|relation_weights|signals)\./;

function scopeSentence(profile, scope) {
  const { versus, ndcg, sameFirst, shifts, labelled, modelLabelled, status } = cellOf(profile, scope);
  const where = scope === overall ? "Overall" : ["In ", html("b", {}, scope.name), " ", profile !== baseline && badge(status)];
  if (profile === baseline) return html("p", {}, where, versus ? `: ${NDCG} is ${fixed(ndcg)}.` : ": no labels.");
  const quality = versus && [
    `${NDCG} is ${fixed(ndcg)}, a change of `, change(versus.delta),
    ` (95% interval ${intervalText(versus)}, p\u00a0${pText(versus.p_corrected)})`,
    ` on ${counted(versus.wins + versus.ties + versus.losses, "labelled question")}`,
    modelLabelled > 0 && `, ${percent(modelLabelled / labelled)} model-labelled`,
    versus.too_small_to_tell ? ", which is too few to tell a loss from chance. " : ". ",
  ];
  const drift = `${whole(shifts)} of ${counted(scope.members.length, "query", "queries")} have other hits; ${percent(sameFirst)} keep the first.`;
  return html("p", {}, where, ": ", quality, drift);
}

/** Beside the baseline's, where the two have settings of one kind. */
function settingsTable(profile) {
  const [own, theirs] = [new Map(profile.settings), new Map(baseline.settings)];
  const isComparable = profile !== baseline && (profile.isGraph ? baseline.isGraph : own.has("retriever") && theirs.has("retriever"));
  const keys = [...new Set([...own.keys(), ...(isComparable ? theirs.keys() : [])])];
  if (!keys.length) return quiet(profile.isGraph ? "The graph retriever with its built-in weights." : "None were given.");
  const value = (settings, key) => breakable(settings.get(key) ?? (MULTIPLIER.test(key) ? "1 (default)" : "not set"));
  return table("settings", "Settings", [
    { title: "setting", cell: breakable },
    { title: "this profile", cell: (key) => html(isComparable && own.get(key) !== theirs.get(key) ? "b" : "span", {}, value(own, key)) },
    isComparable && { title: "baseline", cell: (key) => value(theirs, key) },
  ], keys);
}

function scopeTable(profile, current) {
  const cell = (scope) => cellOf(profile, scope);
  const severity = (scope) => (scope === overall ? STATUSES.length : STATUSES.indexOf(cell(scope).status));
  const worstFirst = scopes.toSorted((a, b) => severity(b) - severity(a) || (cell(a).versus?.delta ?? 0) - (cell(b).versus?.delta ?? 0));
  const name = (scope) => [
    link(profileState(profile, scope), {}, breakable(scope.name)),
    profile.harmed.includes(scope.name) && badge("harmed", "loss"),
    small(counted(scope.members.length, "query", "queries")),
  ];
  const columns = [
    { key: "name", title: "scope", rises: true, value: (scope) => scope.name, cell: name },
    ...figureColumns(scopes, cell, (scope) => profile !== baseline && cell(scope).status),
  ];
  const [shown, pages] = paged("scopes", sorted("scopes", columns, worstFirst), SCOPES_A_PAGE, "scopes");
  return [table("scopes", "Scopes", columns, shown, { current }), pages];
}

/** For a workspace, where these need no further options. */
function commands({ name, cells }) {
  return quiet("In a terminal, ", shellCommand("graphloop", "diff", ...operand(name)), " lists these questions, ",
    cells.some(({ needsLabels }) => needsLabels) && [shellCommand("graphloop", "label", "--profile", name), " asks for the labels that it lacks, "],
    "and ", shellCommand("graphloop", "promote", ...operand(name)), " makes it the baseline.");
}

export function profileView(profile) {
  const scope = scopeNamed(state.scope) ?? overall;
  const questions = section("outcomes", scope === overall ? "Questions" : `Questions in ${scope.name}`, profileQuestions(profile, scope));
  const byScope = scopes.length > 1 && section("own-scopes", "By cluster and tag", scopeTable(profile, scope));
  return [
    heading(breakable(profile.name), " ", profile !== baseline && badge(profile.status), roleBadges(profile)),
    html("div", { class: "pair" },
      html("div", {},
        scopeSentence(profile, scope),
        profile.gains && html("p", {}, "Its overall gain is significant."),
        profile.blocking.length > 0 && html("p", {}, `${profile.status} in: ${some(profile.blocking, 5)}.`,
          !profile.qualityKnown && " Only labels can tell whether that is a loss."),
        profile.harmed.length > 0 && html("p", {}, `Harmed: ${some(profile.harmed, 5)}.`),
        profile.mainReason !== "stable" && quiet(`Its commonest change is ${profile.mainReason}. ${meaningOf("reasons", profile.mainReason)}`),
        html("div", { class: "filters" }, scopeMenu(scope))),
      html("div", {}, settingsTable(profile))),
    scope === overall ? [byScope, questions] : [questions, byScope],
    data.history && profile !== baseline && commands(profile),
  ];
}
