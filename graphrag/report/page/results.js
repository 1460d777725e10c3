// Profiles, scopes and queries, and what each profile found. Nothing here judges: it only looks up.
import { data } from "./payload.js";

const numbered = (items) => items.map((item, number) => ({ ...item, number }));
export const profiles = numbered(data.profiles);
export const scopes = numbered(data.scopes);
export const queries = numbered(data.queries);
export const [baseline] = profiles;
export const [overall] = scopes;
export const { topK } = data.about;
export const NDCG = `${data.about.measure}@${topK}`;
export const PARTS = ["edge", "path", "coverage"];
export const STATUSES = ["too-small", "PASS", "WARN", "HARD-FAIL"];

const finderBy = (key, items) => {
  const known = new Map(items.map((item) => [item[key], item]));
  return (name) => known.get(name);
};
export const profileNamed = finderBy("name", profiles);
export const scopeNamed = finderBy("name", scopes);
export const queryLabelled = finderBy("label", queries);
export const rankedProfiles = data.about.order.map(profileNamed);
export const rivals = rankedProfiles.filter((profile) => profile !== baseline);

const graphProfiles = profiles.filter((profile) => profile.isGraph);
const untracked = new Set(data.depths.untracked);
const NOT_IN_CORPUS = -2;

export const cellOf = (profile, scope) => profile.cells[scope.number];
export const hasLabels = (scope) => profiles.some((profile) => cellOf(profile, scope).versus);
export const scopesOf = (query) => scopes.slice(1).filter((scope) => scope.members.includes(query.number));

/** One row of the per-query table. The figures are null where the query is not labelled. */
export function outcomeOf(profile, query) {
  const row = query.number * profiles.length + profile.number;
  const figure = (column) => (Number.isNaN(column[row]) ? null : column[row]);
  return {
    ndcg: figure(data.ndcg),
    baselineNdcg: figure(data.baselineNdcg),
    delta: figure(data.delta),
    firstDifference: data.firstDifference[row],
    reasons: data.about.reasons.filter((_, bit) => data.reasonBits[row] & (1 << bit)),
  };
}

const documentAt = (position) => ({ position, id: data.ids[position], title: data.titles[position] || data.ids[position] });

/** Each with a `name`: its title, and also its id if another of them has that title. */
function named(documents) {
  const byTitle = Map.groupBy(documents, ({ title }) => title);
  const isShared = ({ title, id }) => byTitle.get(title).some((other) => other.id !== id);
  return documents.map((own) => ({ ...own, name: isShared(own) ? `${own.title} (${own.id})` : own.title }));
}

/** The documents that are relevant to the query, or among any profile's hits for it. */
export function poolOf(query) {
  const [start, stop] = data.poolStarts.subarray(query.number);
  return named(Array.from({ length: stop - start }, (_, place) => ({
    ...documentAt(data.poolDocuments[start + place]),
    place,
    grade: data.poolGrades[start + place],
    passage: data.passages[data.poolPassages[start + place]],
    isUnknown: data.poolPassages[start + place] === NOT_IN_CORPUS,
  })));
}

/** Places in the query's pool, best first, as far down as is known; -1 for none. */
function placesOf(profile, query) {
  const start = (query.number * profiles.length + profile.number) * data.depths.stored;
  return data.hits.subarray(start, start + data.depths.stored);
}

/** How far down the profile's hits have been searched for this document. */
export const knownDepth = (profile, { id }) => (untracked.has(id) ? data.depths.shown : data.depths.known[profile.number]);

/** From 1, and perhaps past top-k. Infinity if it is not within `knownDepth`. */
export const rankOf = (profile, query, entry) => placesOf(profile, query).indexOf(entry.place) + 1 || Infinity;

export function hitsOf(profile, query, pool) {
  return [...placesOf(profile, query).subarray(0, data.depths.shown)].filter((place) => place >= 0).map((place) => pool[place]);
}

/** The score of the hit at this rank, with its parts and path for the graph. Null if it is not stored. */
export function scoringOf(profile, query, rank) {
  const { scored } = data.depths;
  if (rank > scored) return null;
  const score = data.scores[(query.number * profiles.length + profile.number) * scored + rank - 1];
  if (!profile.isGraph) return { score };
  const hit = (query.number * graphProfiles.length + graphProfiles.indexOf(profile)) * scored + rank - 1;
  const steps = data.paths[data.firstPaths[query.number] + data.hitPaths[hit]];
  return {
    score,
    parts: PARTS.map((_, part) => data.parts[hit * PARTS.length + part] / 100),
    path: named(steps.map(([position, via, relation]) => ({ ...documentAt(position), via, relation }))),
  };
}
