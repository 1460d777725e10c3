// The data in the file, as page_packing.py wrote it, and ways to look things up in it. Nothing here judges.

const ARRAY_TYPES = { int8: Int8Array, int16: Int16Array, int32: Int32Array, float32: Float32Array };

async function inflate(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** `planes` has the first byte of every item, then the second of every item, and so on. */
function interleave(planes, ArrayType) {
  const width = ArrayType.BYTES_PER_ELEMENT;
  const count = planes.length / width;
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0; plane < width; plane++) {
    for (let at = 0; at < count; at++) bytes[at * width + plane] = planes[plane * count + at];
  }
  return new ArrayType(bytes.buffer);
}

async function unpack({ dataset: { name, type }, textContent }) {
  const bytes = await inflate(textContent);
  return [name, type === "json" ? JSON.parse(new TextDecoder().decode(bytes)) : interleave(bytes, ARRAY_TYPES[type])];
}

/** The layers of one name, end to end. */
function concatenated(layers) {
  if (layers.length === 1) return layers[0];
  if (Array.isArray(layers[0])) return layers.flat();
  const ArrayType = layers[0] instanceof Float32Array ? Float32Array : Int32Array;
  const all = new ArrayType(layers.reduce((sum, { length }) => sum + length, 0));
  let filled = 0;
  for (const layer of layers) {
    all.set(layer, filled);
    filled += layer.length;
  }
  return all;
}

const blocks = await Promise.all([...document.querySelectorAll("script[data-name]")].map(unpack));
export const data = Object.fromEntries(
  [...Map.groupBy(blocks, ([name]) => name)].map(([name, layers]) => [name, concatenated(layers.map(([, value]) => value))]));

// Profiles, scopes and queries

const numbered = (items) => items.map((item, number) => ({ ...item, number }));
export const profiles = numbered(data.profiles);
export const scopes = numbered(data.scopes);
export const queries = numbered(data.queries);
export const [baseline] = profiles;
export const [overall] = scopes;
export const { topK, maxTokens } = data.about;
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

export const cellOf = (profile, scope) => profile.cells[scope.number];
export const hasLabels = (scope) => profiles.some((profile) => cellOf(profile, scope).versus);
export const measureOf = (profile, scope) => `${cellOf(profile, scope).measure}@${topK}`;
export const hasEstimates = (scope) => profiles.some((profile) => cellOf(profile, scope).sampled > 0);

/** What most of the scope's changes are in: an estimate wherever hits have been sampled. */
export const measureIn = (scope) => measureOf(profiles.find((profile) => cellOf(profile, scope).sampled > 0) ?? baseline, scope);
export const unanswered = data.unanswered.map((gap) => ({ ...gap, query: queryLabelled(gap.label) }));
export const scopesOf = (query) => scopes.slice(1).filter((scope) => scope.members.includes(query.number));

const MULTIPLIER = /^(weights|relation_weights|signals)\./;

/** Undefined where it is not set. A graph profile's multipliers are 1 by default. */
export const settingOf = (profile, key) =>
  profile.settings.find(([name]) => name === key)?.[1] ?? (profile.isGraph && MULTIPLIER.test(key) ? "1" : undefined);

/** One row of the per-query table. The figures are null where the query is not labelled. */
export function resultOf(profile, query) {
  const row = query.number * profiles.length + profile.number;
  const figure = (column) => (Number.isNaN(column[row]) ? null : column[row]);
  return {
    score: figure(data.score),
    baselineScore: figure(data.baselineScore),
    delta: figure(data.delta),
    hasUngraded: data.hasUngraded[row] > 0,
    byEvidence: data.byEvidence[row] > 0,
    firstDifference: data.firstDifference[row],
    reasons: data.about.reasons.filter((_, bit) => data.reasonBits[row] & (1 << bit)),
  };
}

// Hits, as page_hits.py describes them. Any of their layers may have been left out.

const storedDepth = data.bands?.at(-1) ?? 0;
export const shownDepth = Math.min(topK, storedDepth);
export const scoredDepth = data.scoredBands?.at(-1) ?? 0;
export const hasJudgments = data.judgments?.length > 0;
const graphProfiles = profiles.filter(({ isGraph }) => isGraph);
const otherProfiles = profiles.filter(({ isGraph }) => !isGraph);

/** From each value of a column to the rows that have it. It is made when it is first asked. */
function rowsBy(column = []) {
  let rows;
  return (value) => (rows ??= Map.groupBy(column.keys(), (row) => column[row])).get(value) ?? [];
}
const entryRows = rowsBy(data.entryQueries);
const pathRows = rowsBy(data.pathQueries);
const textRows = rowsBy(data.textEntries);
const markRows = rowsBy(data.marks?.map(([entry]) => entry));
const judgmentRows = rowsBy(data.judgments?.map(([entry]) => entry));
const documentRows = rowsBy(data.documents?.map(([position]) => position));

function documentAt(position) {
  const [, id, title, isStray] = data.documents[documentRows(position)[0]];
  return { position, id, title: title || id, isStray };
}

