// Naming classes, and adding, removing and exchanging their regions.

import { address, byId, checked, element, note, radio, swatch, tell } from "./dom.js";
import * as format from "./format.js";

const MOST_BYTES = 16 << 20;
const TOOLS = {
  draw: "Drag a loop around the tissue. Esc lets you move the map again.",
  pick: "Click a patch of a cluster. Shift-click takes its largest other patches too.",
};
const HINT = "Give each class two or more regions, well apart. Bare substrate needs none.";

export class Regions {
  #outlines;
  #picture;
  #regions = [];
  #visible = null;

  constructor(outlines, changed) {
    this.#outlines = outlines;
    byId("tools").onchange = () => {
      if (checked("tool") === "pick") radio("layer", "clusters").checked = true;
      say(TOOLS[checked("tool")] ?? "", "quiet");
      changed();
    };
    byId("label").oninput = () => {
      if (checked("tool") === "inspect") radio("tool", "draw").click();
      this.#mark();
    };
    addEventListener("keydown", ({ key }) => key === "Escape" && radio("tool", "inspect").click());
    byId("import").onclick = () => byId("upload").click();
    byId("upload").onchange = ({ target }) => this.#upload(target);
  }

  get tool() {
    return this.#visible ? checked("tool") : "inspect";
  }

  update({ regions, problem }, picture, visible) {
    const same = regions === this.#regions && picture === this.#picture && visible === this.#visible;
    [this.#regions, this.#picture, this.#visible] = [regions, picture, visible];
    this.#outlines.drawing = this.tool === "draw";
    if (same) return;
    if (problem) say(problem, "problem");
    this.#outlines.show(visible ? regions.filter((region) => region.picture === picture) : []);
    byId("export").href = address("regions.geojson", { picture });
    const classes = [...Map.groupBy(regions, ({ label }) => label)].map((pair) => this.#class(...pair));
    byId("regions").replaceChildren(...(classes.length ? classes : [Object.assign(note(HINT), { className: "quiet class" })]));
    this.#mark();
  }

  draw(ring) {
    this.#add("regions/add", { polygons: [[ring]] });
  }

  pick(place, clusters, others) {
    if (clusters) this.#add("regions/pick", { ...place, clusters, others });
    else say("Show the clusters first.", "problem");
  }

  #add(route, shape) {
    const label = byId("label").value.trim();
    if (label) return change(route, { picture: this.#picture, label, ...shape });
    say("Name the class first.", "problem");
    byId("label").focus();
  }

  #class(label, regions) {
    const name = element("input", { value: label, maxLength: 80, ariaLabel: `Rename ${label}` });
    name.onchange = () => {
      if (!name.value.trim()) return (name.value = label);
      byId("label").value = name.value.trim();
      change("regions/rename", { old: label, new: name.value });
    };
    const chips = regions.map(({ id, name, area }) => {
      const remove = element("button", { className: "plain", ariaLabel: `Delete ${name}` }, "×");
      remove.onclick = () => change("regions/delete", { ids: [id] });
      return this.#outlines.link(element("span", { title: format.plural(Math.round(area), "pixel") }, name, remove), id);
    });
    const alone = regions.length < 2;
    const size = `${format.plural(regions.length, "region")} · ${format.count(format.sum(regions.map(({ area }) => area)))} px`;
    const about = element("span", { className: alone ? "caution" : "quiet", title: alone ? "A class needs two regions to be tested" : "" }, size);
    const row = element("div", { className: "class" }, element("p", {}, swatch(regions[0].colour), name, about), element("div", { className: "chips" }, ...chips));
    row.dataset.label = label;
    row.onclick = row.onfocusin = name.onfocus = () => {
      byId("label").value = label;
      this.#mark();
    };
    return row;
  }

  #mark() {
    for (const row of byId("regions").children) row.classList.toggle("current", row.dataset.label === byId("label").value.trim());
  }

  #upload(input) {
    const [file] = input.files;
    if (!file) return;
    if (file.size > MOST_BYTES) return say("The file is larger than 16 MB. Export only the annotations.", "problem");
    const reader = new FileReader();
    reader.onload = () => change("regions/upload", { picture: this.#picture, content: reader.result.split("base64,")[1] });
    reader.onerror = () => say("The file cannot be read.", "problem");
    reader.onloadend = () => (input.value = "");
    reader.readAsDataURL(file);
  }
}

function say(textContent, className) {
  Object.assign(byId("regions-note"), { textContent, className });
}

async function change(route, body) {
  try {
    say((await tell(route, body))?.message ?? TOOLS[checked("tool")] ?? "", "quiet");
  } catch (error) {
    say(`Not saved. ${error.message}`, "problem");
  }
}
