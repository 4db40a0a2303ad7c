// The regions on the map, and the loop that the user drags.

import { leaflet as L } from "./leaflet/index.js";

const TINT = 0.25;
const SMOOTHING = 1; // screen pixels that an outline may stray from the pointer's path

export class Outlines {
  #map;
  #shapes = new Map();
  #group;
  #loop = null;
  #drawing = false;

  /** `drawn` is given a ring of [x, y]. */
  constructor(map, drawn) {
    this.#map = map;
    this.#group = L.layerGroup().addTo(map);
    const surface = map.getContainer();
    surface.addEventListener("pointerdown", (event) => {
      if (!this.#drawing || event.button) return;
      surface.setPointerCapture(event.pointerId);
      const style = { color: "#fff", weight: 2, dashArray: "4 4", interactive: false };
      this.#loop = L.polygon([map.mouseEventToLatLng(event)], style).addTo(map);
    });
    surface.addEventListener("pointermove", (event) => this.#loop?.addLatLng(map.mouseEventToLatLng(event)));
    surface.addEventListener("pointercancel", () => this.#drop());
    surface.addEventListener("pointerup", () => {
      const path = this.#loop?.getLatLngs()[0].map((at) => map.project(at)) ?? [];
      this.#drop();
      const ring = L.LineUtil.simplify(path, SMOOTHING).map((at) => map.unproject(at));
      if (ring.length > 2) drawn(ring.map(({ lat, lng }) => [lng, lat].map((at) => Number(at.toFixed(2)))));
    });
  }

  set drawing(on) {
    if (on === this.#drawing) return;
    this.#drawing = on;
    this.#drop();
    this.#map.dragging[on ? "disable" : "enable"]();
    this.#map.getContainer().classList.toggle("drawing", on);
  }

  show(regions) {
    this.#group.clearLayers();
    this.#shapes.clear();
    for (const { id, polygons, colour } of regions) {
      const rings = polygons.map((polygon) => polygon.map((ring) => ring.map(([x, y]) => [y, x])));
      const add = (style) => L.polygon(rings, { fill: false, interactive: false, ...style }).addTo(this.#group);
      add({ color: "#121c27", weight: 6 });
      add({ color: "#fff", weight: 4 });
      this.#shapes.set(id, add({ color: colour, weight: 2, fill: true, fillOpacity: TINT }));
    }
  }

  /** Makes a region stand out while the pointer is on `node`. */
  link(node, id) {
    node.onmouseenter = () => this.#shapes.get(id)?.setStyle({ fillOpacity: 1, weight: 12 });
    node.onmouseleave = () => this.#shapes.get(id)?.setStyle({ fillOpacity: TINT, weight: 2 });
    return node;
  }

  #drop() {
    this.#loop?.remove();
    this.#loop = null;
  }
}
