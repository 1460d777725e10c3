// What a reader operates: links, menus, pages and tables. All work by changing the address, so that
// a view can be sent, reloaded and gone back to.
import { ascending, breakable, html, some, whole } from "./elements.js";
import { overall, scopes } from "./data.js";

// The address

const parse = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));

/** As `{view: "profile", profile: "bm25", scope: "tag:short"}`. */
export let state = parse(location.hash);
let draw;

const hashOf = (wanted) => `#${new URLSearchParams(Object.entries(wanted).filter(([, value]) => value))}`;

export const link = (wanted, attributes, ...children) => html("a", { href: hashOf(wanted), ...attributes }, children);

/** A link that changes a part of this view. By its `id` it gets the focus back. */
export const control = (id, changes, attributes, ...children) => link({ ...state, ...changes }, { id, ...attributes }, children);

function record(method, hash) {
  try {
    history[method](null, "", new URL(hash, location.href));
  } catch (error) {
    if (error.name !== "SecurityError") throw error; // a notebook's frame has no address of its own
  }
}

/** Change the state without a step in the history or a new drawing, as while someone types. */
export function amend(changes) {
  const hash = hashOf({ ...state, ...changes });
  state = parse(hash);
  record("replaceState", hash);
}

// The reader's place

/** For each view that was left: how far it was scrolled, what had the focus, and what was open. */
const places = new Map();
const placeKey = () => hashOf(Object.fromEntries(Object.entries(state).sort()));
const everyOne = (selector, root = document) => [...(root?.querySelectorAll(selector) ?? [])];
const FOCUSABLE = "a, select, input";
const ROWS = "tbody tr, article, .hits > li";
const visibleHeading = () => document.querySelector("main > :not([hidden]) h1");

function show(hash, source) {
  const open = everyOne("details").map((details) => details.open);
  places.set(placeKey(), { scroll: scrollY, focus: everyOne(FOCUSABLE).indexOf(source), open });
  state = parse(hash);
  draw();
}

function arrive(place) {
  for (const [at, details] of everyOne("details").entries()) if (place && details.open !== place.open[at]) details.firstChild.click();
  (everyOne(FOCUSABLE)[place?.focus] ?? visibleHeading()).focus({ preventScroll: true });
  scrollTo(0, place?.scroll ?? 0);
}

/** Focus a row, and scroll only if it is out of sight. */
function landOn(row, block) {
  const target = row.querySelector("a, summary") ?? Object.assign(row, { tabIndex: -1 });
  const { top, bottom } = row.getBoundingClientRect();
  target.focus({ preventScroll: true });
  if (top < 0 || bottom > innerHeight) row.scrollIntoView({ block });
}

/**
 * A link to another view starts at its top, and a control stays where it is. But one that `reveals`
 * rows lands on the first new one, and a link that `returns` to a list, on the row of that query.
 */
function go(hash, source) {
  const { reveals, returns } = source.dataset;
  const within = source.closest("section")?.id;
  const rows = () => everyOne(ROWS, within ? document.getElementById(within) : document);
  const [scroll, seen] = [scrollY, new Set(reveals ? rows().map((row) => row.textContent) : [])];
  record("pushState", hash);
  show(hash, source);
  if (!source.id) arrive(returns ? places.get(placeKey()) : undefined);
  else {
    scrollTo(0, scroll);
    const fresh = reveals && rows().find((row) => !seen.has(row.textContent));
    if (fresh) return landOn(fresh, "start");
    (document.getElementById(source.id) ?? visibleHeading()).focus();
  }
  const origin = returns && everyOne("tbody a").find((own) => parse(own.getAttribute("href")).query === returns);
  if (origin) landOn(origin.closest("tr"), "center");
}

export const choose = (changes, source) => go(hashOf({ ...state, ...changes }), source);