/** Each with a `name`: its title, and also its id if another of them has that title. */
function named(documents) {
  const byTitle = Map.groupBy(new Map(documents.map(({ id, title }) => [id, title])), ([, title]) => title);
  const isShared = ({ title }) => byTitle.get(title).length > 1;
  return documents.map((own) => ({ ...own, name: isShared(own) ? `${own.title} (${own.id})` : own.title }));
}

/** A person's comes before a model's. The grade is null where the judge could not tell. */
function judgmentsAt(row) {
  const [, personGrade, person, modelGrade, model] = data.judgments[row];
  return [{ grade: personGrade, by: person, byModel: false }, { grade: modelGrade, by: model, byModel: true }].filter(({ by }) => by !== null);
}

/** Its `grade` is its document's, and its `judgments` are of the entry itself. */
function entryAt(row) {
  const known = (column) => (column[row] < 0 ? null : column[row]);
  return {
    ...documentAt(data.entryDocuments[row]),
    isChunk: data.entryIsChunk[row] > 0,
    start: known(data.entryStarts),
    end: known(data.entryEnds),
    characters: known(data.entryCharacters),
    grade: Number.isNaN(data.entryGrades[row]) ? null : data.entryGrades[row],
    judgments: judgmentRows(row).flatMap(judgmentsAt),
    text: data.texts?.[data.textPlaces[textRows(row)[0]]],
    marks: markRows(row).map((at) => data.marks[at].slice(1)),
    isAnswer: data.entryIsAnswer[row] > 0,
  };
}

const poolOf = (query) => (query.pool ??= named(entryRows(query.number).map(entryAt)));

/** The relevant documents, whether or not any profile found them. */
export const answersOf = (query) => (query.answers ??= poolOf(query).filter(({ isAnswer }) => isAnswer));

/** As far down as is known. Past top-k it has gaps, for documents that no view names. */
function listOf(profile, query) {
  const place = (rank) => data.places[(rank * queries.length + query.number) * profiles.length + profile.number];
  return Array.from({ length: storedDepth }, (_, rank) => poolOf(query)[place(rank)]);
}

export const hitsOf = (profile, query) => listOf(profile, query).slice(0, shownDepth).filter(Boolean);

/** The chunks that were themselves judged relevant, each with that `grade`. A person's counts before a model's. */
export const relevantChunksOf = (query) => (query.relevantChunks ??= poolOf(query).filter(({ isChunk }) => isChunk)
  .map((entry) => ({ entry, grade: entry.judgments.find(({ grade }) => grade !== null)?.grade })).filter(({ grade }) => grade > 0));

/** How far down the profile's hits have been searched for this document. */
export const knownDepth = (profile, { position }) =>
  (position < data.about.trackedDocuments ? Math.min(profile.depth, storedDepth) : shownDepth);

const rankWhere = (profile, query, fits) => listOf(profile, query).findIndex((hit) => hit && fits(hit)) + 1 || Infinity;

/** From 1, and perhaps past top-k. Infinity if it is not within `knownDepth`. */
export const documentRank = (profile, query, { position }) => rankWhere(profile, query, (hit) => hit.position === position);

/** The rank of this very hit or, failing that, of a chunk that overlaps it or of its document. */
export function rankOf(profile, query, entry) {
  const overlaps = (hit) => hit.start !== null && entry.start !== null && hit.start < entry.end && entry.start < hit.end;
  const standsIn = (hit) => hit.position === entry.position && (!hit.isChunk || !entry.isChunk || overlaps(hit));
  const own = rankWhere(profile, query, (hit) => hit === entry);
  return own <= topK ? own : rankWhere(profile, query, (hit) => hit === entry || standsIn(hit));
}

/** The stretches of a quote that a hit holds, counted from the quote's start. */
export function overlapsOf(quote, { id, start, end }) {
  const near = start === null ? [] : quote.spans.filter(([holder, first, stop]) => holder === id && first < end && start < stop);
  return near.map(([, first, stop]) => [Math.max(start, first) - first, Math.min(end, stop) - first]);
}

function pathAt(row) {
  const first = data.pathLengths.subarray(0, row).reduce((sum, length) => sum + length, 0);
  const stepAt = (at) => ({ ...documentAt(data.stepDocuments[at]), via: data.stepVias[at], relation: data.stepRelations[at] });
  return named(Array.from({ length: data.pathLengths[row] }, (_, step) => stepAt(first + step)));
}

/** The score of the hit at this rank, with its parts and path for the graph. Null if it is not stored. */
export function scoringOf(profile, query, rank) {
  if (rank > scoredDepth) return null;
  const peers = profile.isGraph ? graphProfiles : otherProfiles;
  const at = (plane) => (plane * queries.length + query.number) * peers.length + peers.indexOf(profile);
  if (!profile.isGraph) return Number.isNaN(data.scores[at(rank - 1)]) ? null : { score: data.scores[at(rank - 1)] };
  const parts = PARTS.map((_, part) => data.parts[at((rank - 1) * PARTS.length + part)] / 100);
  return {
    score: parts.reduce((sum, part) => sum + part),
    parts,
    path: pathAt(pathRows(query.number)[data.pathPlaces[at(rank - 1)]]),
  };
}
