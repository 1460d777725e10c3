// A question's hits: what each says, what it is judged to be and why it ranks where it does; and then
// how a profile's differ from the baseline's.
import {
  badge, breakable, counted, explained, fixed, html, joined, percent, quiet, scoreText, section, small, some,
} from "./elements.js";
import {
  PARTS, answersOf, baseline, data, documentRank, hasJudgments, hitsOf, knownDepth, maxTokens, overlapsOf, rankOf,
  relevantChunksOf, resultOf, scoredDepth, scoringOf, shownDepth, topK,
} from "./data.js";
import { shortened, table } from "./controls.js";

const EXCERPT_CHARACTERS = 500;
const WHOLE_CHARACTERS = 900; // a text up to this long is not cut
const LEAD_CHARACTERS = 80; // shown before the first mark
const UNSPACED = /[\p{sc=Han}\p{sc=Hangul}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]+/gu;
const INDENTED = /\n(?: {2,}|\t)\S/;
const FEWEST_CARDS = 2;
const MOST_CARDS = 4;
const FIRST_HITS = 10;
const PREVIEW_CHARACTERS = 200;

// A hit's text

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** Near to what the index matches: words by how they begin, and unspaced scripts by pairs of letters. */
function wordPattern(query) {
  const words = (data.questionWords[query.number] ?? []).filter((word) => !word.match(UNSPACED));
  const stems = words.map((word) =>
    (word.length < 4 || /\d/.test(word) ? literal(word) : `${literal(word.slice(0, Math.max(4, word.length - 2)))}\\p{L}{0,4}`));
  const pairs = (query.text.match(UNSPACED) ?? []).flatMap((run) => [...run].slice(1).map((letter, at) => [...run][at] + letter));
  const choices = [stems.length && `(?<![\\p{L}\\p{N}])(?:${stems.join("|")})(?![\\p{L}\\p{N}])`, ...pairs].filter(Boolean);
  return new RegExp(`(${choices.join("|") || "(?!)"})`, "giu");
}

/** Its marks count code points, and a string's positions don't. Those that overlap become one. */
function evidenceIn({ text, marks }) {
  const position = (count) => [...text].slice(0, count).join("").length;
  const stretches = [];
  for (const [start, end] of marks.map((mark) => mark.map(position)).sort(([a], [b]) => a - b)) {
    if (start <= stretches.at(-1)?.[1]) stretches.at(-1)[1] = Math.max(end, stretches.at(-1)[1]);
    else stretches.push([start, end]);
  }
  return stretches;
}

/** The start and end of what to show at first: all the evidence, or else most of the question's words. */
function bestStretch(text, evidence, pattern) {
  const matches = [...text.matchAll(pattern)];
  const variety = (start) =>
    new Set(matches.filter(({ index }) => index >= start && index < start + EXCERPT_CHARACTERS).map(([word]) => word.toLowerCase())).size;
  const before = (index) => Math.max(Math.min(index - LEAD_CHARACTERS, text.length - EXCERPT_CHARACTERS), 0);
  const start = evidence.length
    ? before(evidence[0][0])
    : matches.map(({ index }) => before(index)).reduce((best, other) => (variety(other) > variety(best) ? other : best), 0);
  const end = Math.max(start + EXCERPT_CHARACTERS, (evidence.at(-1)?.[1] ?? 0) + LEAD_CHARACTERS);
  const lineStart = text.lastIndexOf("\n", start) + 1;
  const opening = start - lineStart < LEAD_CHARACTERS ? lineStart : start + text.slice(start).match(/^(\S{0,20}\s)?/)[0].length;
  return [opening, end + text.slice(end).match(/^\S{0,20}/)[0].length];
}

/** The evidence is highlighted, and the question's words are bold. Indentation stays; empty lines go. */
function markedText(text, [start, end], evidence, pattern) {
  const words = (from, to) => text.slice(from, to).toWellFormed().replace(/\n(?:[ \t\r]*\n)+/g, "\n")
    .split(pattern).map((part, at) => (at % 2 ? html("b", {}, part) : part));
  const first = Math.max(start, text.match(/^(?:[ \t\r]*\n)*/)[0].length);
  const bounds = [first, ...evidence.flat().map((at) => Math.max(at, first)), end];
  const parts = bounds.slice(1).map((to, at) => (at % 2 ? html("mark", {}, words(bounds[at], to)) : words(bounds[at], to)));
  return html("span", {}, start > 0 && (text[start - 1] === "\n" ? "…\n" : "… "), parts, end < text.length && " …");
}

