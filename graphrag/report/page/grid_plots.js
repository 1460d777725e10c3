// Each grid's quality against each of the settings that it varies.
import { choose } from "./address.js";
import { lineChart } from "./chart.js";
import { profileState } from "./controls.js";
import { html, quiet, section } from "./dom.js";
import { ascending, fixed, percent } from "./format.js";
import { NDCG, baseline, cellOf, hasLabels, profiles } from "./results.js";

const settingOf = (profile, key) => profile.settings.find(([name]) => name === key)?.[1] ?? "–";

function variedKeys(points) {
  const keys = new Set(points.flatMap((point) => point.settings.map(([key]) => key)));
  keys.delete("file");
  return [...keys].filter((key) => points.some((point) => settingOf(point, key) !== settingOf(points[0], key)));
}

function axisChart(points, key, keys, scope, measure) {
  const xs = [...new Set(points.map((point) => settingOf(point, key)))].sort(ascending);
  const dots = points.map((point) => ({
    x: settingOf(point, key),
    y: measure.of(point),
    title: `${point.name}: ${measure.text(measure.of(point))}`,
    onclick: ({ target }) => choose(profileState(point, scope), target),
  }));
  const others = (_, at) => JSON.stringify(keys.filter((other) => other !== key).map((other) => settingOf(points[at], other)));
  const inOrder = (line) => line.toSorted((a, b) => ascending(a.x, b.x));
  const highest = [...Map.groupBy(dots, ({ x }) => x).values()].map((column) => column.reduce((a, b) => (b.y > a.y ? b : a)));
  const lines = [...Map.groupBy(dots, others).values()].map((line) => ({ class: "faint", points: inOrder(line) }));
  const ridge = inOrder(highest);
  return lineChart({
    caption: key,
    description: `The highest ${measure.name} by ${key}: ${ridge.map(({ x, y }) => `${measure.text(y)} at ${x}`).join(", ")}`,
    xs,
    lines: [...lines, { class: "series-0", points: ridge }],
    level: measure.of(baseline) ?? undefined,
    yText: measure.text,
  });
}

export function gridPlots({ scope }) {
  const measure = hasLabels(scope)
    ? { name: NDCG, of: (profile) => cellOf(profile, scope).ndcg, text: fixed }
    : { name: "share of questions with the same first three hits", of: (profile) => cellOf(profile, scope).drift.stable_top3, text: percent };
  const grids = Map.groupBy(profiles.filter((profile) => profile.grid && measure.of(profile) !== null), ({ grid }) => grid);
  return [...grids].map(([name, points], at) => {
    const keys = variedKeys(points);
    return keys.length > 0 && section(`grid-${at}`, `The grid ${name}`,
      quiet(`Each dot is a point's ${measure.name} (${scope.name}), and the dashed line is the baseline's. `,
        keys.length > 1 && "Thin lines join points that differ in this setting alone; the bold one joins the highest at each value."),
      html("div", { class: "charts" }, keys.map((key) => axisChart(points, key, keys, scope, measure))));
  });
}
