// Results that belong to no picture, a page at a time.

import { askJson, byId, element, fill, swatch } from "./dom.js";
import * as format from "./format.js";
import { colourOf } from "./panels.js";

const FIRST = ["source", "spectrum", "plate", "well", "label", "confidence", "status", "reason"];

export class TableView {
  #start = 0;
  #size = 0;
  #state;

  constructor() {
    byId("newer").onclick = () => this.#turn(-1);
    byId("older").onclick = () => this.#turn(1);
  }

  async update(state) {
    this.#state = state;
    const total = format.sum(state.table.statuses);
    if (this.#start >= total) this.#start = 0;
    const start = this.#start;
    const { columns, rows, size } = await askJson("page", { start });
    if (start !== this.#start) return;
    this.#size = size;
    const names = [...new Set([...FIRST.filter((name) => columns.includes(name)), ...columns])];
    const lines = rows.map((cells) => {
      const result = Object.fromEntries(columns.map((name, index) => [name, cells[index]]));
      return element("tr", {}, ...names.map((name) => cell(state, result, name)));
    });
    fill(byId("rows").querySelector("thead"), element("tr", {}, ...names.map((name) => element("th", {}, name))));
    fill(byId("rows").querySelector("tbody"), ...lines);
    const [first, last, all] = [start + 1, start + rows.length, total].map(format.count);
    fill(byId("range"), `${first}–${last} of ${all}, newest file first`);
    byId("newer").disabled = start === 0;
    byId("older").disabled = start + size >= total;
  }

  #turn(pages) {
    this.#start = Math.max(this.#start + pages * this.#size, 0);
    byId("rows").scrollTop = 0;
    this.update(this.#state);
  }
}

function cell(state, result, name) {
  const value = result[name] ?? "";
  const text = name === "confidence" && value !== "" ? format.percent(value) : String(value);
  const marked = name === (result.label ? "label" : "status");
  return element("td", { title: text }, ...(marked ? [swatch(colourOf(state, result))] : []), text);
}
