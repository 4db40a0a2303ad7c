// Follows the run, and keeps the views in step with it and with the user's choices.

import { askJson, byId, element, fill } from "./dom.js";
import { sum } from "./format.js";
import { MapView } from "./map.js";
import * as panels from "./panels.js";
import { TableView } from "./table.js";

const TABLE = ""; // stands among the pictures' keys for the results outside them
const RETRY_MS = 1000;

const map = new MapView(pick);
const table = new TableView();
let state = null;
let chosen = null; // until the user chooses, the newest picture is shown
let picked = null;
let shown = {};

const keyOf = (view) => view.picture?.key ?? TABLE;
const options = (pairs) => pairs.map(([value, text]) => element("option", { value }, text));

/** `changed` lists the places with new results (null for one outside pictures), or is null for all. */
async function render(changed = []) {
  if (!state) return;
  const views = [...state.pictures, ...(sum(state.table.statuses) ? [state.table] : [])];
  const view = views.find((each) => keyOf(each) === chosen) ?? state.pictures.at(-1) ?? state.table;
  const tabular = !view.picture && views.length > 0;
  showChooser(views, view);
  const layer = tabular ? "class" : document.querySelector("[name=layer]:checked").value;
  const of = showClassChooser(layer);

  byId("table").hidden = !tabular;
  byId("layer-controls").hidden = tabular;
  byId("zoom").hidden = !view.picture;
  byId("waiting").hidden = sum(view.statuses) > 0;
  fill(byId("waiting-title"), state.phase === "finished" ? "This run has no results" : "Waiting for the first spectra");
  panels.showHeader(state);
  panels.showProgress(state, view);
  panels.showLegend(state, view, layer, of);
  panels.showEvents(state);

  const before = shown;
  shown = { picture: keyOf(view), layer, of, model: state.model };
  const switched = shown.picture !== before.picture;
  if (Object.keys(shown).some((key) => shown[key] !== before[key])) map.showLayer(shown);
  map.update(view.picture ?? null, changed?.filter((place) => place?.picture === shown.picture) ?? null);
  const news = !changed || changed.length > 0;
  if (switched || news) await pick(switched ? null : picked);
  if (tabular && (switched || news)) await table.update(state);
}

function showChooser(views, view) {
  const nameOf = (each) => each.picture?.name ?? "Results without a picture";
  fill(byId("chooser"), ...options(views.map((each) => [keyOf(each), nameOf(each)])));
  if (byId("chooser").value !== keyOf(view)) byId("chooser").value = keyOf(view);
  byId("chooser").hidden = views.length < 2;
  fill(byId("picture-name"), views.length === 1 ? (view.picture?.name ?? "Results") : "");
}

function showClassChooser(layer) {
  const chooser = byId("of");
  const before = chooser.value;
  fill(chooser, ...options(state.classes.map(({ name }) => [name, name])));
  if (chooser.value !== before && state.classes.some(({ name }) => name === before)) chooser.value = before;
  chooser.hidden = layer !== "probability";
  return chooser.value;
}

async function pick(place) {
  if (place !== picked) map.mark(place);
  picked = place;
  const pixel = place && (await askJson("pixel", { picture: shown.picture, ...place }));
  if (place === picked) panels.showPixel(state, place, pixel);
}

async function follow() {
  for (let seen = {}; ; ) {
    try {
      state = await askJson("state", seen);
      await render("beat" in seen ? state.changed : null);
      seen = { beat: state.beat, change: state.change };
      await new Promise(requestAnimationFrame); // a hidden or busy page asks for nothing
    } catch (error) {
      seen = {};
      panels.showPhase("lost", null, error.message);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

byId("chooser").onchange = ({ target }) => {
  chosen = target.value;
  render();
};
byId("unpick").onclick = () => pick(null);
byId("layer-controls").onchange = () => render();
follow();