function excerpt(entry, query) {
  const { text } = entry;
  const [pattern, evidence, all] = [wordPattern(query), evidenceIn(entry), [0, text.length]];
  const stretch = text.length > WHOLE_CHARACTERS ? bestStretch(text, evidence, pattern) : all;
  const quote = html("blockquote", { dir: "auto", class: INDENTED.test(text) && "code" }, markedText(text, stretch, evidence, pattern));
  let isWhole = false;
  const onclick = ({ target }) => {
    isWhole = !isWhole;
    quote.replaceChildren(markedText(text, isWhole ? all : stretch, evidence, pattern));
    target.textContent = isWhole ? "Less" : "All of it";
  };
  return [quote, stretch[1] - stretch[0] < text.length && html("button", { type: "button", onclick }, "All of it")];
}

function textOf(entry, query) {
  const { text, characters, isChunk, isStray } = entry;
  if (text?.trim()) {
    return [characters > text.length && quiet("The hit is the whole document. This is its passage that best fits the question."), excerpt(entry, query)];
  }
  if (text !== undefined) return quiet("It has no text.");
  if (isStray) return quiet("This id is not in the corpus.");
  if (isChunk && characters === null) return quiet("The retriever gave no text for this chunk.");
  return (isChunk || data.about.hasCorpus) && quiet("Its text was left out to keep this file small; the command below shows it.");
}

// A hit's grade

const holdsEvidence = (entry, query) => query.quotes.some((quote) => overlapsOf(quote, entry).length);

/** With evidence to go by, a document's label says nothing of a chunk. Nor does it once the chunk is judged. */
function isRelevant(entry, query) {
  const own = entry.isChunk ? entry.judgments.find(({ grade }) => grade !== null) : null;
  return query.quotes.length ? holdsEvidence(entry, query) : (own ?? entry).grade > 0;
}

function gradeBadge(grade, subject = "", judge = "") {
  const words = grade === null ? "skipped" : grade > 0 ? `relevant${subject}${grade === 1 ? "" : `, grade ${scoreText(grade)}`}` : "not relevant";
  return badge(words + judge, grade > 0 ? "gain" : "level");
}

/** What each judge said, and the label if they did not say the same. */
function gradeBadges(entry, query) {
  const { grade, judgments, isChunk } = entry;
  const said = judgments.map((own) => gradeBadge(own.grade, "", ` · ${own.by}${own.byModel ? " (model)" : ""}`));
  if (query.quotes.length) return [holdsEvidence(entry, query) && badge("evidence"), said];
  if (grade === null) return said.length ? said : !query.hasCompleteLabels && badge("unjudged");
  return [!judgments.some((own) => own.grade === grade) && gradeBadge(grade, isChunk ? " document" : ""), said];
}

// A hit's ranks and scores

function rankText(profile, entry, rank) {
  if (rank === Infinity) return `not in the top ${knownDepth(profile, entry)}${maxTokens ? ", as cut to the budget" : ""}`;
  return rank > topK ? `rank ${rank}, past the top ${topK}` : `rank ${rank}`;
}

/** Says so where the side has not this chunk, but another of its document. */
function standingText(profile, query, entry, rank) {
  const nearest = documentRank(profile, query, entry);
  const isOtherChunk = entry.isChunk && rank <= topK && hitsOf(profile, query)[rank - 1] !== entry;
  return [
    html("b", {}, rankText(profile, entry, rank)),
    isOtherChunk ? ", as a hit that overlaps it" : rank > topK && nearest <= topK && `; another chunk of its document has rank ${nearest}`,
  ];
}

/** What ties a step to the one before it, or the first step to the question. */
function tieText({ via, relation, title }, isFirst) {
  if (!via) return !isFirst && "no link";
  if (!isFirst) return via === title ? relation : `${relation}: ${via}`;
  return ["asked about", via !== title && via, relation !== "mentions" && `(${relation})`].filter(Boolean).join(" ");
}

