// A profile: how its outcome and figures are shown, here and in the overview, and then its own view.
// Only a proven gain is green, and only a known loss is red.
import {
  badge, breakable, change, counted, fixed, heading, html, intervalText, meaningOf, milliseconds, operand, pText,
  percent, quiet, section, shellCommand, small, some, whole,
} from "./elements.js";
import { STATUSES, baseline, cellOf, data, measureOf, overall, scopeNamed, scopes, settingOf } from "./data.js";
import { link, paged, profileState, scopeMenu, sorted, state, table } from "./controls.js";
import { profileQuestions } from "./questions.js";

const OUTCOMES = ["worse", "open", "level", "better"];
const SCOPES_A_PAGE = 12;
const NAMED_SCOPES = 5;

// Its outcome and figures in one scope

/** The scope's figures. Overall, a profile has the status of its worst scope. */
export function figuresOf(profile, scope) {
  if (scope !== overall) return cellOf(profile, scope);
  const { gate } = cellOf(profile, scopeNamed(profile.blocking[0]) ?? overall);
  return { ...cellOf(profile, overall), status: profile.status, needsLabels: !profile.qualityKnown, gate };
}

/** The class that colours a change. */
export function toneOf(profile, scope) {
  const { outcome, status, versus } = cellOf(profile, scope);
  if (outcome === "better" && (scope !== overall || profile.better)) return "gain";
  // Overall, the outcome is also `worse` where only a cluster or a tag is.
  return outcome === "worse" && status === "HARD-FAIL" && versus?.interval[1] < 0 ? "loss" : "level";
}

function outcomeBadge(profile, scope) {
  const { outcome } = cellOf(profile, scope);
  if (profile === baseline) return badge("baseline");
  return badge(outcome, outcome === "worse" ? "loss" : toneOf(profile, scope));
}

/** A status in words and its class. One that labels have yet to confirm says only what is known. */
export function statusWords({ status, needsLabels, gate }) {
  if (!needsLabels) return [status, status];
  if (gate !== "drift") return [gate === "chunks" ? "needs evidence" : "needs labels", "moved"];
  return status === "HARD-FAIL" ? ["moved far", "moved far"] : ["moved", "moved"];
}

/** The scopes in which a loss is shown, and those in which there is only a sign of one. */
export function harmsOf(profile) {
  const isWorse = (scope) => (scope === overall ? toneOf(profile, scope) === "loss" : cellOf(profile, scope).outcome === "worse");
  const worse = scopes.filter(isWorse).map(({ name }) => name);
  return { worse, doubtful: profile.harmed.filter((name) => !worse.includes(name)) };
}

/** A line over the interval with a dot at the change. All rows have one scale, with 0 marked. */
function intervalPlot(versus, tone, [least, most]) {
  const place = (value) => (100 * (Math.min(Math.max(value, least), most) - least)) / (most - least);
  const [low, high] = versus.interval;
  return html("span", { class: `interval ${tone}`, "aria-hidden": "true" },
    html("i", { class: "zero", style: { left: `${place(0)}%` } }),
    html("i", { class: "span", style: { left: `${place(low)}%`, right: `${100 - place(high)}%` } }),
    html("i", { class: "dot", style: { left: `${place(versus.delta)}%` } }));
}

/** Scopes that are too small to tell have huge intervals, which would flatten all the others. */
function intervalScale(differences) {
  const ends = differences.flatMap((versus) => (versus.too_small_to_tell ? [versus.delta] : versus.interval));
  return [Math.min(-0.01, ...ends), Math.max(0.01, ...ends)];
}

/**
 * The columns that the ranking and a profile's list of scopes share. A row has a `profile`, a `scope`
 * and their figures. The intervals are drawn to the scale of the rows that are `shown`.
 */
