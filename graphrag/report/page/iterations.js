// Quality and status over the iterations.
import { lineChart } from "./chart.js";
import { paged, profileLink, shortened } from "./controls.js";
import { html, quiet, section, small } from "./dom.js";
import { breakable, fixed } from "./format.js";
import { data } from "./payload.js";
import { NDCG, baseline, hasLabels, overall, profileNamed, rivals } from "./results.js";
import { table } from "./tables.js";

const PLOTTED_PROFILES = 4;
const HISTORY_ROWS = 12;
const HISTORY_COLUMNS = 10;

function qualityChart(records, numbers) {
  const series = (label, kind, nameAt) => ({
    label,
    class: kind,
    points: numbers
      .map((x) => ({ x, y: records.get(nameAt(x))?.ndcg[x] }))
      .filter(({ y }) => y !== undefined)
      .map((point) => ({ ...point, title: `${nameAt(point.x)} in iteration ${point.x}: ${fixed(point.y)}` })),
  });
  const others = rivals.slice(0, PLOTTED_PROFILES).map(({ name }) => name);
  const lines = [
    ...others.map((name, at) => series(name, `series-${at}`, () => name)),
    series("the baseline of each iteration", "series-baseline", (number) => data.history.baselines[number]),
  ].filter(({ points }) => points.length);
  if (!lines.length || numbers.length < 2) return null;
  const legend = html("ul", { class: "legend" }, lines.map((line) => html("li", { class: line.class }, html("span", {}, breakable(line.label)))));
  const description = `${NDCG} over the iterations; the table below has the figures`;
  return html("div", { class: "charts timeline" }, lineChart({ caption: `${NDCG} by iteration`, description, xs: numbers, lines, yText: fixed }), legend);
}

function iterationColumn(records, number) {
  const changes = data.history.changes[number];
  const status = (name) => records.get(name).iterations[number];
  return {
    title: [number, changes && small(`new ${changes.join(", ")}`)],
    tint: (name) => ({ class: `tile ${status(name)}` }),
    cell(name) {
      const { ndcg, edited_in: edits } = records.get(name);
      const word = data.history.baselines[number] === name ? "baseline" : status(name);
      return [number in ndcg && fixed(ndcg[number]), small(word, edits.includes(Number(number)) && ", edited")];
    },
  };
}

export function iterations() {
  if (!data.history) return null;
  const records = new Map(Object.entries(data.history.profiles));
  const numbers = Object.keys(records.get(baseline.name).iterations);
  const names = [...new Set([baseline.name, ...rivals.map(({ name }) => name), ...data.history.current.skipped, ...records.keys()])];
  const [rows, more] = shortened("history", names, HISTORY_ROWS, "profiles");
  const [recent, pages] = paged("iterations", numbers.toReversed(), HISTORY_COLUMNS, "iterations, from the latest");
  const columns = [
    { title: "profile", cell: (name) => (profileNamed(name) ? profileLink(profileNamed(name)) : breakable(name)) },
    ...recent.toReversed().map((number) => iterationColumn(records, number)),
    { title: "streak", cell: (name) => records.get(name).streak },
  ];
  return section("over-time", "Over the iterations",
    hasLabels(overall) && quiet(`Figures are ${NDCG}. Across new queries, a new corpus or a new top-k they may not be comparable.`),
    qualityChart(records, numbers),
    table("map", "Profiles by iteration", columns, rows),
    pages,
    more);
}
