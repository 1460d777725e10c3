// Figures as text.
import { html } from "./dom.js";

const NONE = "–";
const UNSEEN = 0.0005; // a change that three decimals round away
const isMissing = (value) => value === null || value === undefined;

export const whole = (count) => count.toLocaleString("en");
export const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;
export const fixed = (value, digits = 3) => (isMissing(value) ? NONE : value.toFixed(digits).replace("-", "−"));
export const direction = (delta) => (delta >= UNSEEN ? "gain" : delta <= -UNSEEN ? "loss" : "level");
export const signed = (value) => (isMissing(value) ? NONE : { gain: "+", loss: "−", level: "" }[direction(value)] + fixed(Math.abs(value)));
export const intervalText = (versus) => versus.interval.map(signed).join(" to ");
export const pText = (p) => (p < 0.001 ? "<0.001" : fixed(p));
export const scoreText = (score) => String(Number(score.toPrecision(3))).replace("-", "−");
export const change = (delta) => html("span", { class: `change ${direction(delta)}` }, signed(delta));

/** Only a whole is 100%, and only nothing is 0%. */
export function percent(share) {
  const rounded = Math.round(100 * share);
  return `${share > 0 && share < 1 ? Math.min(Math.max(rounded, 1), 99) : rounded}%`;
}

export function some(names, most) {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

export const shellCommand = (...words) => html("code", {}, words.map(shellWord).join(" "));
const shellWord = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`);

/** A command's last argument, which must not pass for an option. */
export const operand = (text) => (text.startsWith("-") ? ["--", text] : [text]);

/** A name that may wrap after its punctuation, as a grid's points need. */
export const breakable = (name) => name.split(/(?<=[@,/_])/).map((part, at) => [at > 0 && html("wbr", {}), part]);

/** For sorting: numbers by value, and text with the numbers in it by value. */
export function ascending(a, b) {
  return Number.isNaN(a - b) ? String(a).localeCompare(String(b), "en", { numeric: true }) : a - b;
}