function pathDrawing(path, entry) {
  return html("ol", { class: "path", "aria-label": "Path" }, path.map((step, at) => {
    const tie = tieText(step, at === 0);
    const isHit = step.position === entry.position;
    return html("li", {},
      tie && html("span", { class: "tie" }, tie, "\u00a0→"),
      html("span", { class: "node", "aria-current": isHit && "true" }, breakable(step.name)));
  }));
}

function scoreLine({ score, parts }) {
  const terms = parts?.map((part, at) =>
    [at ? " + " : " = ", explained("parts", PARTS[at]), `\u00a0${fixed(part, 2)}`]);
  return html("span", { class: "quiet" }, ` · score ${parts ? fixed(score, 2) : scoreText(score)}`, terms);
}

/** The path is drawn once if both sides took the same. */
function sideLines(entry, query, sides, ranks) {
  const scorings = sides.map((profile, at) => scoringOf(profile, query, ranks[at]));
  const paths = scorings.map((scoring) => scoring?.path).map((path) => (path?.length > 1 || path?.[0]?.via) && path);
  const isShared = paths[0] && JSON.stringify(paths[0]) === JSON.stringify(paths[1]);
  const line = (term, ...description) => [html("dt", {}, term), html("dd", {}, description)];
  return html("dl", { class: "sides" },
    sides.map((profile, at) => line(profile === baseline ? "baseline" : "profile",
      standingText(profile, query, entry, ranks[at]),
      scorings[at] && scoreLine(scorings[at]),
      paths[at] && !isShared && pathDrawing(paths[at], entry))),
    isShared && line("both", pathDrawing(paths[0], entry)));
}

const tokensText = (characters) => counted(Math.round(characters / data.about.charactersPerToken), "token");

/** `ranks` are its own on each side, which matters for a hit that comes twice in a list. */
function hitDetails(entry, query, sides, ranks = sides.map((side) => rankOf(side, query, entry))) {
  const { id, title, isChunk, start, characters } = entry;
  const facts = [title !== id && breakable(id), isChunk && start !== null && `from character ${start.toLocaleString("en")}`, characters > 0 && tokensText(characters)];
  return [small(joined(facts, " · ")), sideLines(entry, query, sides, ranks), textOf(entry, query)];
}

function hitCard(entry, query, sides) {
  return html("article", {}, html("h3", { dir: "auto" }, breakable(entry.title), " ", gradeBadges(entry, query)), hitDetails(entry, query, sides));
}

// The cause of a loss or a gain

/** The share of a quote's characters that a profile's hits hold, and the ranks of those hits. */
function coverageOf(quote, profile, query) {
  const overlaps = hitsOf(profile, query).map((hit) => overlapsOf(quote, hit));
  let [held, reached] = [0, 0];
  for (const [start, end] of overlaps.flat().sort(([a], [b]) => a - b)) {
    held += Math.max(end - Math.max(start, reached), 0);
    reached = Math.max(reached, end);
  }
  return { share: held / quote.length, ranks: overlaps.flatMap((own, at) => (own.length ? at + 1 : [])) };
}

const discount = (rank) => (rank > topK ? 0 : 1 / Math.log2(rank + 1));
const alternativesTo = (query, { id }) => query.alternatives.find((group) => group.includes(id)) ?? [id];

/** The quotes, each with its document, both sides' shares of it, and the `effect` of that on the score. */
function quoteChanges(profile, query) {
  return query.quotes.filter(({ spans }) => spans.length).map((quote) => {
    const [before, after] = [baseline, profile].map((side) => coverageOf(quote, side, query).share);
    const [[holder]] = quote.spans;
    const name = answersOf(query).find(({ id }) => id === holder)?.name ?? holder;
    return { effect: (after - before) * quote.length, name, text: `a quote in it goes from ${percent(before)} to ${percent(after)} found` };
  });
}

function movedText(profile, entry, before, after) {
  const [from, to] = [rankText(baseline, entry, before), rankText(profile, entry, after)];
  if (after === Infinity) return `had ${from}, and is ${to}`;
  return before === Infinity ? `was ${from}, and has ${to}` : `goes from ${from} to ${to}`;
}

