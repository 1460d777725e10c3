// The overview's charts: quality against cost, at each k, against a grid's settings, and over time.
import {
  ascending, breakable, fixed, html, joined, milliseconds, percent, quiet, section, signed, svg, whole,
} from "./elements.js";
import {
  baseline, cellOf, data, hasEstimates, hasLabels, measureIn, measureOf, overall, profiles, rivals, settingOf, topK,
} from "./data.js";
import { choose, profileLink, profileState, table } from "./controls.js";
import { toneOf } from "./profile.js";

const CHART = { width: 360, height: 220, left: 48, right: 16, top: 12, bottom: 26 };
const MOST_X_LABELS = 10;
const LABEL_CHARACTERS = 48; // to share among the labels of the x axis
const PLOTTED_RIVALS = 4;
const [PLOTTED_FROM, LOGARITHMIC_FROM] = [1.05, 20]; // the highest cost over the lowest

// Drawing

/** About five round values that span these, no closer than `finest`. */
function ticksOver(values, finest) {
  const [least, most] = values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
  const rough = Math.max((most - least) / 4, finest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const last = Math.ceil(most / step - 1e-9);
  const first = Math.min(Math.floor(least / step + 1e-9), last ? last - 1 : 0);
  return Array.from({ length: Math.max(last - first, 1) + 1 }, (_, at) => (first + at) * step);
}

/** An x axis has `labels`, as pairs of a value and its text, and gives a value's `share` of its width. */
function listAxis(xs) {
  const every = Math.ceil(xs.length / MOST_X_LABELS);
  const room = Math.floor(LABEL_CHARACTERS / Math.ceil(xs.length / every));
  const labels = xs.filter((_, at) => at % every === 0).map((x) => [x, x.length > room ? `…${x.slice(1 - room)}` : x]);
  return { labels, share: (x) => (xs.indexOf(x) + 0.5) / xs.length };
}

function costAxis(costs) {
  const [least, most] = [Math.min(...costs), Math.max(...costs)];
  const isLogarithmic = least > 0 && most > LOGARITHMIC_FROM * least;
  const scaled = isLogarithmic ? Math.log10 : (cost) => cost;
  const ticks = ticksOver(isLogarithmic ? costs.map(scaled) : [0, most], 1);
  const labels = ticks.map((tick) => (isLogarithmic ? 10 ** tick : tick)).map((cost) => [cost, cost.toLocaleString("en")]);
  return { labels, share: (cost) => (scaled(cost) - ticks[0]) / (ticks.at(-1) - ticks[0]) };
}

/**
 * Each line has a `class` and `points`, which are joined unless it `isLoose`. A point has `x`, `y`, a
 * `title`, and perhaps a `label`, an `interval`, a `class` and an `onclick`. `level` is the height of a dashed line.
 */
function chart({ caption, description, axis, lines, level, yText, finest = 0.005 }) {
  const { width, height, left, right, top, bottom } = CHART;
  const ticks = ticksOver([...lines.flatMap(({ points }) => points.flatMap(({ y, interval }) => interval ?? y)), ...(level === undefined ? [] : [level])], finest);
  const toX = (x) => left + axis.share(x) * (width - left - right);
  const toY = (y) => height - bottom - ((y - ticks[0]) * (height - top - bottom)) / (ticks.at(-1) - ticks[0]);
  const across = (y, kind) => svg("line", { class: kind, x1: left, x2: width - right, y1: toY(y), y2: toY(y) });
  const dot = ({ x, y, title, label, interval, ...rest }) => [
    interval && svg("line", { class: "whisker", x1: toX(x), x2: toX(x), y1: toY(interval[0]), y2: toY(interval[1]) }),
    svg("circle", { cx: toX(x), cy: toY(y), r: 3.5, ...rest }, svg("title", {}, title)),
    label && svg("text", { class: "label", x: Math.min(toX(x), width - 3.5 * label.length), y: toY(y) - 9, "text-anchor": "middle" }, label),
  ];
  const drawn = ({ points, class: kind, isLoose }) => svg("g", { class: kind },
    !isLoose && svg("polyline", { points: points.map(({ x, y }) => `${toX(x)},${toY(y)}`).join(" ") }), points.map(dot));
  return html("figure", {},
    svg("svg", { viewBox: `0 -8 ${width} ${height + 8}`, role: "img", "aria-label": description },
      ticks.map((y) => [across(y, "rule"), svg("text", { x: left - 6, y: toY(y) + 4, "text-anchor": "end" }, yText(y))]),
      axis.labels.map(([x, text]) => svg("text", { x: toX(x), y: height - 8, "text-anchor": "middle" }, text)),
      level !== undefined && across(level, "reference"),
      lines.map(drawn)),
    html("figcaption", {}, caption));
}

const legend = (lines) =>
  html("ul", { class: "legend" }, lines.map((line) => html("li", { class: line.class }, html("span", {}, breakable(line.name)))));

/** A ring, so that a profile's dot in the same place still shows. */
const baselineMark = (point) => ({ class: "series-baseline ring", isLoose: true, points: [{ ...point, r: 6, label: "baseline" }] });

/** What stands for quality in a scope: the score if every profile with labels has one, else the change. */
function qualityIn(scope) {
  const known = (profile) => {
    const { versus } = cellOf(profile, scope);
    const isComparable = !cellOf(profile, scope).shifts || measureOf(profile, scope) === measureIn(scope);
    return profile === baseline || (versus !== null && !versus.too_small_to_tell && isComparable);
  };
  const hasScores = profiles.filter(known).every((profile) => cellOf(profile, scope).score !== null);
  const figure = (profile) => (hasScores ? cellOf(profile, scope).score : cellOf(profile, scope).versus?.delta ?? 0);
  return {
    name: hasScores ? measureIn(scope) : `change in ${measureIn(scope)}`,
    of: (profile) => (known(profile) ? figure(profile) : null),
    text: hasScores ? fixed : signed,
  };
}

const opening = (profile, scope) => ({ target }) => choose(profileState(profile, scope), target);

// Quality against cost

/** The points that no other equals or beats on both, from the cheapest. */
function paretoFront(points) {
  const isBeaten = (own) => points.some(({ x, y }) => x <= own.x && y >= own.y && (x < own.x || y > own.y));
  return points.filter((point) => !isBeaten(point)).sort((a, b) => a.x - b.x);
}

function costChart(cost, quality, scope) {
  const plotted = profiles.filter((profile) => (cost.of(profile) ?? null) !== null && quality.of(profile) !== null);
  if (plotted.length < 2 || Math.max(...plotted.map(cost.of)) <= PLOTTED_FROM * Math.min(...plotted.map(cost.of))) return null;
  const pointOf = (profile) => ({
    x: cost.of(profile),
    y: quality.of(profile),
    title: `${profile.name}: ${quality.text(quality.of(profile))} at ${cost.text(cost.of(profile))}`,
    class: profile === baseline ? "series-baseline" : toneOf(profile, scope),
    onclick: opening(profile, scope),
  });
  const owners = new Map(plotted.map((profile) => [pointOf(profile), profile]));
  const front = paretoFront([...owners.keys()]);
  const withInterval = (point) => {
    const { versus } = cellOf(owners.get(point), scope);
    return { ...point, interval: owners.get(point) === baseline ? null : versus.interval.map((end) => point.y + end - versus.delta) };
  };
  const lines = [
    { class: "faint", isLoose: true, points: [...owners.keys()].filter((point) => !front.includes(point)) },
    { class: "front", points: front.map(withInterval) },
    ...(plotted.includes(baseline) ? [baselineMark(pointOf(baseline))] : []),
  ];
  const caption = `${quality.name} against ${cost.name}`;
  const member = (point) => html("li", {},
    profileLink(owners.get(point), scope), owners.get(point) === baseline && " (baseline)",
    html("span", { class: "quiet" }, ` ${quality.text(point.y)} at\u00a0${cost.text(point.x)}`));
  return html("div", { id: `against-${cost.key}` },
    chart({ caption, description: `${caption}; the list below has the front`, axis: costAxis(plotted.map(cost.of)), lines, level: quality.of(baseline), yText: quality.text }),
    html("ol", { class: "members", "aria-label": `The front for ${cost.name}` }, front.map(member)));
}

export function costCharts(scope) {
  const costs = [
    { key: "tokens", name: "tokens", of: (profile) => cellOf(profile, scope).tokens, text: (tokens) => `${whole(tokens)}\u00a0tokens` },
    { key: "latency", name: "p95 latency in ms", of: ({ timing }) => timing?.p95_ms, text: milliseconds },
  ];
  const charts = hasLabels(scope) ? costs.map((cost) => costChart(cost, qualityIn(scope), scope)).filter(Boolean) : [];
  return charts.length > 0 && section("cost", "Quality against cost",
    quiet("The line joins the Pareto front, listed below it: the profiles that no other beats on both. ",
      "Their bars are 95% intervals: where one crosses the baseline's dashed line, the difference may be chance."),
    html("div", { class: "charts" }, charts));
}

// Quality at each k

const seriesOf = (ordered) => [
  ...ordered.filter((profile) => profile !== baseline).slice(0, PLOTTED_RIVALS).map((profile, at) => ({ profile, name: profile.name, class: `series-${at}` })),
  { profile: baseline, name: `${baseline.name} (baseline)`, class: "series-baseline" },
];

/** A sample of judged hits tells the change at top-k, but not any profile's own figures. */
export function depthCharts(ordered) {
  if (hasEstimates(overall)) return null;
  const ksOf = (key) => Array.from({ length: topK }, (_, at) => String(at + 1)).filter((k) => `${key}@${k}` in baseline.atEachK);
  const curves = [
    ...(ksOf("evidence_recall").length
      ? [{ key: "evidence_recall", name: "evidence recall", text: fixed }, { key: "evidence_precision", name: "evidence precision", text: fixed }]
      : [{ key: "recall", name: "recall", text: fixed }, { key: "ndcg", name: "nDCG", text: fixed }]),
    { key: "tokens", name: "tokens", text: whole, finest: 1 },
  ].filter(({ key }) => ksOf(key).length > 1);
  if (!curves.some(({ key }) => key !== "tokens")) return null;
  const series = seriesOf(ordered.filter(({ atEachK }) => `${curves[0].key}@1` in atEachK));
  const valueOf = ({ profile }, key, k) => profile.atEachK[`${key}@${k}`];
  const curveChart = ({ key, name, text, finest }) => {
    const pointsOf = (own) => ksOf(key).map((x) => ({ x, y: valueOf(own, key, x) })).filter(({ y }) => y !== undefined)
      .map((point) => ({ ...point, r: 2.5, title: `${own.name}: ${text(point.y)} at k = ${point.x}` }));
    const lines = series.map((own) => ({ class: own.class, points: pointsOf(own) }));
    return chart({ caption: `${name} by k`, description: `${name} by k; the table below has the figures`, axis: listAxis(ksOf(key)), lines, yText: text, finest });
  };
  const column = (own) => ({
    title: breakable(own.name),
    class: "number",
    cell: (k) => joined(curves.map(({ key, text }) => valueOf(own, key, k) !== undefined && text(valueOf(own, key, k))), " · "),
  });
  return section("each-k", "At each k",
    quiet("On all labelled questions, for the ranking's first profiles. Past the k at which recall flattens, more hits add only tokens."),
    html("div", { class: "charts" }, curves.map(curveChart)),
    legend(series),
    html("details", {}, html("summary", {}, `The figures: ${curves.map(({ name }) => name).join(" · ")}`),
      table("depths", "Figures at each k", [{ title: "k", cell: (k) => k }, ...series.map(column)], ksOf(curves[0].key))));
}

// A grid's settings

function variedKeys(points) {
  const keys = new Set(points.flatMap((point) => point.settings.map(([key]) => key)));
  keys.delete("file");
  return [...keys].filter((key) => points.some((point) => settingOf(point, key) !== settingOf(points[0], key)));
}

function settingChart(points, key, keys, scope, quality) {
  const dotOf = (profile) => ({
    x: settingOf(profile, key) ?? "–",
    y: quality.of(profile),
    title: `${profile.name}: ${quality.text(quality.of(profile))}`,
    onclick: opening(profile, scope),
  });
  const dots = points.map(dotOf);
  const others = (_, at) => JSON.stringify(keys.filter((other) => other !== key).map((other) => settingOf(points[at], other)));
  const inOrder = (line) => line.toSorted((a, b) => ascending(a.x, b.x));
  const ridge = inOrder([...Map.groupBy(dots, ({ x }) => x).values()].map((column) => column.reduce((a, b) => (b.y > a.y ? b : a))));
  const own = dotOf(baseline);
  own.x = dots.find(({ x }) => ascending(x, own.x) === 0)?.x ?? own.x; // 1 and 1.0 are one value
  const marks = settingOf(baseline, key) === undefined ? [] : [own];
  const lines = [...Map.groupBy(dots, others).values()].map((line) => ({ class: "faint", points: inOrder(line) }));
  return chart({
    caption: key,
    description: `The highest ${quality.name} by ${key}: ${ridge.map(({ x, y }) => `${quality.text(y)} at ${x}`).join(", ")}`,
    axis: listAxis([...new Set([...dots, ...marks].map(({ x }) => x))].sort(ascending)),
    lines: [...lines, { class: "series-0", points: ridge }, ...marks.map(baselineMark)],
    level: own.y,
    yText: quality.text,
  });
}

export function gridCharts(scope) {
  const isJudged = hasLabels(scope) && rivals.some((profile) => qualityIn(scope).of(profile) !== null);
  const quality = isJudged
    ? qualityIn(scope)
    : { name: "share of questions with the same first three hits", of: (profile) => (profile === baseline ? 1 : cellOf(profile, scope).drift?.stable_top3 ?? null), text: percent };
  const grids = Map.groupBy(profiles.filter((profile) => profile.grid && quality.of(profile) !== null), ({ grid }) => grid);
  return [...grids].map(([name, points], at) => {
    const keys = variedKeys(points);
    return keys.length > 0 && section(`grid-${at}`, `The grid ${name}`,
      isJudged && points.every((point) => quality.of(point) <= quality.of(baseline)) && html("p", {}, "No point scores above the baseline."),
      quiet(`Each dot is a point's ${quality.name} (${scope.name}), and the dashed line is the baseline's. `,
        keys.length > 1 && "Thin lines join points that differ in this setting alone; the bold one joins the highest at each value."),
      html("div", { class: "charts" }, keys.map((key) => settingChart(points, key, keys, scope, quality))));
  });
}

// Over time

/** `records` are the history's, by profile, and `numbers` its iterations. */
export function historyChart(records, numbers) {
  const lines = seriesOf(rivals).map((series) => {
    const isBaseline = series.profile === baseline;
    const nameAt = (number) => (isBaseline ? data.history.baselines[number] : series.name);
    const points = numbers.map((x) => ({ x, y: records.get(nameAt(x))?.ndcg[x] })).filter(({ y }) => y !== undefined)
      .map((point) => ({ ...point, title: `${nameAt(point.x)} in iteration ${point.x}: ${fixed(point.y)}` }));
    return { ...series, points, name: isBaseline ? "the baseline of each iteration" : series.name };
  }).filter(({ points }) => points.length);
  if (!lines.length || numbers.length < 2) return null;
  const caption = `${measureOf(baseline, overall)} by iteration`;
  return [
    html("div", { class: "charts" }, chart({ caption, description: `${caption}; the table below has the figures`, axis: listAxis(numbers), lines, yText: fixed })),
    legend(lines),
  ];
}
