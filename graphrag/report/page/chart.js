// A small line chart, whose x axis is a list of values in order.
import { html, svg } from "./dom.js";

const CHART = { width: 360, height: 210, left: 48, right: 14, top: 10, bottom: 26 };
const MOST_X_LABELS = 8;
const LABEL_CHARACTERS = 48; // to share among the labels of the x axis

/** About five round values that span these. */
function ticksOver(values) {
  const [least, most] = values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
  const rough = Math.max(most - least, 0.02) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const last = Math.ceil(most / step - 1e-9);
  const first = Math.min(Math.floor(least / step + 1e-9), last ? last - 1 : 0);
  return Array.from({ length: Math.max(last - first, 1) + 1 }, (_, at) => (first + at) * step);
}

function xLabels(xs, toX) {
  const every = Math.ceil(xs.length / MOST_X_LABELS);
  const room = Math.floor(LABEL_CHARACTERS / Math.ceil(xs.length / every));
  return xs.map((x, at) => at % every === 0 &&
    svg("text", { x: toX(x), y: CHART.height - 8, "text-anchor": "middle" },
      x.length > room ? `…${x.slice(1 - room)}` : x, svg("title", {}, x)));
}

/**
 * Each line has a `class` and `points`. A point has `x`, `y`, a `title`, and perhaps a `class` and an
 * `onclick`. `level` is the height of a dashed line across.
 */
export function lineChart({ caption, description, xs, lines, level, yText }) {
  const { width, height, left, right, top, bottom } = CHART;
  const ticks = ticksOver([...lines.flatMap(({ points }) => points.map(({ y }) => y)), ...(level === undefined ? [] : [level])]);
  const toX = (x) => left + ((xs.indexOf(x) + 0.5) * (width - left - right)) / xs.length;
  const toY = (y) => height - bottom - ((y - ticks[0]) * (height - top - bottom)) / (ticks.at(-1) - ticks[0]);
  const across = (y, kind) => svg("line", { class: kind, x1: left, x2: width - right, y1: toY(y), y2: toY(y) });
  const dot = ({ x, y, title, ...rest }) => svg("circle", { cx: toX(x), cy: toY(y), r: 3.5, ...rest }, svg("title", {}, title));
  const drawn = ({ points, class: kind }) => svg("g", { class: kind },
    svg("polyline", { points: points.map(({ x, y }) => `${toX(x)},${toY(y)}`).join(" ") }), points.map(dot));
  return html("figure", {},
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
      ticks.map((y) => [across(y, "rule"), svg("text", { x: left - 6, y: toY(y) + 4, "text-anchor": "end" }, yText(y))]),
      xLabels(xs, toX),
      level !== undefined && across(level, "reference"),
      lines.map(drawn)),
    html("figcaption", {}, caption));
}
