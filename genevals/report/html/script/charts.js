// Small SVG charts: a curve in the unit square, and the distribution of a score.

import { h, svg } from "./dom.js";
import { brief, whole } from "./format.js";

const SIDE = 200;

/** `points` are [x, y]; `chance` has the two ends of the line that guessing gives. `mark(x, y)` moves the dot. */
export function curveChart(title, remark, axes, points, chance) {
  const place = ([x, y]) => `${(x * SIDE).toFixed(1)},${((1 - y) * SIDE).toFixed(1)}`;
  const dot = svg("circle.dot", { r: 4.5, visibility: "hidden" });
  const ticks = [0, 0.5, 1].map((tick) => [
    svg("path.grid", { d: `M${place([tick, 0])}L${place([tick, 1])}M${place([0, tick])}L${place([1, tick])}` }),
    svg("text", { x: tick * SIDE, y: SIDE + 15, "text-anchor": "middle" }, tick),
    svg("text", { x: -7, y: (1 - tick) * SIDE + 4, "text-anchor": "end" }, tick),
  ]);
  const chart = svg(
    "svg.curve",
    { viewBox: `-44 -10 ${SIDE + 56} ${SIDE + 46}`, role: "img", "aria-label": title },
    ticks,
    svg("polyline.chance", { points: chance.map((y, x) => place([x, y])).join(" ") }),
    svg("polyline.line", { points: points.map(place).join(" ") }),
    dot,
    svg("text", { x: SIDE / 2, y: SIDE + 31, "text-anchor": "middle" }, axes[0]),
    svg("text", { transform: `translate(-32 ${SIDE / 2}) rotate(-90)`, "text-anchor": "middle" }, axes[1]),
  );
  function mark(x, y) {
    dot.setAttribute("visibility", x == null || y == null ? "hidden" : "visible");
    dot.setAttribute("cx", (x ?? 0) * SIDE);
    dot.setAttribute("cy", (1 - (y ?? 0)) * SIDE);
  }
  return { mark, element: h("figure.card.padded", h("figcaption", h("b", title), h("p.muted", remark)), chart) };
}

/** A range with round ends that holds the `scores`, a step for a slider, and a number of bins. */
export function scoreAxis(scores) {
  let [least, most] = [Math.min, Math.max].map((pick) => scores.reduce((a, b) => pick(a, b)));
  if (most - least <= 40 && scores.every(Number.isInteger)) {
    return { least: least - 1, most: most + 1, step: 1, bins: most - least + 2, discrete: true };
  }
  const unit = 10 ** Math.floor(Math.log10(most - least || Math.abs(most) || 1) - 0.3);
  [least, most] = [Math.floor(least / unit) * unit, Math.ceil(most / unit) * unit];
  if (least === most) most += unit;
  const exact = (value) => Number(value.toPrecision(12));
  const step = exact(unit / (most - least > 5 * unit ? 10 : 100));
  return { least: exact(least), most: exact(most), step, bins: 40, discrete: false };
}

/** One strip of bars. Heights follow the square root of the count, so that a few stray cases still show. */
export function histogram(scores, axis, tone) {
  const counts = new Array(axis.bins).fill(0);
  const width = (axis.most - axis.least) / axis.bins;
  for (const score of scores) counts[Math.min(axis.bins - 1, Math.floor((score - axis.least) / width + 1e-9))]++;
  const highest = Math.max(...counts);
  const bars = counts.map((count, bin) => {
    const from = axis.least + bin * width;
    const where = axis.discrete ? from : `${brief(from)} to ${brief(from + width)}`;
    const [offset, size] = axis.discrete ? [-0.3, 0.6] : [0.06, 0.88];
    const height = Math.max(2, 100 * Math.sqrt(count / highest));
    return count
      ? svg(
          "rect",
          { x: bin + offset, width: size, y: 100 - height, height },
          svg("title", `${where}: ${whole(count)}`),
        )
      : null;
  });
  const attributes = {
    viewBox: `0 0 ${axis.bins} 100`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": "Distribution of the scores",
  };
  return svg(`svg.histogram.${tone}`, attributes, bars);
}

export function axisLabels({ least, most, discrete, bins }) {
  const count = discrete && bins <= 12 ? bins : 4;
  const label = (at) =>
    h("span", { style: { left: `${(100 * at) / count}%` } }, brief(least + ((most - least) * at) / count));
  return h(
    "div.ticks",
    { "aria-hidden": "true" },
    Array.from({ length: count + 1 }, (_, at) => label(at)),
  );
}
