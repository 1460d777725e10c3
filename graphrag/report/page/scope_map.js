// Every profile in every cluster and tag.
import { link } from "./address.js";
import { paged, profileLink, profileState } from "./controls.js";
import { quiet, section, small } from "./dom.js";
import { breakable, counted, intervalText, percent, signed } from "./format.js";
import { notable } from "./ranking.js";
import { NDCG, STATUSES, baseline, cellOf, hasLabels, overall, rivals, scopes } from "./results.js";
import { table } from "./tables.js";

const MAP_COLUMNS = 10;
const DEEPEST_TINT = 0.15; // the change in nDCG at which a cell's colour is full

/** The overall figures, then the scopes with the most failures. */
function byUrgency() {
  const failures = (scope, status) => rivals.filter((profile) => cellOf(profile, scope).status === status).length;
  const tallies = scopes.slice(1).map((scope) => ({ scope, hard: failures(scope, "HARD-FAIL"), warned: failures(scope, "WARN") }));
  return [overall, ...tallies.sort((a, b) => b.hard - a.hard || b.warned - a.warned).map(({ scope }) => scope)];
}

function mapTint({ status, versus }) {
  if (status !== "PASS" || !versus) return { class: `tile ${status}` };
  const strength = Math.round(100 * Math.min(Math.abs(versus.delta) / DEEPEST_TINT, 1));
  return { class: "tile", style: { background: `color-mix(in srgb, var(--${versus.delta < 0 ? "loss" : "gain"}-tint) ${strength}%, var(--panel))` } };
}

const driftText = (drift) => (drift.shifted ? [drift.top1_agreement, drift.stable_top3].map(percent).join(" · ") : "100%");

function mapTile(profile, scope) {
  const { status, gate, versus, drift } = cellOf(profile, scope);
  const byQuality = versus && (gate === "quality" || STATUSES.indexOf(status) <= STATUSES.indexOf("PASS"));
  const title = byQuality ? `${NDCG}, 95% interval ${intervalText(versus)}; won ${versus.wins}, lost ${versus.losses}` : "the same first hit · the same first three";
  const word = status === "PASS" && profile.harmed.includes(scope.name) ? "PASS, harms" : status;
  return link(profileState(profile, scope), { title }, byQuality ? signed(versus.delta) : driftText(drift), small(word));
}

function mapColumn(scope) {
  const [, kind, name] = scope.name.match(/^(?:(cluster|tag):)?(.*)$/s);
  return {
    title: [kind && small(kind), breakable(name), small(counted(scope.members.length, "query", "queries"))],
    cell: (profile) => mapTile(profile, scope),
    tint: (profile) => mapTint(cellOf(profile, scope)),
  };
}

export function scopeMap({ ordered }) {
  if (scopes.length < 2 || !rivals.length) return null;
  const [rows, more, followsGap] = notable("map", ordered.filter((profile) => profile !== baseline));
  const [columns, pages] = paged("scopes", byUrgency(), MAP_COLUMNS, "scopes");
  return section("by-scope", "By cluster and tag",
    quiet(hasLabels(overall) && `A cell has the change in ${NDCG}. `,
      rivals.some((profile) => cellOf(profile, overall).drift) &&
        "Percentages are the shares of unlabelled questions with the same first hit, and with the same first three. ",
      "The scopes that fail most come first. Choose a cell to see its questions."),
    table("map", "Profiles by cluster and tag", [{ title: "profile", cell: (profile) => profileLink(profile) }, ...columns.map(mapColumn)], rows, { followsGap }),
    pages,
    more);
}
