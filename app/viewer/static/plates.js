// A plate run: the plates, and one of them as a heat map of its wells.

import { showCalls } from "./calls.js";
import { ask, askJson, bar, byId, element, fill } from "./dom.js";
import * as inspector from "./inspector.js";
import { colourOf } from "./panels.js";

const SHAPES = { 24: [4, 6], 96: [8, 12], 384: [16, 24] };
const ROLES = { control: "Control", sample: "Patient" };

export class PlateView {
  #chosen = null; // until the user chooses, the plate that was measured last
  #picked = null;
  #patient = null;
  #fetched;
  #tables;
  #ramp;

  constructor(changed) {
    byId("plates").onclick = ({ target }) => {
      const { plate, source, patient } = target.closest("[data-plate]")?.dataset ?? {};
      if (plate === undefined) return;
      [this.#chosen, this.#picked, this.#patient] = [plate, source ?? null, patient ?? null];
      if (!source) inspector.close();
      changed();
    };
    byId("find").oninput = changed;
  }

  unpick() {
    this.#picked = null;
    byId("plate").querySelector(".picked")?.classList.remove("picked");
  }

  /** `band` has the bands and the colour scale of those layers. */
  async update(state, layer, band) {
    const { plates } = state;
    const begun = plates.findLast((each) => each.state === "measuring") ?? plates.findLast(({ measured }) => measured);
    const plate = plates.find((each) => each.plate === this.#chosen) ?? begun ?? plates[0];
    const wanted = JSON.stringify([plate.plate, state.plates_version, band.band, band.over]);
    if (wanted !== this.#fetched) {
      this.#fetched = wanted;
      const values = band.band ? askJson("wells", { plate: plate.plate, band: band.band, over: band.over }) : [];
      this.#tables = Promise.all([askJson("plate", { plate: plate.plate }), values]);
      this.#tables.catch(() => (this.#fetched = null));
    }
    const [tables, values] = await this.#tables;
    this.#ramp ??= await rampColours();
    if (wanted !== this.#fetched) return;

    fill(byId("plate-list"), ...plates.map((each) => card(each, each === plate)));
    fill(byId("plate-note"), plate.withheld ? `This plate's calls are withheld: ${plate.withheld}.` : "");
    const banded = layer === "band" || layer === "ratio";
    const measures = new Map(values);
    const shade = banded ? ({ source }) => this.#inBand(state, measures.get(source), band) : (well) => this.#inResult(state, well, layer);
    this.#showWells(plate, tables.wells, shade);
    showCalls(state, tables, this.#patient);
    const well = tables.wells.find(({ source }) => source === this.#picked);
    if (well) inspect(state, well);
  }

  #inResult(state, well, layer) {
    if (layer === "status" || !["ok", "uncertain"].includes(well.status)) return colourOf(state, { status: well.status });
    return well.label && (layer === "confidence" ? this.#ramp(well.confidence) : colourOf(state, well));
  }

  #inBand(state, [value, divisor] = [null], { low, high, floor }) {
    if (value === null || divisor === null) return "none";
    if (Math.abs(divisor) <= floor) return colourOf(state, { status: "empty" });
    return this.#ramp(Math.min(Math.max((value / (divisor ?? 1) - low) / (high - low) || 0, 0), 1));
  }

  #showWells(plate, wells, shade) {
    const [rows, cols] = SHAPES[plate.format];
    const named = new Map(wells.map((well) => [well.well, well]));
    const numbers = Array.from({ length: cols }, (_, col) => col + 1);
    const cells = [element("span"), ...numbers.map((number) => element("span", {}, String(number)))];
    for (const letter of "ABCDEFGHIJKLMNOP".slice(0, rows)) {
      cells.push(element("span", {}, letter));
      for (const number of numbers) cells.push(this.#well(named.get(letter + String(number).padStart(2, "0")), shade));
    }
    byId("plate").style.setProperty("--rows", rows + 1);
    byId("plate").style.setProperty("--cols", cols + 1);
    // One by one, so that a click on one well survives the arrival of another.
    const shown = byId("plate").children;
    if (shown.length !== cells.length) byId("plate").replaceChildren(...cells);
    else cells.forEach((cell, at) => cell.isEqualNode(shown[at]) || shown[at].replaceWith(cell));
  }

  #well(well, shade) {
    if (!well || well.role === "blank") return element("i", { title: well ? `${well.well}: blank` : "" });
    const title = [well.well, well.patient, well.label || well.status, well.reason, well.flag].filter(Boolean).join(" · ");
    const node = element("button", { className: well.role, title, ariaLabel: title }, well.flag ? "!" : "");
    Object.assign(node.dataset, { plate: well.plate, source: well.source, patient: well.patient });
    node.classList.toggle("picked", well.source === this.#picked);
    node.classList.toggle("kin", well.patient === this.#patient);
    if (well.status === "waiting") node.classList.add("waiting");
    else if (shade(well)) node.style.background = shade(well);
    else node.classList.add("uncalled");
    return node;
  }
}

function card({ plate, state, measured, expected, withheld }, current) {
  const trouble = withheld || state === "set aside";
  const word = element("span", { className: trouble ? "caution" : "quiet" }, withheld && state !== "set aside" ? "withheld" : state);
  const title = `${measured} of ${expected} wells measured`;
  const node = element("button", { title, ariaPressed: current }, element("strong", {}, plate), word, bar(measured / (expected || 1), "var(--accent)"));
  node.dataset.plate = plate;
  return node;
}

function inspect(state, well) {
  const notes = [
    well.patient && `${ROLES[well.role]} ${well.patient}`,
    [well.preparation, well.replicate && `replicate ${well.replicate}`].filter(Boolean).join(", "),
    well.expected && `Expected: ${well.expected}`,
    well.file,
  ];
  const arrived = !["waiting", "missing"].includes(well.status);
  const result = {
    status: well.status === "waiting" ? null : well.status,
    label: well.label,
    reason: [well.reason, well.flag].filter(Boolean).join(" · "),
    probabilities: well.label ? [[well.label, well.confidence]] : [],
    source: arrived ? well.source : "",
    notes,
  };
  inspector.show(state, `${well.plate}, well ${well.well}`, result, { source: well.source });
}

async function rampColours() {
  const image = await createImageBitmap(await (await ask("ramp")).blob());
  const context = new OffscreenCanvas(256, 1).getContext("2d");
  context.drawImage(image, 0, 0);
  const { data } = context.getImageData(0, 0, 256, 1);
  return (share) => `rgb(${data.slice(4 * Math.round(255 * share)).slice(0, 3)})`;
}
