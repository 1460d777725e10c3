// One document for one question: where each side ranks it, why, and what it says.
import { badge, explained, html, quiet, small } from "./dom.js";
import { excerpt } from "./excerpt.js";
import { breakable, fixed, scoreText } from "./format.js";
import { data } from "./payload.js";
import { PARTS, baseline, knownDepth, rankOf, scoringOf, topK } from "./results.js";

export function rankText(profile, query, entry) {
  const rank = rankOf(profile, query, entry);
  if (rank === Infinity) return `not in the top ${knownDepth(profile, entry)}`;
  return rank > topK ? `rank ${rank}, past the top ${topK}` : `rank ${rank}`;
}

export function gradeBadge({ grade }) {
  if (grade < 0) return null;
  return grade ? badge(grade > 1 ? `relevant, grade ${grade}` : "relevant", "gain") : badge("judged not relevant");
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
function sideLines(entry, query, sides) {
  const scorings = sides.map((profile) => scoringOf(profile, query, rankOf(profile, query, entry)));
  const paths = scorings.map((scoring) => scoring?.path).map((path) => (path?.length > 1 || path?.[0].via) && path);
  const isShared = paths[0] && JSON.stringify(paths[0]) === JSON.stringify(paths[1]);
  const line = (term, ...description) => [html("dt", {}, term), html("dd", {}, description)];
  return html("dl", { class: "sides" },
    sides.map((profile, at) => line(profile === baseline ? "baseline" : "profile",
      html("b", {}, rankText(profile, query, entry)),
      scorings[at] && scoreLine(scorings[at]),
      paths[at] && !isShared && pathDrawing(paths[at], entry))),
    isShared && line("both", pathDrawing(paths[0], entry)));
}

function passageOf(entry, query) {
  if (entry.passage !== undefined) return entry.passage.trim() ? excerpt(entry.passage, query) : quiet("It has no text.");
  if (entry.isUnknown) return quiet("This id is not in the corpus.");
  return data.about.hasCorpus && quiet("Its passage was left out to keep this file small; the command below shows it.");
}

export const hitDetails = (entry, query, sides) =>
  [entry.title !== entry.id && small(breakable(entry.id)), sideLines(entry, query, sides), passageOf(entry, query)];

export function hitCard(entry, query, sides) {
  return html("article", {}, html("h3", { dir: "auto" }, breakable(entry.title), " ", gradeBadge(entry)), hitDetails(entry, query, sides));
}
