// The tiles of the pyramid that the page holds. A changed tile stays on show until its successor
// is decoded, so nothing flickers, and any number of changes to it cost one request.

import { ask } from "./dom.js";

export const TILE = 256;
const MOST_HELD = 300;
const MOST_AT_ONCE = 3;
const RETRY_MS = 1000;

export class Tiles {
  #held = new Map(); // least recently wanted first
  #wanted = [];
  #loading = 0;
  #query = {};
  #arrived;

  constructor(arrived) {
    this.#arrived = arrived;
  }

  get settled() {
    return !this.#query.route || this.#wanted.every((tile) => !tile.stale && !tile.loading);
  }

  /** Why some of what is in view could not be read. */
  get problem() {
    return this.#wanted.find((tile) => tile.problem)?.problem ?? "";
  }

  /** Switches picture or layer. Only for a new layer are the tiles on show kept meanwhile.
   * Without a `route`, nothing is shown. */
  show(query) {
    if (query.picture !== this.#query.picture || !query.route) this.#wanted = [];
    this.#query = query;
    for (const [key, tile] of this.#held) if (!this.#wanted.includes(tile)) this.#drop(key);
    this.changed(null);
  }

  /** `places` are rectangles of pixels, or null for everything. */
  changed(places) {
    for (const tile of this.#held.values()) {
      const side = TILE * 2 ** tile.level;
      const [top, left] = [tile.row * side, tile.col * side];
      const touches = ({ row, col, rows, cols }) =>
        row < top + side && row + rows > top && col < left + side && col + cols > left;
      if (!places || places.some(touches)) tile.stale = true;
    }
    this.#load();
  }

  want(addresses) {
    this.#wanted = addresses.map(([level, row, col]) => {
      const key = [level, row, col].join();
      const tile = this.#held.get(key) ?? { level, row, col, stale: true, asked: 0 };
      this.#held.delete(key);
      this.#held.set(key, tile);
      return tile;
    });
    const most = Math.max(MOST_HELD, addresses.length);
    while (this.#held.size > most) this.#drop(this.#held.keys().next().value);
    this.#load();
    return this.#wanted;
  }

  /** Tiles of other levels, coarsest first, to stand in for those on their way. */
  standIns(level) {
    const others = [...this.#held.values()].filter((tile) => tile.image && tile.level !== level);
    return others.sort((one, other) => other.level - one.level);
  }

  #drop(key) {
    const tile = this.#held.get(key);
    tile.image?.close();
    tile.dropped = true;
    this.#held.delete(key);
  }

  #load() {
    if (!this.#query.route) return;
    const due = this.#wanted.filter((tile) => tile.stale && !tile.loading);
    due.sort((one, other) => one.asked - other.asked); // so that a busy corner starves no other
    for (const tile of due.slice(0, MOST_AT_ONCE - this.#loading)) this.#fetch(tile);
  }

  async #fetch(tile) {
    const { level, row, col } = Object.assign(tile, { stale: false, loading: true, asked: performance.now() });
    this.#loading++;
    try {
      const { route, ...query } = this.#query;
      const response = await ask(route, { ...query, level, row, col });
      if (response.headers.get("X-Unfinished")) tile.stale = true;
      tile.problem = decodeURIComponent(response.headers.get("X-Problem") ?? "");
      const image = await createImageBitmap(await response.blob());
      (tile.dropped ? image : tile.image)?.close();
      tile.image = image;
    } catch {
      tile.stale = true;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    tile.loading = false;
    this.#loading--;
    this.#load();
    this.#arrived();
  }
}
