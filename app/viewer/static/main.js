// Follows the run, and keeps the views in step with it and with the user's choices.

import { showAlerts } from "./alerts.js";
import { askJson, byId, checked, fill, offer, radio } from "./dom.js";
import { plural, sum } from "./format.js";
import * as inspector from "./inspector.js";
import { Layers } from "./layers.js";
import { MapView } from "./map.js";
import { Outlines } from "./outlines.js";
import * as panels from "./panels.js";
import { PlateView } from "./plates.js";
import { Regions } from "./regions.js";
import { TableView } from "./table.js";
import { Training } from "./training.js";

// These stand among the pictures' keys for the results outside them.
const TABLE = "";
const PLATES = "/plates/";
const RETRY_MS = 1000;

const refresh = () => render();
const map = new MapView(click);
const outlines = new Outlines(map.leaflet, (ring) => regions.draw(ring));
const regions = new Regions(outlines, refresh);
const training = new Training(outlines, refresh);
const layers = new Layers(refresh);
const table = new TableView();
const plates = new PlateView(refresh);
let state = null;
let workbench = null;
let chosen = null; // until the user chooses, the plates or the newest picture are shown
let picked = null;
let shown = {};

/** `changed` lists the places with new results (null for one outside pictures), or is null for all. */
async function render(changed = []) {
  if (!state) return;
  const view = chooseView();
  const { key, picture } = view;
  const tabular = key === TABLE && sum(view.statuses) > 0;
  const measured = panels.arrived(state, view);
  const before = shown;
  shown = { ...layers.update(state, key === PLATES ? { key } : picture, measured, workbench.made), picture: key };
  const switched = key !== before.picture;
  const news = !changed || changed.length > 0;

  byId("table").hidden = !tabular;
  byId("plates").hidden = key !== PLATES;
  byId("layer-controls").hidden = tabular;
  byId("zoom").hidden = byId("tabs").hidden = !picture;
  fill(byId("counted"), key === PLATES ? "patients called" : "share of labelled");
  showWaiting(view);
  panels.showHeader(state);
  panels.showProgress(state, view);
  panels.showLegend(state, view, tabular ? "class" : checked("layer"));
  panels.showEvents(state);
  showAlerts(state);

  const teaching = Boolean(picture) && checked("tab") === "teach";
  [byId("teach").hidden, byId("results").hidden] = [!teaching, teaching];
  regions.update(workbench, key, teaching);
  training.update(state, workbench, teaching);

  const restyled = JSON.stringify(shown) !== JSON.stringify(before);
  if (restyled) map.showLayer(shown);
  map.update(picture ?? null, changed?.filter((place) => place?.picture === key) ?? null);
  if (switched || (picked && (news || restyled))) await pick(switched ? null : picked);
  if (tabular && (switched || news)) await table.update(state);
  if (key === PLATES) await plates.update(state, checked("layer"), shown);
}

function chooseView() {
  const pictures = state.pictures.map((view) => ({ ...view, key: view.picture.key, name: view.picture.name }));
  const listed = { ...state.table, key: TABLE, name: state.plates.length ? "Table of results" : "Results without a picture" };
  const called = state.classes.map(({ name }) => new Map(state.calls).get(name) ?? 0);
  const plated = state.plates.length ? [{ ...state.table, classes: called, key: PLATES, name: "Plates" }] : [];
  const views = [...plated, ...pictures, ...(sum(listed.statuses) ? [listed] : [])];
  const view = views.find(({ key }) => key === chosen) ?? plated[0] ?? pictures.at(-1) ?? listed;
  offer(byId("chooser"), views.map(({ key, name }) => [key, name]), view.key);
  byId("chooser").hidden = views.length < 2;
  fill(byId("picture-name"), views.length !== 1 ? "" : view.key === TABLE ? "Results" : view.name);
  for (const name of ["probability", "clusters"]) radio("layer", name).parentNode.hidden = view.key === PLATES;
  if (view.key === PLATES && radio("layer", checked("layer")).parentNode.hidden) radio("layer", "class").checked = true;
  return view;
}

function showWaiting({ key, picture, statuses, recorded }) {
  byId("waiting").hidden = key === PLATES || sum(statuses) > 0 || Boolean(picture && recorded);
  const idle = state.phase === "finished" ? "This run has no results" : "Waiting for the first spectra";
  fill(byId("waiting-title"), recorded ? `${plural(recorded, "file")} recorded, with no model to classify them` : idle);
}

function click(place, shifted) {
  if (regions.tool === "inspect") pick(place);
  else if (regions.tool === "pick" && place) regions.pick(place, shown.clusters, shifted);
}

async function pick(place) {
  if (place !== picked) map.mark(place);
  picked = place;
  if (!place) {
    plates.unpick();
    return inspector.close();
  }
  const query = { picture: shown.picture, ...place };
  const pixel = await askJson("pixel", query);
  if (shown.clusters) query.clusters = shown.clusters;
  if (place === picked) inspector.show(state, `row ${place.row}, col ${place.col}`, pixel, query);
}

async function follow() {
  for (let seen = {}; ; ) {
    try {
      const next = await askJson("state", seen);
      if (!("beat" in seen) || next.revision !== state.revision) workbench = await askJson("workbench");
      if (!state && !next.model) radio("tab", "teach").checked = true;
      state = next;
      await render("beat" in seen ? state.changed : null);
      seen = { beat: state.beat, change: state.change };
      await idle();
    } catch (error) {
      seen = {};
      panels.showPhase("lost", null, error.message);
      showAlerts(undefined, "lost");
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

/** A busy page asks for nothing, and a hidden one just often enough to flag its tab. */
function idle() {
  return new Promise((resolve) => {
    requestAnimationFrame(resolve);
    setTimeout(resolve, 2 * RETRY_MS);
  });
}

byId("chooser").onchange = ({ target }) => {
  chosen = target.value;
  render();
};
byId("unpick").onclick = () => pick(null);
byId("tabs").onchange = refresh;
follow();