export function figureColumns(rows, measure, shown = rows) {
  const has = (key) => rows.some((row) => (row[key] ?? null) !== null);
  const ofRival = (show) => (row) => (row.profile === baseline ? null : show(row));
  const compared = (show) => ofRival((row) => row.versus && show(row.versus, toneOf(row.profile, row.scope)));
  const scale = intervalScale(shown.map(compared((versus) => versus)).filter(Boolean));
  const number = (key, title, value, show, more = {}) =>
    ({ key, title, class: "number", value, cell: (row) => (value(row) ?? null) !== null && show(value(row)), ...more });
  const ownMeasure = ({ profile, scope, shifts }) => shifts > 0 && measureOf(profile, scope) !== measure && small(measureOf(profile, scope));
  const hasSamples = rows.some(({ sampled }) => sampled > 0);
  const isDrift = has("drift") && !has("versus");
  return [
    { key: "outcome", title: "outcome", value: ({ outcome }) => OUTCOMES.indexOf(outcome),
      cell: ({ profile, scope, toGo }) => [outcomeBadge(profile, scope), toGo > 0 && small(`about ${whole(toGo)} to judge`)] },
    { key: "status", title: "status", value: ofRival(({ status }) => STATUSES.indexOf(status)), cell: ofRival((row) => badge(...statusWords(row))) },
    has("score") && !hasSamples && number("score", measure, ({ score }) => score, fixed),
    has("versus") && [
      { key: "change", title: hasSamples ? `change in ${measure}` : "change", class: "number", value: ({ versus }) => versus?.delta,
        cell: (row) => compared(({ delta }, tone) => [change(delta, tone), ownMeasure(row)])(row) },
      { key: "interval", title: "95% interval", class: "plot", value: compared(({ interval }) => interval[0]),
        cell: compared((versus, tone) => [intervalPlot(versus, tone, scale), small(intervalText(versus))]) },
      number("p", "p", compared((versus) => versus.p_corrected), pText, { class: "number lesser", rises: true }),
    ],
    hasSamples && number("sampled", "judgments", ({ sampled }) => sampled || null, whole),
    has("drift") && number("first", "same first hit", ({ drift }) => drift?.top1_agreement, percent),
    isDrift && number("three", "same first three", ({ drift }) => drift?.stable_top3, percent),
    isDrift && number("shifts", "queries changed", ({ shifts }) => shifts, whole),
    has("tokens") && number("tokens", "tokens", ({ tokens }) => tokens, whole, { rises: true }),
    has("latency") && number("latency", "p95 latency", ({ latency }) => latency, milliseconds, { rises: true }),
  ].flat();
}

// Its own view

const sentence = (...children) => html("p", {}, children);

function qualitySentence(profile, scope) {
  const { versus, score, labelled, modelLabelled, sampled, toGo } = cellOf(profile, scope);
  const measure = measureOf(profile, scope);
  if (profile === baseline) return score === null ? "it has no score. " : `${measure} is ${fixed(score)}. `;
  const quality = versus ? [
    score === null ? `${measure} changes by ` : `${measure} is ${fixed(score)}, a change of `, change(versus.delta, toneOf(profile, scope)),
    ` (95% interval ${intervalText(versus)}, p\u00a0${pText(versus.p_corrected)})`,
    ` on ${counted(versus.wins + versus.ties + versus.losses, sampled ? "question" : "labelled question")}`,
    sampled > 0 && `, from ${counted(sampled, "judgment")}${profile.byModelAlone ? " by a model alone" : ""}`,
    !sampled && modelLabelled > 0 && `, ${percent(modelLabelled / labelled)} model-labelled`,
    versus.too_small_to_tell ? ", which is too few to tell a loss from chance. " : ". ",
  ] : "its quality is not known. ";
  return [quality, toGo > 0 && `About ${counted(toGo, "more judgment")} would settle it.`];
}

/** The shares are those of the scope's cell in the map. */
function driftSentence(profile, scope) {
  const { drift, shifts, mainReason } = cellOf(profile, scope);
  return [
    sentence(`${whole(shifts)} of ${counted(scope.members.length, "query", "queries")} have other hits. `,
      drift && `Of the ${counted(drift.questions, "unlabelled question")}, ${percent(drift.top1_agreement)} keep the first hit, and ${percent(drift.stable_top3)} the first three.`),
    mainReason !== "stable" && quiet(`The commonest change${scope === overall ? "" : " here"} is ${mainReason}. ${meaningOf("reasons", mainReason)}`),
  ];
}

function costSentence(profile, scope) {
  const beside = (of, text) => (of(profile) ?? null) !== null &&
    text(of(profile)) + (profile === baseline || (of(baseline) ?? null) === null ? "" : ` (the baseline: ${text(of(baseline))})`);
  const tokens = beside((own) => cellOf(own, scope).tokens, (count) => `${whole(count)} tokens`);
  const [median, slow] = ["p50_ms", "p95_ms"].map((key) => beside(({ timing }) => timing?.[key], milliseconds));
  return (tokens || median) && sentence(tokens && `A question takes ${tokens}. `, median && `The median latency is ${median}, and p95 is ${slow}.`);
}

