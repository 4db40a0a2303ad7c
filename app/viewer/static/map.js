// Leaflet pans and zooms; the tiles are drawn on one canvas, which leaves no seams between them.
// A map coordinate is [row, col], in pixels from the picture's top left corner.

import { leaflet as L } from "./leaflet/index.js";
import { byId, element, fill } from "./dom.js";
import * as format from "./format.js";
import { TILE, Tiles } from "./tiles.js";

const MARGIN = 28;
const LONGEST_SCALE_BAR = 140;
const UNMEASURED = "#33404e";

export class MapView {
  #canvas = element("canvas");
  #tiles = new Tiles(() => this.#redraw());
  #map;
  #picture = null;
  #picked = null;
  #fitted = true; // until the user moves it, the view follows the window and a growing picture
  #drawing = false;

  constructor(onPick) {
    byId("map").prepend(this.#canvas);
    this.#map = L.map("map", {
      crs: L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) }),
      center: [0, 0],
      zoom: 0,
      minZoom: -16,
      maxZoom: 8,
      zoomSnap: 0,
      zoomAnimation: false,
      wheelDebounceTime: 10,
      boxZoom: false,
      doubleClickZoom: false,
      zoomControl: false,
      attributionControl: false,
      trackResize: false,
    });
    this.#map.on("move zoom", () => this.#redraw());
    this.#map.on("dragstart zoomstart keydown", () => (this.#fitted = false));
    this.#map.on("click", ({ latlng, originalEvent }) => onPick(this.#pixelAt(latlng), originalEvent.shiftKey));
    this.#map.on("mousemove", ({ latlng }) => showPointer(this.#pixelAt(latlng)));
    this.#map.on("mouseout", () => showPointer(null));
    byId("zoom-in").onclick = () => this.#map.zoomIn();
    byId("zoom-out").onclick = () => this.#map.zoomOut();
    byId("fit").onclick = () => this.#fit();
    new ResizeObserver(() => {
      this.#map.invalidateSize({ animate: false });
      if (this.#fitted) this.#fit();
      this.#redraw();
    }).observe(byId("map"));
  }

  get leaflet() {
    return this.#map;
  }

  /** `changed` lists the places to fetch again, or is null for all. */
  update(picture, changed) {
    const before = this.#picture;
    this.#picture = picture;
    const grew = picture?.rows !== before?.rows || picture?.cols !== before?.cols;
    if (picture?.key !== before?.key || (grew && this.#fitted)) this.#fit();
    this.#tiles.changed(changed);
    if (grew || !changed || changed.length || picture?.pixel_um !== before?.pixel_um) this.#redraw();
  }

  showLayer(query) {
    this.#tiles.show(query);
    this.#redraw();
  }

  mark(pixel) {
    this.#picked = pixel;
    this.#redraw();
  }

  #fit() {
    const { rows, cols } = this.#picture ?? {};
    if (rows && cols) {
      const { x, y } = this.#map.getSize();
      const room = (side) => Math.max(side - 2 * MARGIN, 1);
      const zoom = Math.log2(Math.min(room(x) / cols, room(y) / rows));
      this.#map.options.minZoom = Math.min(zoom, 8) - 2;
      this.#map.setView([rows / 2, cols / 2], zoom, { animate: false });
    }
    this.#fitted = true;
  }

  #pixelAt({ lat, lng }) {
    const [row, col] = [Math.floor(lat), Math.floor(lng)];
    const { rows, cols } = this.#picture ?? {};
    return row >= 0 && col >= 0 && row < rows && col < cols ? { row, col } : null;
  }

  #redraw() {
    this.#canvas.ariaBusy = true;
    if (this.#drawing) return;
    this.#drawing = true;
    requestAnimationFrame(() => {
      this.#drawing = false;
      this.#draw();
      this.#canvas.ariaBusy = !this.#tiles.settled;
      fill(byId("unread"), this.#tiles.problem);
    });
  }

  #draw() {
    const { x, y } = this.#map.getSize();
    const [width, height] = [x, y].map((side) => Math.round(side * devicePixelRatio));
    Object.assign(this.#canvas, { width, height }); // which also clears it
    const zoom = 2 ** this.#map.getZoom();
    showScale(this.#picture, zoom);
    if (!this.#picture) return;

    const scale = zoom * devicePixelRatio;
    const corner = this.#map.containerPointToLatLng([0, 0]);
    const box = (row, col, rows, cols) => {
      const [left, right] = [col, col + cols].map((at) => Math.round((at - corner.lng) * scale));
      const [top, bottom] = [row, row + rows].map((at) => Math.round((at - corner.lat) * scale));
      return [left, top, right - left, bottom - top];
    };
    const boxOf = ({ level, row, col }) => {
      const side = TILE * 2 ** level;
      return box(row * side, col * side, side, side);
    };
    const { rows, cols } = this.#picture;
    const level = Math.min(Math.max(Math.round(-Math.log2(zoom)), 0), 16);
    const down = tilesAcross(corner.lat, y / zoom, rows, level);
    const across = tilesAcross(corner.lng, x / zoom, cols, level);
    const wanted = this.#tiles.want(down.flatMap((row) => across.map((col) => [level, row, col])));

    const context = this.#canvas.getContext("2d");
    const frame = new Path2D();
    frame.rect(...box(0, 0, rows, cols));
    context.save();
    context.clip(frame);
    context.imageSmoothingEnabled = false;
    context.fillStyle = UNMEASURED;
    context.fill(frame);
    const standIns = wanted.every((tile) => tile.image) ? [] : this.#tiles.standIns(level);
    for (const tile of [...standIns, ...wanted.filter((each) => each.image)]) {
      context.fillRect(...boxOf(tile));
      context.drawImage(tile.image, ...boxOf(tile));
    }
    context.restore();
    outline(context, box(0, 0, rows, cols), 0.5, 1, "#5b6b7c");
    if (this.#picked) {
      const pixel = box(this.#picked.row, this.#picked.col, 1, 1);
      const gap = Math.max(2, 6 - zoom / 2);
      outline(context, pixel, gap, 4, "#121c27");
      outline(context, pixel, gap, 2, "#fff");
    }
  }
}

function tilesAcross(start, span, extent, level) {
  const side = TILE * 2 ** level;
  const first = Math.floor(Math.max(start, 0) / side);
  const stop = Math.ceil(Math.min(start + span, extent) / side);
  return Array.from({ length: Math.max(stop - first, 0) }, (_, index) => first + index);
}

function outline(context, [left, top, width, height], gap, thickness, colour) {
  const out = gap * devicePixelRatio;
  Object.assign(context, { lineWidth: thickness * devicePixelRatio, strokeStyle: colour });
  context.strokeRect(left - out, top - out, width + 2 * out, height + 2 * out);
}

function showScale(picture, zoom) {
  byId("scale").hidden = !picture;
  if (!picture) return;
  const perScreenPixel = (picture.pixel_um ?? 1) / zoom;
  const longest = Math.max(LONGEST_SCALE_BAR * perScreenPixel, picture.pixel_um ? 0 : 1);
  const decade = 10 ** Math.floor(Math.log10(longest));
  const length = decade * ([5, 2].find((digit) => digit * decade <= longest) ?? 1);
  fill(byId("scale-text"), picture.pixel_um ? format.length(length) : `${format.count(length)} px`);
  byId("scale-bar").style.width = `${length / perScreenPixel}px`;
}

function showPointer(pixel) {
  byId("pointer").hidden = !pixel;
  if (pixel) fill(byId("pointer"), `row ${pixel.row}, col ${pixel.col}`);
}
