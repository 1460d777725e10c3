// The columns of figures for one profile in one scope, which the ranking and the list of scopes share.
import { badge, html, small } from "./dom.js";
import { change, direction, fixed, intervalText, pText, percent, whole } from "./format.js";
import { NDCG, STATUSES, topK } from "./results.js";

/** A line over the interval with a dot at the change. All rows have one scale, with 0 marked. */
function intervalPlot(versus, [least, most]) {
  const place = (value) => (100 * (Math.min(Math.max(value, least), most) - least)) / (most - least);
  const [low, high] = versus.interval;
  const isClear = (low > 0 || high < 0) && !versus.too_small_to_tell;
  return html("span", { class: `interval ${isClear ? direction(versus.delta) : "level"}`, "aria-hidden": "true" },
    html("i", { class: "zero", style: { left: `${place(0)}%` } }),
    html("i", { class: "span", style: { left: `${place(low)}%`, right: `${100 - place(high)}%` } }),
    html("i", { class: "dot", style: { left: `${place(versus.delta)}%` } }));
}

/** Scopes that are too small to tell have huge intervals, which would flatten all the others. */
function intervalScale(differences) {
  const ends = differences.flatMap((versus) => (versus.too_small_to_tell ? [versus.delta] : versus.interval));
  return [Math.min(-0.01, ...ends), Math.max(0.01, ...ends)];
}

/**
 * `cell(row)` gives a row's figures, and `status(row)` its status, or nothing for the baseline.
 * The intervals are drawn to the scale of the rows that are `shown`.
 */
export function figureColumns(rows, cell, status, shown = rows) {
  const versus = (row) => (status(row) ? cell(row).versus : null);
  const compared = (show) => (row) => versus(row) && show(versus(row));
  const labelled = rows.some((row) => cell(row).versus);
  const unlabelled = rows.some((row) => cell(row).drift);
  const scale = intervalScale(shown.map(versus).filter(Boolean));
  const plain = (key, title, show, style) =>
    ({ key, title, class: `number ${style}`, value: (row) => cell(row)[key], cell: (row) => show(cell(row)[key]) });
  const drifted = (key, title, share) => ({ key, title, class: `number ${labelled ? "wide" : ""}`,
    value: (row) => cell(row).drift?.[share], cell: (row) => cell(row).drift && percent(cell(row).drift[share]) });
  const quality = [
    plain("ndcg", NDCG, fixed, ""),
    { key: "change", title: "change", class: "number", value: (row) => cell(row).versus?.delta, cell: compared(({ delta }) => change(delta)) },
    { key: "interval", title: "95% interval", class: "plot", value: compared(({ interval }) => interval[0]),
      cell: compared((found) => [intervalPlot(found, scale), small(intervalText(found))]) },
    { key: "p", title: "p", class: "number wide", rises: true, value: compared((found) => found.p_corrected),
      cell: compared((found) => pText(found.p_corrected)) },
    { key: "lost", title: "won / lost", class: "number wide", value: compared(({ losses }) => losses),
      cell: compared(({ wins, losses }) => `${whole(wins)} / ${whole(losses)}`) },
    plain("recall", `recall@${topK}`, fixed, "wide"),
  ];
  return [
    { key: "status", title: "status", value: (row) => STATUSES.indexOf(status(row)),
      cell: (row) => status(row) && [badge(status(row)), cell(row).needsLabels && small("needs labels")] },
    labelled && quality,
    unlabelled && [drifted("first", "same first hit", "top1_agreement"), drifted("three", "same first three", "stable_top3")],
    !labelled && plain("shifts", "queries changed", whole, "wide"),
  ].flat();
}
