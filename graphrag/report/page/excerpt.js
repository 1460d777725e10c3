// A passage with the question's words marked, cut to the stretch that has most of them.
import { html } from "./dom.js";
import { data } from "./payload.js";

const EXCERPT_CHARACTERS = 420;
const LEAD_CHARACTERS = 60; // shown before the first word that matches
const UNSPACED = /[\p{sc=Han}\p{sc=Hangul}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]+/gu;

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** Near to what the index matches: words by how they begin, and unspaced scripts by pairs of letters. */
function wordPattern(query) {
  const words = data.questionWords[query.number].filter((word) => !word.match(UNSPACED));
  const stems = words.map((word) =>
    (word.length < 4 || /\d/.test(word) ? literal(word) : `${literal(word.slice(0, Math.max(4, word.length - 2)))}\\p{L}{0,4}`));
  const pairs = (query.text.match(UNSPACED) ?? []).flatMap((run) => [...run].slice(1).map((letter, at) => [...run][at] + letter));
  const choices = [stems.length && `(?<![\\p{L}\\p{N}])(?:${stems.join("|")})(?![\\p{L}\\p{N}])`, ...pairs].filter(Boolean);
  return new RegExp(`(${choices.join("|") || "(?!)"})`, "giu");
}

function bestStretch(text, pattern) {
  const matches = [...text.matchAll(pattern)];
  const variety = (start) =>
    new Set(matches.filter(({ index }) => index >= start && index < start + EXCERPT_CHARACTERS).map(([word]) => word.toLowerCase())).size;
  const starts = matches.map(({ index }) => Math.max(Math.min(index - LEAD_CHARACTERS, text.length - EXCERPT_CHARACTERS), 0));
  const start = starts.reduce((best, other) => (variety(other) > variety(best) ? other : best), 0);
  const stop = start + EXCERPT_CHARACTERS;
  const stretch = text.slice(start, stop).toWellFormed();
  const opened = start > 0 ? stretch.replace(/^(\S{0,20}\s)?/, "… ") : stretch;
  return stop < text.length ? opened.replace(/(\s\S{0,20})?$/, " …") : opened;
}

export function excerpt(passage, query) {
  const text = passage.trim().replace(/\s*\n\s*/g, "\n");
  const pattern = wordPattern(query);
  const marked = (shown) => html("span", {}, shown.split(pattern).map((part, at) => (at % 2 ? html("mark", {}, part) : part)));
  const isLong = text.length > EXCERPT_CHARACTERS + 2 * LEAD_CHARACTERS;
  const quote = html("blockquote", { dir: "auto", class: !isLong && "whole" }, marked(isLong ? bestStretch(text, pattern) : text));
  const onclick = ({ target }) => {
    const isWhole = quote.classList.toggle("whole");
    quote.replaceChildren(marked(isWhole ? text : bestStretch(text, pattern)));
    target.textContent = isWhole ? "Less" : "Whole passage";
  };
  return [quote, isLong && html("button", { type: "button", onclick }, "Whole passage")];
}
