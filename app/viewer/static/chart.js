// A spectrum over the class means.

import { element } from "./dom.js";
import * as format from "./format.js";

const SVG = "http://www.w3.org/2000/svg";
const GAP = 8; // times the usual spacing: where a recipe has cut a range out

/** `curve` has an axis and values, and may have `means` on `means_axis`. */
export function chart(title, curve, { classes = [], colours = [], label }) {
  const means = curve.means ?? [];
  const xs = curve.means_axis ?? curve.axis;
  const ends = span(curve.axis);
  const [left, right] = ["cm-1", "ppm"].includes(curve.unit) ? ends.toReversed() : ends;
  const [low, high] = span([curve.values, ...means].flat().filter((y) => y !== null), 0.04);
  const across = (x) => (100 * (x - left)) / (right - left);
  const down = (y) => (100 * (high - y)) / (high - low);

  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 100 100");
  svg.setAttribute("preserveAspectRatio", "none");
  const line = (axis, values, name, style) => {
    const path = document.createElementNS(SVG, "path");
    const widest = (GAP * (axis.at(-1) - axis[0])) / axis.length;
    const joined = (at) => at && values[at - 1] !== null && axis[at] - axis[at - 1] < widest;
    const steps = values.map((y, at) => (y === null ? "" : `${joined(at) ? "L" : "M"}${across(axis[at]).toFixed(2)} ${down(y).toFixed(2)}`));
    path.setAttribute("d", steps.join(""));
    Object.assign(path.style, style);
    path.append(Object.assign(document.createElementNS(SVG, "title"), { textContent: name }));
    svg.append(path);
  };
  const own = classes.indexOf(label);
  means.forEach((mean, at) => at === own || line(xs, mean, classes[at], { stroke: colours[at], opacity: 0.6 }));
  if (means[own]) line(xs, means[own], label, { stroke: colours[own], strokeWidth: 4 });
  line(curve.axis, curve.values, "This spectrum", { stroke: "#17222e", strokeWidth: 1.3 });

  const tick = (className, side, place) => (value) => {
    const node = element("span", { className }, String(value));
    node.style[side] = `${place(value)}%`;
    return node;
  };
  const labels = [...ticks(...ends, 6).map(tick("x", "left", across)), ...ticks(low, high, 5).map(tick("y", "top", down))];
  const about = [format.unit(curve.unit), means.length && "class means"].filter(Boolean);
  const caption = element("figcaption", {}, element("strong", {}, title), ...about.map((text) => ` · ${text}`));
  return element("figure", {}, caption, element("div", { className: "plot" }, svg, ...labels));
}

function span(values, margin = 0) {
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((one, other) => pick(one, other), values[0] ?? 0));
  const room = high > low ? margin * (high - low) : 1;
  return [low - room, high + room];
}

function ticks(low, high, most) {
  const decade = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = decade * [1, 2, 5, 10, 20].find((digit) => (high - low) / (digit * decade) <= most);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => Number(((first + at) * step).toPrecision(8)));
}
