// The profiles, best first.
import { state } from "./address.js";
import { profileLink, roleBadges, scopeMenu, shortened } from "./controls.js";
import { badge, html, quiet, section, small } from "./dom.js";
import { figureColumns } from "./figure_columns.js";
import { some } from "./format.js";
import { data } from "./payload.js";
import { baseline, cellOf, hasLabels, overall, rankedProfiles, scopeNamed } from "./results.js";
import { sorted, table } from "./tables.js";

const FIRST_PROFILES = 10;
const WORST_PROFILES = 3;

/** The first profiles of an order, with the baseline, the best, and the last of those that fail. */
export function notable(key, ordered) {
  const leaders = [baseline.name, data.about.best, data.about.bestWithoutHarm];
  const worst = ordered.filter(({ blocking }) => blocking.length).slice(-WORST_PROFILES);
  return shortened(key, ordered, FIRST_PROFILES, "profiles", (profile) => leaders.includes(profile.name) || worst.includes(profile));
}

/** Overall, a profile has the status of its worst scope. */
function standingIn(profile, scope) {
  return { ...cellOf(profile, scope), ...(scope === overall && { status: profile.status, needsLabels: !profile.qualityKnown }) };
}

function bestFirst(scope) {
  if (scope === overall && data.about.best) return rankedProfiles;
  const labelled = hasLabels(scope);
  const merit = (profile) => (labelled ? cellOf(profile, scope).versus?.delta ?? -Infinity : cellOf(profile, scope).drift.stable_top3);
  return rankedProfiles.toSorted((a, b) => merit(b) - merit(a) || (b === baseline) - (a === baseline));
}

const troubles = (profile) => [...new Set([...profile.blocking, ...profile.harmed])];

function rankingColumns(scope, shown) {
  const status = (profile) => profile !== baseline && standingIn(profile, scope).status;
  const name = (profile) => [
    profileLink(profile, scope),
    scope === overall ? [roleBadges(profile), profile.gains && badge("significant gain", "gain")] : profile === baseline && badge("baseline"),
  ];
  return [
    { key: "name", title: "profile", rises: true, value: (profile) => profile.name, cell: name },
    ...figureColumns(rankedProfiles, (profile) => standingIn(profile, scope), status, shown),
    { key: "harms", title: hasLabels(scope) ? "harms or fails" : "fails in", class: "wide harms", rises: true,
      value: (profile) => troubles(profile).length,
      cell: (profile) => profile !== baseline && (some(troubles(profile), 1) || small("none")) },
  ];
}

/** The scope that the overview is about, and its profiles in the ranking's order. */
export function standings() {
  const scope = scopeNamed(state.scope) ?? overall;
  return { scope, ordered: sorted("ranking", rankingColumns(scope), bestFirst(scope)) };
}

export function ranking({ scope, ordered }) {
  const [shown, more, followsGap] = notable("profiles", ordered);
  const note = hasLabels(scope)
    ? "The change is against the baseline. Where its interval crosses the upright line at 0, it may be chance."
    : "These questions have no labels, so the figures say how far the hits moved, and not whether for the better.";
  return section("ranking", "Ranking",
    html("div", { class: "filters" }, quiet(note), scopeMenu(scope)),
    table("ranking", "Profiles", rankingColumns(scope, shown), shown, { followsGap }),
    more);
}
