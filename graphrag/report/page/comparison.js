// One question's hits under the baseline and a profile: what changed, what both miss, and both lists.
import { shortened } from "./controls.js";
import { badge, html, quiet, section } from "./dom.js";
import { breakable, some } from "./format.js";
import { gradeBadge, hitCard, hitDetails, rankText } from "./hit_card.js";
import { data } from "./payload.js";
import { baseline, hitsOf, rankOf, topK } from "./results.js";

const FEWEST_CARDS = 2;
const MOST_CARDS = 4;
const FIRST_HITS = 10;

const isRelevant = ({ grade }) => grade > 0;

/** The hits that `side` ranks higher than `other` does: the relevant ones, then those that only it has. */
function favoured(side, other, query, pool) {
  const higher = hitsOf(side, query, pool).filter((entry) => rankOf(side, query, entry) < rankOf(other, query, entry));
  const isOwn = (entry) => rankOf(other, query, entry) > topK;
  const [leader] = higher;
  const weight = (entry) => (isRelevant(entry) ? 3 : entry === leader ? 2 : Number(isOwn(entry)));
  const count = Math.min(Math.max(higher.filter(isRelevant).length, FEWEST_CARDS), MOST_CARDS);
  return { shown: higher.toSorted((a, b) => weight(b) - weight(a)).slice(0, count), left: higher.length - count };
}

export function whatChanged(profile, query, pool) {
  const column = (id, title, { shown, left }) => section(id, title,
    shown.length ? shown.map((entry) => hitCard(entry, query, [baseline, profile])) : quiet("Nothing."),
    left > 0 && quiet(`And ${left} more, in the lists below.`));
  return html("div", { class: "pair" },
    column("fell", "Moved down or out", favoured(baseline, profile, query, pool)),
    column("rose", "Moved up or in", favoured(profile, baseline, query, pool)));
}

export function missed(sides, query, pool) {
  const depth = data.depths.shown;
  const isFound = (entry) => sides.some((profile) => rankOf(profile, query, entry) <= depth);
  const found = new Set(pool.filter(isFound).map(({ id }) => id));
  const isStoodInFor = ({ id }) => data.alternatives[query.number].some((group) => group.includes(id) && group.some((other) => found.has(other)));
  const unfound = pool.filter((entry) => isRelevant(entry) && !isFound(entry));
  const [spare, needed] = [unfound.filter(isStoodInFor), unfound.filter((entry) => !isStoodInFor(entry))];
  if (!unfound.length) return null;
  const [shown, more] = shortened("missed", needed, MOST_CARDS, "documents");
  return section("unfound", `Relevant, but ${sides.length > 1 ? "in neither" : "not in the"} top ${depth}`,
    html("div", { class: "pair" }, shown.map((entry) => hitCard(entry, query, sides))),
    more,
    spare.length > 0 && quiet(`Not needed, since an alternative was found: ${some(spare.map(({ title }) => title), 5)}.`));
}

function movement(side, other, query, entry) {
  const [here, there] = [side, other].map((profile) => rankOf(profile, query, entry));
  if (here === there) return null;
  if (there <= topK) return badge(`${side === baseline ? "moves to" : "was"} ${there}`);
  if (there === Infinity && data.depths.shown < topK) return badge(`${side === baseline ? "now" : "was"} ${rankText(other, query, entry)}`);
  const beyond = there === Infinity ? "" : side === baseline ? `, to ${there}` : `, was ${there}`;
  return side === baseline ? badge(`dropped${beyond}`, "loss") : badge(`new${beyond}`, "new");
}

/** A hit's details are made when it is first opened. */
function hitRow(entry, side, sides, query) {
  const other = sides.find((profile) => profile !== side);
  const ontoggle = ({ target }) => target.children.length === 1 && target.append(html("div", {}, hitDetails(entry, query, sides)));
  return html("li", {}, html("details", { ontoggle },
    html("summary", {}, html("bdi", {}, breakable(entry.name)), " ", gradeBadge(entry), other && movement(side, other, query, entry))));
}

export function hitLists(sides, query, pool) {
  const lists = sides.map((side) => hitsOf(side, query, pool));
  const ranks = lists.reduce((a, b) => (b.length > a.length ? b : a));
  const [shown, more] = shortened("hits", ranks, FIRST_HITS, "hits");
  const { shown: kept, scored } = data.depths;
  const column = (side, at) => html("div", {},
    html("h3", {}, breakable(side.name), " ", side === baseline && badge("baseline")),
    lists[at].length
      ? html("ol", { class: "hits" }, lists[at].slice(0, shown.length).map((entry) => hitRow(entry, side, sides, query)))
      : quiet("No results."));
  return section("both-lists", `The top ${kept}`,
    kept < topK && quiet(`To keep this file small, it has only the first ${kept} of the ${topK} hits. The figures count them all.`),
    scored < ranks.length && quiet(`To keep this file small, scores and paths stop at rank ${scored}.`),
    html("div", { class: "pair" }, sides.map(column)),
    more);
}
