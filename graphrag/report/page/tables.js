// Tables that can be sorted. Each is one stop for Tab, and the arrow keys move within it.
import { control, state } from "./address.js";
import { html } from "./dom.js";
import { ascending } from "./format.js";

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
    html(at ? "td" : "th", { scope: !at && "row", class: column.class, ...column.tint?.(row) }, column.cell(row));
  const line = (row) =>
    html("tr", { "aria-current": row === current && "true", class: followsGap?.(row) && "after-gap" }, columns.map((column, at) => cell(row, column, at)));
  const grid = html("table", { role: "grid", class: name, "aria-label": label },
    html("thead", {}, html("tr", {}, columns.map((column) => columnHeading(name, column)))),
    html("tbody", {}, rows.map(line)));
  return html("div", { class: "scroll" }, withArrowKeys(grid));
}
