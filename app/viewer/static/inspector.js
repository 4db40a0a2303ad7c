// The drawer with one pixel's or well's answer and spectrum.

import { chart } from "./chart.js";
import { askJson, bar, byId, element, fill, note, swatch } from "./dom.js";
import * as format from "./format.js";
import { colourOf } from "./panels.js";

let charted = "";

export function close() {
  byId("pixel-panel").hidden = true;
  charted = "";
}

/** `query` finds the spectrum, which is fetched again only if it or the result has changed. */
export function show(state, title, result, query) {
  byId("pixel-panel").hidden = false;
  fill(byId("pixel-place"), title);
  fill(byId("pixel"), ...answer(state, result));
  const wanted = JSON.stringify([result, query]);
  if (wanted === charted) return;
  charted = wanted;
  const asked = result.source ? askJson("spectrum", query) : Promise.resolve({});
  asked
    .catch((error) => ({ problem: error.message }))
    .then((found) => wanted === charted && byId("charts").replaceChildren(...charts(found)));
}

function answer(state, result) {
  const notes = [result.source, ...(result.notes ?? [])].filter(Boolean).map((text) => note(text));
  if (!result.status) return [note(result.source ? "Measured, and not classified." : "Not measured."), ...notes];
  const verdict = element(
    "p",
    { className: "verdict" },
    swatch(colourOf(state, result)),
    result.label || result.status,
    element("span", { className: "quiet" }, result.label ? result.status : "no label"),
  );
  const shares = (result.probabilities ?? []).toSorted((one, other) => other[1] - one[1]).map(([name, value]) =>
    element("p", { className: "share" }, element("span", { title: name }, name), bar(value, colourOf(state, { label: name })), element("span", {}, format.percent(value))),
  );
  return [verdict, note(result.reason ?? "", ""), ...shares, ...notes];
}

function charts(found) {
  const { raw, preprocessed, problem } = found;
  return [
    raw && chart(`Raw ${raw.kind}`, raw, found),
    preprocessed && chart("Preprocessed", preprocessed, found),
    problem && note(problem, "caution"),
  ].filter(Boolean);
}
