// A plate run's controls, and its patients with their call or the reason for none.

import { byId, element, fill, note, swatch } from "./dom.js";
import * as format from "./format.js";
import { colourOf } from "./panels.js";

const MOST_ROWS = 300;
const ORDER = ["no call", "withheld", "called", "waiting"]; // what needs attention comes first

export function showCalls(state, { patients, controls }, current) {
  showControls(controls);
  const tally = ORDER.map((status) => [patients.filter((each) => each.status === status).length, status]);
  fill(byId("patients-summary"), tally.filter(([number]) => number).map(([number, status]) => `${format.count(number)} ${status}`).join(" · "));
  const sought = byId("find").value.trim().toLowerCase();
  const found = patients
    .filter(({ patient, call, status, reason }) => [patient, call, status, reason].join(" ").toLowerCase().includes(sought))
    .sort((one, other) => ORDER.indexOf(one.status) - ORDER.indexOf(other.status));
  const rest = found.length > MOST_ROWS ? `${format.count(found.length - MOST_ROWS)} more. Search to see them.` : found.length ? "" : "None found.";
  const last = element("tbody", {}, element("tr", {}, element("td", { colSpan: 3, className: "quiet" }, rest)));
  fill(byId("patients"), ...found.slice(0, MOST_ROWS).map((each) => patientRows(state, each, current)), last);
}

function patientRows(state, { patient, call, confidence, status, reason, flag, plates, wells, good_wells: good }, current) {
  const verdict = call ? [swatch(colourOf(state, { label: call })), ` ${call}`] : [status];
  const className = call ? "" : status === "waiting" ? "quiet" : "caution";
  const cells = [element("td", {}, patient), element("td", { className }, ...verdict), element("td", {}, call ? format.percent(confidence) : "")];
  const why = [reason, flag].filter(Boolean).map((text) => element("tr", {}, element("td", { colSpan: 3, className: "why" }, text)));
  const title = `${good} good wells of ${wells}, on ${plates}`;
  const node = element("tbody", { title, className: patient === current ? "current" : "" }, element("tr", {}, ...cells), ...why);
  Object.assign(node.dataset, { patient, plate: plates.split("; ")[0] });
  return node;
}

function showControls(controls) {
  byId("controls").parentNode.hidden = !controls.length;
  const failed = controls.filter(({ passed }) => passed === false);
  const passed = controls.filter(({ passed }) => passed).length;
  fill(byId("controls-summary"), `${passed} passed${failed.length ? ` · ${failed.length} failed` : ""}`);
  const lines = [...Map.groupBy(controls, ({ control }) => control)].map(([name, own]) =>
    element("p", { className: "trend" }, element("span", { title: name }, name), element("span", {}, ...own.map(column))),
  );
  fill(byId("controls"), ...lines, ...failed.map(({ plate, control, reason }) => note(`${control} failed on ${plate}. ${reason}`, "problem")));
}

/** One plate's result, as high as the probability of the expected label. */
function column({ plate, control, expected, value, passed }) {
  const measure = expected ? `probability of ${expected}` : "share of good wells";
  const result = passed === null ? "waiting" : `${passed ? "passed" : "failed"}, ${measure} ${value === null ? "unknown" : format.percent(value)}`;
  const node = element("i", { title: `${plate}: ${result}`, className: passed === false ? "failed" : "" }, passed === false ? "×" : "");
  node.style.setProperty("--value", `${100 * (value ?? 0)}%`);
  Object.assign(node.dataset, { plate, patient: control });
  return node;
}