export function follow(drawView) {
  draw = drawView;
  history.scrollRestoration = "manual";
  addEventListener("click", (event) => {
    const source = event.target.closest("a[href]");
    if (!source || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(source.getAttribute("href"), source);
  });
  addEventListener("popstate", () => {
    show(location.hash, document.activeElement);
    arrive(places.get(placeKey()));
  });
  draw();
}

// Links, menus and pages

export const profileState = (profile, scope = overall) => ({ view: "profile", profile: profile.name, scope: scope !== overall && scope.name });

export const profileLink = (profile, scope) => link(profileState(profile, scope), {}, breakable(profile.name));

/** `options` are pairs of a value and its text. */
export function menu(key, label, options, chosen) {
  const onchange = ({ target }) => choose({ [key]: target.value, page: null }, target);
  const items = options.map(([value, text]) => html("option", { value, selected: value === chosen }, text));
  return html("label", {}, label, html("select", { id: `choose-${key}`, onchange }, items));
}

export function scopeMenu(scope) {
  const options = scopes.map(({ name, members }) => [name, `${name} (${whole(members.length)})`]);
  return scopes.length > 1 && menu("scope", "Scope", options, scope.name);
}

/** The items of the page that `state[key]` names, and links to the pages around it. */
export function paged(key, items, size, noun) {
  const last = Math.ceil(items.length / size);
  if (last <= 1) return [items, null];
  const page = Math.min(Math.max(parseInt(state[key]) || 1, 1), last);
  const shown = items.slice((page - 1) * size, page * size);
  const turn = (id, to, text) => control(`${key}-${id}`, { [key]: to }, { "aria-disabled": to === page && "true", "data-reveals": "rows" }, text);
  const links = html("p", { class: "choices" },
    turn("previous", Math.max(page - 1, 1), "Previous"),
    turn("next", Math.min(page + 1, last), "Next"),
    html("span", { class: "quiet" }, `${whole((page - 1) * size + 1)} to ${whole((page - 1) * size + shown.length)} of ${whole(items.length)} ${noun}`));
  return [shown, links];
}

/**
 * The first items and any that are pinned, or all if `state[key]` is set; a link that switches; and
 * whether some are left out just before an item.
 */
export function shortened(key, items, size, noun, isPinned = () => false) {
  const few = items.filter((item, at) => at < size || isPinned(item));
  const followsGap = (item) => !state[key] && item !== items[0] && !few.includes(items[items.indexOf(item) - 1]);
  if (few.length === items.length) return [items, null, followsGap];
  const text = state[key] ? "Show fewer" : `Show all ${whole(items.length)} ${noun}`;
  return [state[key] ? items : few, html("p", { class: "choices" }, control(key, { [key]: !state[key] && "all" }, { "data-reveals": "rows" }, text)), followsGap];
}

// Tables

/*
 * A column has a `title`, and `cell(row)` for its content. With `key` and `value(row)` it can be
 * sorted by, the largest first unless it `rises`. `class` styles it, and `tint(row)` gives a cell's
 * own attributes. The first column names the rows.
 */

function sortOrder(name) {
  const wanted = state[`${name}-sort`] ?? "";
  return { key: wanted.replace(/^-/, ""), falls: wanted.startsWith("-") };
}

/** In the order that the address asks for, if it does. Rows with no value come last. */
export function sorted(name, columns, rows) {
  const { key, falls } = sortOrder(name);
  const column = columns.find((candidate) => candidate && candidate.key === key);
  if (!column) return rows;
  const valued = rows.map((row) => ({ row, value: column.value(row) ?? null }));
  valued.sort((a, b) => (a.value === null) - (b.value === null) || ascending(a.value, b.value) * (falls ? -1 : 1));
  return valued.map(({ row }) => row);
}

function columnHeading(name, column) {
  const { key, falls } = sortOrder(name);
  const isSorted = column.key === key;
  const next = { [`${name}-sort`]: ((isSorted ? !falls : !column.rises) ? "-" : "") + column.key, page: null };
  const attributes = { scope: "col", class: column.class, "aria-sort": isSorted && (falls ? "descending" : "ascending") };
  return html("th", attributes, column.key ? control(`${name}-by-${column.key}`, next, {}, column.title) : column.title);
}

function neighbour(grid, cell, key) {
  const rows = [...grid.rows];
  const [row, column] = [cell.parentElement.rowIndex, cell.cellIndex];
  const target = (candidate) => candidate?.checkVisibility() && (candidate.querySelector("a") ?? candidate);
  const inColumn = (some) => some.map((other) => other.cells[column]);
  const beside = [...cell.parentElement.cells];
  const candidates = {
    ArrowDown: () => inColumn(rows.slice(row + 1)),
    ArrowUp: () => inColumn(rows.slice(0, row).reverse()),
    ArrowRight: () => beside.slice(column + 1),
    ArrowLeft: () => beside.slice(0, column).reverse(),
    Home: () => inColumn(rows.slice(1)),
    End: () => inColumn(rows).reverse(),
  }[key];
  return target(candidates?.().find(target));
}

function withArrowKeys(grid) {
  for (const cell of grid.querySelectorAll("th, td")) (cell.querySelector("a") ?? cell).tabIndex = -1;
  let stop = grid.querySelector("tbody a") ?? grid.querySelector("[tabindex]");
  stop.tabIndex = 0;
  grid.addEventListener("focusin", ({ target }) => {
    stop.tabIndex = -1;
    stop = target;
    stop.tabIndex = 0;
  });
  grid.addEventListener("keydown", (event) => {
    const next = !event.altKey && !event.metaKey && neighbour(grid, event.target.closest("th, td"), event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
  return grid;
}

/** Columns that are not truthy are left out. `current` is the row on view, and `followsGap` is from `shortened`. */
export function table(name, label, wanted, rows, { current, followsGap } = {}) {
  const columns = wanted.filter(Boolean);
  const cell = (row, column, at) =>
    html(at ? "td" : "th", { scope: !at && "row", class: column.class, "data-title": typeof column.title === "string" && column.title, ...column.tint?.(row) }, column.cell(row));
  const line = (row) =>
    html("tr", { "aria-current": row === current && "true", class: followsGap?.(row) && "after-gap" }, columns.map((column, at) => cell(row, column, at)));
  const grid = html("table", { role: "grid", class: name, "aria-label": label },
    html("thead", {}, html("tr", {}, columns.map((column) => columnHeading(name, column)))),
    html("tbody", {}, rows.map(line)));
  return html("div", { class: "scroll" }, withArrowKeys(grid));
}
