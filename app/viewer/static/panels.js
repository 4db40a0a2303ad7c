// The header and the side panels. Each function shows a part of the run's state.

import { byId, element, fill, swatch } from "./dom.js";
import * as format from "./format.js";

const PHASES = {
  live: "Live",
  finished: "Finished",
  saved: "Saved run",
  silent: "Run not responding",
  lost: "Disconnected",
};
const MEANINGS = {
  ok: "Classified with confidence",
  uncertain: "Classified with a low probability, and drawn muted in the class layer",
  novel: "Unlike the training data",
  empty: "No sample here",
  failed: "Failed a quality test, or could not be read",
  missing: "Expected, but never arrived",
};

export function showPhase(phase, notice, detail = "") {
  Object.assign(byId("phase"), { className: phase, title: detail });
  fill(byId("phase"), PHASES[phase]);
  const live = phase === "live" ? notice : null;
  fill(byId("rate"), live ? format.rate(live.rate) : "–");
  fill(byId("backlog"), live ? format.count(live.backlog) : "–");
  fill(byId("latency"), notice?.latency == null ? "–" : format.duration(notice.latency));
}

export function showHeader(state) {
  document.title = `${state.name} · Spectide`;
  fill(byId("run"), state.name);
  const total = format.sum([...state.pictures, state.table].map((view) => arrived(state, view)));
  fill(byId("spectra"), format.count(total));
  showPhase(state.phase, state.notice);
}

export function showProgress(state, view) {
  const { picture } = view;
  byId("progress-panel").hidden = !picture;
  if (!picture) return fill(byId("extent"));
  const { rows, cols, pixel_um: size } = picture;
  const real = size ? ` · ${format.length(cols * size)} × ${format.length(rows * size)}` : "";
  fill(byId("extent"), `${format.count(cols)} × ${format.count(rows)} pixels${real}`);
  byId("progress").value = arrived(state, view) / (rows * cols || 1);
  fill(byId("progress-text"), format.percent(arrived(state, view), rows * cols));
}

export function showLegend(state, view, layer, of) {
  const size = view.picture?.pixel_um;
  const whole = view.picture?.rows * view.picture?.cols * size ** 2;
  const rows = (items, counts, colourOf) =>
    items.map((item, index) => {
      const count = counts[index];
      const spectra = `${format.count(count)} spectra`;
      return element(
        "tr",
        { className: count ? "" : "none" },
        element("td", {}, swatch(colourOf(item))),
        element("td", { title: (items === state.statuses && MEANINGS[item.name]) || item.name }, item.name),
        element("td", { title: spectra }, size ? format.area(count * size ** 2, whole) : format.count(count)),
        element("td", {}, format.percent(count, format.sum(counts))),
      );
    });
  const stripes = (shade) => {
    const shades = state.classes.slice(0, 3).map((each) => each[shade]);
    const stops = shades.map((colour, at) => `${colour} 0 ${(100 * (at + 1)) / shades.length}%`);
    return `linear-gradient(90deg, ${stops})`;
  };
  const statusColour = ({ name, colour }) => {
    const shade = { ok: "colour", uncertain: "muted" }[name];
    if (!shade || layer === "status") return colour;
    return layer === "class" ? stripes(shade) : "linear-gradient(90deg, #440154, #21918c, #fde725)";
  };
  fill(byId("classes"), ...rows(state.classes, view.classes, (item) => item.colour));
  fill(byId("statuses"), ...rows(state.statuses, view.statuses, statusColour));

  const title = { confidence: "Confidence in the label", probability: `Probability of ${of}` }[layer];
  byId("ramp-panel").hidden = !title;
  if (title) byId("ramp").src ||= "ramp";
  fill(byId("ramp-title"), title ?? "");
}

export function showPixel(state, place, pixel) {
  const note = (text) => element("p", { className: "quiet" }, text);
  byId("pixel-panel").hidden = !place;
  if (!place) return;
  fill(byId("pixel-place"), `row ${place.row}, col ${place.col}`);
  if (!pixel?.status) return fill(byId("pixel"), note("Not measured."));
  const verdict = element(
    "p",
    { className: "verdict" },
    swatch(colourOf(state, pixel)),
    pixel.label || pixel.status,
    element("span", { className: "quiet" }, pixel.label ? pixel.status : "no label"),
  );
  const shares = (pixel.probabilities ?? []).toSorted((one, other) => other[1] - one[1]).map(([name, value]) => {
    const bar = element("progress", { value });
    bar.style.setProperty("--fill", colourOf(state, { label: name }));
    return element("p", { className: "share" }, element("span", { title: name }, name), bar, element("span", {}, format.percent(value)));
  });
  const reason = pixel.reason ? [element("p", {}, pixel.reason)] : [];
  fill(byId("pixel"), verdict, ...reason, ...shares, ...[pixel.source, ...pixel.notes].map(note));
}

export function showEvents({ events }) {
  const items = events.toReversed().map(({ time, level, message, source }) =>
    element("li", { className: level, title: source ?? "" }, element("time", {}, format.clock(time)), message),
  );
  fill(byId("events"), ...(items.length ? items : [element("li", { className: "quiet" }, "None so far.")]));
}

export function colourOf(state, { label, status }) {
  if (!label) return state.statuses.find(({ name }) => name === status)?.colour;
  return state.classes.find(({ name }) => name === label)?.[status === "uncertain" ? "muted" : "colour"];
}

function arrived(state, view) {
  return format.sum(view.statuses.filter((_, index) => state.statuses[index].name !== "missing"));
}
