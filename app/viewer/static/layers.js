// Which layer is shown, with its settings and its key.

import { askJson, byId, checked, element, fill, offer, radio, swatch, tell } from "./dom.js";
import * as format from "./format.js";

const OF_RESULTS = ["class", "confidence", "probability", "status"];
const GROWTH = 1.5; // a scale or clusters are found again once this much more is measured, or all

export class Layers {
  #changed;
  #scale = null;
  #scaled = {}; // what the scale was asked for
  #bands = { band: "", over: "" }; // as last entered, and not as they are being typed
  #size = 0;
  #byHand = false;
  #clustered = {};
  #clustering = false;
  #hadModel = null;

  constructor(changed) {
    this.#changed = changed;
    byId("layer-controls").onchange = byId("of").onchange = changed;
    byId("bands").onchange = ({ target }) => {
      this.#bands[target.id] = target.value.trim();
      this.#scaled = {};
      changed();
    };
    byId("low").onchange = byId("high").onchange = () => {
      this.#byHand = byId("low").value !== "" && byId("high").value !== "";
      if (!this.#byHand) this.#scaled = {};
      changed();
    };
    byId("clusters-panel").onchange = () => {
      this.#clustered = { again: true };
      changed();
    };
  }

  /** Gives the query for the map's tiles. */
  update(state, { key: picture, rows, cols } = {}, measured, made) {
    this.#size = rows * cols;
    const hasModel = Boolean(state.model);
    if (hasModel !== this.#hadModel) radio("layer", hasModel ? "class" : "band").checked = true;
    this.#hadModel = hasModel;
    for (const name of OF_RESULTS) radio("layer", name).disabled = !hasModel;
    const layer = checked("layer");
    const banded = layer === "band" || layer === "ratio";
    const of = offer(byId("of"), state.classes.slice(0, state.classes_in_use).map(({ name }) => [name, name]));
    this.#showControls(layer, banded, of);
    const clusters = made.findLast((each) => each.picture === picture);
    if (rows && measured && (layer === "clusters" || !hasModel)) this.#findClusters(picture, measured, clusters);
    showKey(state, clusters);

    if (OF_RESULTS.includes(layer)) return { route: "tile", picture, layer, of, model: state.model };
    if (!banded) return clusters ? { route: "image", picture, clusters: clusters.digest } : { picture };
    if (picture && measured) this.#findScale(picture, measured, layer === "ratio");
    if (this.#scale?.picture !== picture || this.#scale?.ratio !== (layer === "ratio")) return { picture };
    const { band, over, floor, ratio } = this.#scale;
    const [low, high] = ["low", "high"].map((id) => Number(byId(id).value));
    return { route: "image", picture, band, over: ratio ? over : "", low, high, floor };
  }

  #showControls(layer, banded, of) {
    const kind = this.#scale?.kind ?? "value";
    const band = /\d\s*[-–]/.test(this.#bands.band) ? "Area above the baseline" : `Raw ${kind}`;
    const title = { confidence: "Confidence in the label", probability: `Probability of ${of}`, band, ratio: "Band ratio" }[layer];
    byId("ramp-panel").hidden = !title;
    if (title) byId("ramp").src ||= "ramp";
    fill(byId("ramp-title"), title ?? "");
    byId("of").hidden = layer !== "probability";
    byId("bands").hidden = byId("band-problem").hidden = !banded;
    byId("over").hidden = byId("faint").hidden = byId("divided").hidden = layer !== "ratio";
    byId("clusters-panel").hidden = layer !== "clusters";
    byId("low").disabled = byId("high").disabled = !banded;
    if (!banded) [byId("low").value, byId("high").value, this.#scaled, this.#scale] = [0, 1, {}, null];
  }

  #outgrown(before, now) {
    return now >= GROWTH * before || (now > before && now >= this.#size);
  }

  async #findScale(picture, measured, ratio) {
    const same = picture === this.#scaled.picture && ratio === this.#scaled.ratio;
    if (same && (this.#byHand || !this.#outgrown(this.#scaled.measured, measured))) return;
    const asked = (this.#scaled = { picture, ratio, measured });
    try {
      const scale = await askJson("scale", { picture, ratio, ...this.#bands });
      if (asked !== this.#scaled) return;
      for (const id of ["band", "over"]) if (byId(id) !== document.activeElement) byId(id).value = scale[id];
      for (const id of ["low", "high"]) byId(id).value = Number(scale[id].toPrecision(4));
      [this.#scale, this.#byHand] = [{ ...scale, picture, ratio }, false];
      fill(byId("band-unit"), format.unit(scale.unit));
      fill(byId("band-problem"));
    } catch (error) {
      if (asked !== this.#scaled) return;
      this.#scale = null;
      fill(byId("band-problem"), error.message);
    }
    this.#changed();
  }

  async #findClusters(picture, measured, known) {
    const tried = this.#clustered.picture === picture ? this.#clustered.measured : 0;
    if (known && !tried && !this.#clustered.again) {
      [byId("method").value, byId("cluster-count").value] = [known.method, known.classes.length];
      this.#clustered = { picture, measured: known.measured };
      return this.#findClusters(picture, measured, known);
    }
    if (this.#clustering || !this.#outgrown(tried, measured)) return;
    [this.#clustering, this.#clustered] = [true, { picture, measured }];
    const say = (text, className) => Object.assign(byId("clusters-note"), { textContent: text, className });
    say("Finding clusters…", "quiet");
    try {
      await tell("clusters", { picture, method: byId("method").value, clusters: Math.round(byId("cluster-count").value) });
      say("", "quiet");
    } catch (error) {
      say(error.message, "problem");
    }
    this.#clustering = false;
    this.#changed();
  }
}

function showKey(state, clusters) {
  const entry = (colour, at) => {
    const share = format.percent(clusters.spectra[at], format.sum(clusters.spectra));
    return element("p", {}, swatch(colour), String(at + 1), element("span", { className: "quiet" }, share));
  };
  const others = state.statuses.filter(({ name }) => ["novel", "empty", "failed"].includes(name));
  const rest = others.map(({ name, colour }, at) => element("p", { className: at ? "" : "apart" }, swatch(colour), name));
  fill(byId("cluster-key"), ...(clusters ? [...clusters.colours.map(entry), ...rest] : []));
}
