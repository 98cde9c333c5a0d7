// A small plot of values over the last minutes. Its scale is logarithmic, so one stall or backlog flattens nothing.

import { h } from "./dom.js";
import { t } from "./language.js";
import { clock } from "./time.js";

/** @import { Content } from "./dom.js" */

/**
 * @typedef {object} Line
 * @property {string} name
 * @property {[at: number, value: number][]} points In order of time.
 */

/**
 * @typedef {object} Plot
 * @property {string} title
 * @property {Line[]} lines The first is the strong one.
 * @property {number} from
 * @property {number} to
 * @property {number} least A smaller value is drawn as this one.
 * @property {(value: number) => string} format
 */

/** A longer silence breaks the line, since nothing was measured in it. */
const LONGEST_JOIN_MS = 4000;

/**
 * The values at the bottom, the middle and the top of the plot.
 * @type {(values: number[], least: number) => [number, number, number]}
 */
function scale(values, least) {
  const bottom = 10 ** Math.floor(Math.log10(Math.max(least, values.length ? Math.min(...values) : 1)));
  const top = 10 ** Math.ceil(Math.log10(Math.max(100 * bottom, ...values)));
  return [bottom, Number(Math.sqrt(bottom * top).toPrecision(1)), top];
}

/** @type {(plot: Plot) => Content} */
export function plot({ title, lines, from, to, least, format }) {
  const shown = lines.map(({ name, points }) => ({ name, points: points.filter(([at]) => at >= from) }));
  const values = shown.flatMap(({ points }) => points.map(([, value]) => value));
  const [bottom, middle, top] = scale(values, least);
  /** @type {(value: number) => number} */
  const height = (value) => Math.log(Math.max(value, bottom) / bottom) / Math.log(top / bottom);

  const paths = shown.map(({ points }, place) => {
    const steps = points.map(([at, value], index) => {
      const spot = `${((100 * (at - from)) / (to - from)).toFixed(2)} ${(100 - 100 * height(value)).toFixed(1)}`;
      return at - (points[index - 1]?.[0] ?? -Infinity) > LONGEST_JOIN_MS ? `M${spot}h0` : `L${spot}`;
    });
    return h("path", { class: place ? "faint" : "strong", d: steps.join("") });
  });
  const legend = shown.map(({ name, points }, place) => {
    const last = points.at(-1);
    return h("span", { class: place ? "faint" : "strong" }, `${name} `, h("b", null, last ? format(last[1]) : "–"));
  });
  const frame = { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title };
  return h(
    "figure.card.plot",
    null,
    h("figcaption", null, h("h2", null, title), legend),
    h(
      "div.values",
      null,
      [top, middle, bottom].map((value) => h("span", null, value === least && "≤ ", format(value))),
    ),
    h("svg", frame, h("path.rule", { d: "M0 0H100M0 50H100M0 100H100" }), paths.reverse()),
    values.length === 0 && h("p.quiet", null, t("plot.empty")),
    h("div.times", null, h("span", null, clock(from)), h("span", null, clock(to))),
  );
}
