// The header and the side panels. Each function shows a part of the run's state.

import { byId, element, fill, swatch } from "./dom.js";
import * as format from "./format.js";

const PHASES = {
  live: "Live",
  paused: "Paused",
  asking: "Needs a hand",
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
  inferred: "Not measured: taken from the points around it, and drawn darker in the class layer",
};

export function showPhase(phase, notice, detail = "") {
  const live = phase === "live" ? notice : null;
  const word = (live?.question && "asking") || (live?.paused && "paused") || phase;
  Object.assign(byId("phase"), { className: word, title: detail });
  fill(byId("phase"), PHASES[word]);
  fill(byId("rate"), live ? format.rate(live.rate) : "–");
  fill(byId("backlog"), live ? format.count(live.backlog) : "–");
  fill(byId("latency"), notice?.latency == null ? "–" : format.duration(notice.latency));
}

export function showHeader(state) {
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
  const left = state.phase === "live" && state.notice.reclassifying;
  fill(byId("reclassifying"), left ? `Reclassifying: ${format.plural(left, "tile")} to go` : "");
  const known = arrived(state, view) + view.inferred;
  byId("progress").value = known / (rows * cols || 1);
  const inferred = view.inferred ? `, and ${format.percent(view.inferred, rows * cols)} inferred` : "";
  fill(byId("progress-text"), format.percent(arrived(state, view), rows * cols) + inferred);
}

export function showLegend(state, view, layer) {
  const size = view.picture?.pixel_um;
  const whole = view.picture?.rows * view.picture?.cols * size ** 2;
  const rows = (items, counts, colourOf) =>
    items.flatMap((item, index) => {
      const count = counts[index];
      if (items === state.classes && index >= state.classes_in_use && !count) return [];
      const pixels = size ? `${format.count(count)} pixels` : "";
      return element(
        "tr",
        { className: count ? "" : "none" },
        element("td", {}, swatch(colourOf(item))),
        element("td", { title: (items !== state.classes && MEANINGS[item.name]) || item.name }, item.name),
        element("td", { title: pixels }, size ? format.area(count * size ** 2, whole) : format.count(count)),
        element("td", {}, format.percent(count, format.sum(counts))),
      );
    });
  const stripes = (shade) => {
    const shades = state.classes.slice(0, 3).map((each) => each[shade]);
    const stops = shades.map((colour, at) => `${colour} 0 ${(100 * (at + 1)) / shades.length}%`);
    return `linear-gradient(90deg, ${stops})`;
  };
  const statusColour = ({ name, colour }) => {
    const shade = { ok: "colour", uncertain: "muted", inferred: layer === "class" && "shaded" }[name];
    if (!shade || !["class", "confidence", "probability"].includes(layer)) return colour;
    return layer === "class" ? stripes(shade) : "linear-gradient(90deg, #440154, #21918c, #fde725)";
  };
  fill(byId("classes"), ...rows(state.classes, view.classes, (item) => item.colour));
  const statuses = view.inferred ? [...state.statuses, state.inferred] : state.statuses;
  fill(byId("statuses"), ...rows(statuses, [...view.statuses, view.inferred], statusColour));
  for (const id of ["classes", "statuses"]) byId(id).parentNode.hidden = !state.model;
  byId("no-model").hidden = Boolean(state.model);
}

export function showEvents({ events }) {
  const items = events.toReversed().map(({ time, level, message, source }) =>
    element("li", { className: level, title: source ?? "" }, element("time", {}, format.clock(time)), message),
  );
  fill(byId("events"), ...(items.length ? items : [element("li", { className: "quiet" }, "None so far.")]));
}

export function colourOf(state, { label, status }) {
  if (!label) return [...state.statuses, state.inferred].find(({ name }) => name === status)?.colour;
  return state.classes.find(({ name }) => name === label)?.[{ uncertain: "muted", inferred: "shaded" }[status] ?? "colour"];
}

export function arrived(state, view) {
  return view.recorded + format.sum(view.statuses.filter((_, index) => state.statuses[index].name !== "missing"));
}