/** What stands between the profile and `better`, in any scope. */
function objections(profile) {
  const { worse, doubtful } = harmsOf(profile);
  const listed = (lead, names) => names.length > 0 && sentence(`${lead} ${some(names, NAMED_SCOPES)}.`);
  return [
    profile.brokenLimit && sentence(`It fails whatever its quality: ${profile.brokenLimit}.`),
    listed("It is worse in these scopes:", worse),
    listed("There are signs of a loss in these:", doubtful),
    listed("Too little is known to rule out a large loss in these:", profile.unproven),
    profile.shorterChunks && sentence("Its hits are much shorter than the baseline's, and only quoted evidence can tell whether they still hold the answer."),
    !profile.qualityKnown && !profile.shorterChunks &&
      quiet(`Its status is ${profile.status}, for ${some(profile.blocking, NAMED_SCOPES)}, until labels tell whether the change is a loss.`),
  ];
}

/** Beside the baseline's, where the two have settings of one kind. */
function settingsTable(profile) {
  const isComparable = profile !== baseline && (profile.isGraph ? baseline.isGraph : [profile, baseline].every((own) => settingOf(own, "retriever")));
  const keys = [...new Set([...profile.settings, ...(isComparable ? baseline.settings : [])].map(([key]) => key))];
  if (!keys.length) return quiet(profile.isGraph ? "The graph retriever with its built-in weights." : "It has no settings.");
  const value = (own, key) => breakable(settingOf(own, key) ?? "not set");
  const differs = (key) => isComparable && settingOf(profile, key) !== settingOf(baseline, key);
  return table("settings", "Settings", [
    { title: "setting", cell: breakable },
    { title: "this profile", cell: (key) => html(differs(key) ? "b" : "span", {}, value(profile, key)) },
    isComparable && { title: "baseline", cell: (key) => value(baseline, key) },
  ], keys);
}

function scopeTable(profile, current) {
  const severity = ({ scope, status }) => (scope === overall ? STATUSES.length : STATUSES.indexOf(status));
  const rows = scopes.map((scope) => ({ profile, scope, ...cellOf(profile, scope) }))
    .sort((a, b) => severity(b) - severity(a) || (a.versus?.delta ?? 0) - (b.versus?.delta ?? 0));
  const name = ({ scope }) => [link(profileState(profile, scope), {}, breakable(scope.name)), small(counted(scope.members.length, "query", "queries"))];
  const columns = [{ key: "name", title: "scope", rises: true, value: ({ scope }) => scope.name, cell: name }, ...figureColumns(rows, measureOf(profile, overall))];
  const [shown, pages] = paged("scopes", sorted("scopes", columns, rows), SCOPES_A_PAGE, "scopes");
  return [table("scopes", "Scopes", columns, shown, { current: rows.find(({ scope }) => scope === current) }), pages];
}

/** For a workspace, where these need no further options. */
function commands({ name, better, cells }) {
  const lacksLabels = cells.some(({ toGo }) => toGo > 0);
  return quiet("In a terminal, ", shellCommand("graphloop", "diff", ...operand(name)), " lists these questions",
    lacksLabels && [", and ", shellCommand("graphloop", "label", "--profile", name), " asks for the labels that it lacks"],
    better && [", and ", shellCommand("graphloop", "promote", ...operand(name)), " makes it the baseline"], ".");
}

export function profileView(profile) {
  const scope = scopeNamed(state.scope) ?? overall;
  const isRival = profile !== baseline;
  const badges = (within) => [outcomeBadge(profile, within), isRival && badge(...statusWords(figuresOf(profile, within)))];
  const questions = section("results", scope === overall ? "Questions" : `Questions in ${scope.name}`, profileQuestions(profile, scope));
  const byScope = scopes.length > 1 && section("own-scopes", "By cluster and tag", scopeTable(profile, scope));
  return [
    heading(breakable(profile.name), " ", badges(overall)),
    html("div", { class: "pair" },
      html("div", { id: "account" },
        sentence(scope === overall ? "Overall" : ["In ", html("b", {}, scope.name), isRival && [" ", badges(scope)]], ": ", qualitySentence(profile, scope)),
        costSentence(profile, scope),
        isRival && [driftSentence(profile, scope), objections(profile)],
        html("div", { class: "filters" }, scopeMenu(scope))),
      html("div", {}, settingsTable(profile))),
    scope === overall ? [byScope, questions] : [questions, byScope],
    data.history && isRival && commands(profile),
  ];
}