/** The same for the relevant documents. Of a group of alternatives, only the first that is found counts. */
function answerChanges(profile, query) {
  const answers = answersOf(query);
  return answers.map((entry) => {
    const group = answers.filter(({ id }) => alternativesTo(query, entry).includes(id));
    const [before, after] = [baseline, profile].map((side) => documentRank(side, query, entry));
    const [bestBefore, bestAfter] = [baseline, profile].map((side) => Math.min(...group.map((other) => documentRank(side, query, other))));
    const counts = Math.min(before, after) === Math.min(bestBefore, bestAfter);
    const effect = counts ? entry.grade * (discount(bestAfter) - discount(bestBefore)) : 0;
    return { effect, name: entry.name, text: `it ${movedText(profile, entry, before, after)}`, before, after };
  });
}

function chunkChanges(profile, query) {
  return relevantChunksOf(query).map(({ entry, grade }) => {
    const [before, after] = [baseline, profile].map((side) => hitsOf(side, query).indexOf(entry) + 1 || Infinity);
    return { effect: grade * (discount(after) - discount(before)), name: entry.name, text: `a relevant chunk ${movedText(profile, entry, before, after)}` };
  });
}

const judgedChanges = (profile, query) => [...answerChanges(profile, query), ...chunkChanges(profile, query)];

/** The question's change or, if it has no score, the change in DCG from the hits judged relevant so far. */
export function knownChange(profile, query) {
  const { delta, firstDifference } = resultOf(profile, query);
  if (delta !== null || !firstDifference || !hasJudgments) return delta ?? 0;
  return Number(judgedChanges(profile, query).reduce((sum, { effect }) => sum + effect, 0).toFixed(9));
}

/** The document that does most to make that change, as its `name`, its `effect` and a `text` of what became of it. */
export function causeOf(profile, query) {
  const { delta, byEvidence } = resultOf(profile, query);
  const known = knownChange(profile, query);
  const changes = known ? (byEvidence ? quoteChanges : delta === null ? judgedChanges : answerChanges)(profile, query) : [];
  return changes.filter(({ effect }) => effect * known > 0).sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect))[0];
}

/** The first hit that passed a lost document and, for the graph retriever, the part that put it ahead. */
export function overtaking(profile, query, { before, after }) {
  const hits = hitsOf(profile, query);
  const rank = hits.findIndex((hit, at) => at + 1 < after && documentRank(baseline, query, hit) > before) + 1;
  if (!rank) return null;
  const [ahead, behind] = [rank, after].map((own) => scoringOf(profile, query, own)?.parts);
  const leads = ahead && behind && ahead.map((part, at) => part - behind[at]);
  return [" ", html("bdi", {}, hits[rank - 1].name), " is now ahead of it", leads && `, mostly on ${PARTS[leads.indexOf(Math.max(...leads))]}`, "."];
}

// What moved, and what is missed

export function evidenceTable(sides, query) {
  const column = (side) => ({
    title: side === baseline ? "baseline" : "profile",
    class: "number",
    cell(quote) {
      const { share, ranks } = coverageOf(quote, side, query);
      return [html("b", {}, percent(share)), ranks.length > 0 && small(`at rank ${ranks.join(", ")}`)];
    },
  });
  const quoted = ({ text, spans }) => [html("q", { dir: "auto" }, text), small(spans.length ? some([...new Set(spans.map(([id]) => id))], 3) : "in no document")];
  return section("evidence", "The evidence, and how much of it is found",
    table("quotes", "Evidence", [{ title: "quote", cell: quoted }, ...sides.map(column)], query.quotes));
}

/** The hits that `side` ranks higher than `other` does: the relevant ones, then those that only it has. */
function favoured(side, other, query) {
  const higher = hitsOf(side, query).filter((entry, at, hits) => hits.indexOf(entry) === at && at + 1 < rankOf(other, query, entry));
  const isOwn = (entry) => rankOf(other, query, entry) > topK;
  const [leader] = higher;
  const weight = (entry) => (isRelevant(entry, query) ? 3 : entry === leader ? 2 : Number(isOwn(entry)));
  const count = Math.min(Math.max(higher.filter((entry) => isRelevant(entry, query)).length, FEWEST_CARDS), MOST_CARDS);
  return { shown: higher.toSorted((a, b) => weight(b) - weight(a)).slice(0, count), left: higher.length - count };
}

export function whatMoved(profile, query) {
  const column = (id, title, { shown, left }) => section(id, title,
    shown.length ? shown.map((entry) => hitCard(entry, query, [baseline, profile])) : quiet("Nothing."),
    left > 0 && quiet(`And ${left} more, in the lists below.`));
  return html("div", { class: "pair" },
    column("fell", "Moved down or out", favoured(baseline, profile, query)),
    column("rose", "Moved up or in", favoured(profile, baseline, query)));
}

export function missed(sides, query) {
  const found = new Set(sides.flatMap((side) => hitsOf(side, query)).map(({ id }) => id));
  const unfound = answersOf(query).filter(({ id }) => !found.has(id));
  if (!unfound.length) return null;
  const { spare = [], needed = [] } = Object.groupBy(unfound, (entry) => (alternativesTo(query, entry).some((id) => found.has(id)) ? "spare" : "needed"));
  const [shown, more] = shortened("missed", needed, MOST_CARDS, "documents");
  return section("unfound", `Relevant, but ${sides.length > 1 ? "in neither" : "not in the"} top ${shownDepth}`,
    html("div", { class: "pair" }, shown.map((entry) => hitCard(entry, query, sides))),
    more,
    spare.length > 0 && quiet(`Not needed, since an alternative was found: ${some(spare.map(({ title }) => title), 5)}.`));
}

// Both lists

/** Only a relevant hit's being dropped is known to be a loss. */
function movement(side, other, query, entry, here) {
  const there = rankOf(other, query, entry);
  const counterpart = hitsOf(other, query)[there - 1];
  if (entry.isChunk && counterpart?.isChunk && counterpart !== entry) return badge(`overlaps the ${side === baseline ? "profile" : "baseline"}'s ${there}`, "level");
  if (here === there) return null;
  if (there <= topK) return badge(`${side === baseline ? "moves to" : "was"} ${there}`);
  if (there === Infinity && shownDepth < topK) return badge(`${side === baseline ? "now" : "was"} ${rankText(other, entry, there)}`);
  const beyond = there === Infinity ? "" : side === baseline ? `, to ${there}` : `, was ${there}`;
  return side === baseline ? badge(`dropped${beyond}`, isRelevant(entry, query) ? "loss" : "level") : badge(`new${beyond}`, "new");
}

/** A hit's details are made when it is first opened. One that holds evidence is open from the start. */
function hitRow(entry, rank, side, sides, query) {
  const other = sides.find((profile) => profile !== side);
  const first = documentRank(side, query, entry);
  const ranks = () => sides.map((profile) => (profile === side ? rank : rankOf(profile, query, entry)));
  const fill = () => row.children.length === 1 && row.append(html("div", {}, hitDetails(entry, query, sides, ranks())));
  const row = html("details", { open: holdsEvidence(entry, query) && "", ontoggle: fill },
    html("summary", { onclick: fill },
      html("bdi", {}, breakable(entry.name)), " ", gradeBadges(entry, query),
      first < rank && !query.quotes.length && badge(`same document as ${first}`, "level"),
      other && movement(side, other, query, entry, rank),
      entry.isChunk && html("small", { class: "preview", dir: "auto" }, entry.text?.trim().slice(0, PREVIEW_CHARACTERS).toWellFormed())));
  if (row.open) fill();
  return html("li", {}, row);
}

export function hitLists(sides, query) {
  const lists = sides.map((side) => hitsOf(side, query));
  const longest = lists.reduce((a, b) => (b.length > a.length ? b : a));
  const [shown, more] = shortened("hits", [...longest.keys()], FIRST_HITS, "hits");
  const size = (hits) => shownDepth === topK && hits.length > 0 && hits.every(({ characters }) => characters !== null) &&
    html("span", { class: "quiet" }, ` ${tokensText(hits.reduce((sum, { characters }) => sum + characters, 0))}`);
  const column = (side, at) => html("div", {},
    html("h3", {}, breakable(side.name), " ", side === baseline && badge("baseline"), size(lists[at])),
    lists[at].length
      ? html("ol", { class: "hits" }, lists[at].slice(0, shown.length).map((entry, place) => hitRow(entry, place + 1, side, sides, query)))
      : shownDepth > 0 && quiet("No results."));
  return section("both-lists", `The top ${shownDepth}`,
    shownDepth < topK && quiet(`To keep this file small, it has only the first ${shownDepth} of the ${topK} hits. The figures count them all.`),
    scoredDepth < longest.length && quiet(`To keep this file small, scores and paths stop at rank ${scoredDepth}.`),
    html("div", { class: "pair" }, sides.map(column)),
    more);
}
