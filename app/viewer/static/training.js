// Training on the regions, each model's held-out accuracy, and applying one.

import { address, bar, byId, element, fill, note, offer, radio, tell } from "./dom.js";
import * as format from "./format.js";

const GOOD = 0.9;
const mean = (numbers) => format.sum(numbers) / numbers.length;

export class Training {
  #outlines;
  #changed;
  #chosen = null; // until the user chooses or trains one, the model in use
  #busy = "";
  #shown;
  #warmed = false;

  constructor(outlines, changed) {
    [this.#outlines, this.#changed] = [outlines, changed];
    byId("train").onclick = () => this.#train();
    byId("apply").onclick = () => this.#apply(byId("models").value);
    byId("models").onchange = ({ target }) => {
      this.#chosen = target.value;
      changed();
    };
  }

  update(state, { made, recipes }, visible) {
    if (!visible) return;
    if (!this.#warmed) {
      [this.#warmed, byId("at-once").checked] = [true, !state.model];
      tell("warm").catch(() => {}); // Train starts it too, and then says what is wrong
    }
    offer(byId("recipe"), [["", "Quick: PCA-LDA"], ...recipes.map((name) => [name, name])]);
    byId("train").disabled = Boolean(this.#busy);
    fill(byId("train"), this.#busy === "train" ? "Training…" : "Train");

    const trained = made.filter((each) => !each.picture);
    const given = Object.keys(state.models).filter((digest) => !trained.some((each) => each.digest === digest));
    const pairs = [
      ...given.map((digest) => [digest, `Given model ${digest.slice(0, 6)}`]),
      ...trained.map((each, at) => [each.digest, `Model ${at + 1} · ${format.clock(each.time)}`]),
    ];
    byId("model-panel").hidden = !pairs.length;
    const marked = pairs.toReversed().map(([digest, text]) => [digest, digest === state.model ? `${text} ✓` : text]);
    const digest = offer(byId("models"), marked, this.#chosen ?? state.model);
    byId("apply").disabled = Boolean(this.#busy) || digest === state.model;
    byId("apply").className = "primary";
    const verb = digest === state.model ? "In use" : digest in state.models ? "Go back" : "Apply";
    fill(byId("apply"), this.#busy === "apply" ? "Applying…" : verb);
    byId("download").href = address("model.onnx", { digest });
    if (digest === this.#shown) return;
    this.#shown = digest;
    const model = trained.find((each) => each.digest === digest);
    byId("scores").replaceChildren(...(model ? this.#scores(model) : [note(state.models[digest]?.join(", ") ?? "")]));
    if (this.#chosen) byId("model-panel").scrollIntoView({ block: "nearest" });
  }

  #scores({ scores, names, classes, colours, warnings, method }) {
    const tested = [...Map.groupBy(scores.filter(({ accuracy }) => accuracy !== null), ({ label }) => label).values()];
    const overall = tested.length ? format.percent(mean(tested.map((own) => mean(own.map(({ accuracy }) => accuracy))))) : "not tested";
    const scope = tested.length && tested.length < classes.length ? `, ${tested.length} of ${classes.length} classes` : "";
    const title = `${method}. Each region is classified by a model trained without it. This is the mean over regions, then classes.`;
    const headline = element("p", { className: "headline", title }, `Held-out accuracy${scope}`, element("strong", {}, overall));
    const order = ({ label, region }) => `${label} ${names[region]}`;
    const rows = scores.toSorted((one, other) => order(one).localeCompare(order(other), "en", { numeric: true })).map((score) => {
      const { region, label, pixels, accuracy, taken_for: other } = score;
      const name = element("span", { title: `${names[region]}: ${format.plural(pixels, "pixel")} of ${label}` }, names[region]);
      const result = accuracy === null
        ? [element("span", { className: "caution" }, "not tested"), element("span", {}, "–")]
        : [bar(accuracy, colours[classes.indexOf(label)]), element("span", {}, format.percent(accuracy))];
      const why = accuracy !== null && accuracy < GOOD ? [element("small", {}, other ? `Most errors are ${other}` : "Most errors got no label")] : [];
      return this.#outlines.link(element("p", { className: "share" }, name, ...result, ...why), region);
    });
    return [headline, ...warnings.slice(0, -1).map((text) => note(text, "caution")), ...rows, note(warnings.at(-1))];
  }

  async #train() {
    const made = await this.#work("train", { recipe: byId("recipe").value });
    if (!made) return;
    this.#chosen = made.digest;
    if (byId("at-once").checked) await this.#apply(made.digest);
    this.#changed();
  }

  async #apply(digest) {
    radio("layer", "class").click();
    radio("tool", "inspect").click();
    const applied = await this.#work("apply", { digest });
    if (applied?.kept) say(`${format.plural(applied.kept, "file")} could not be read again, and kept the old result.`, "caution");
  }

  async #work(route, body) {
    this.#busy = route;
    say("", "");
    this.#changed();
    const answer = await tell(route, body).catch((error) => say(error.message, "problem"));
    this.#busy = "";
    this.#changed();
    return answer;
  }
}

function say(textContent, className) {
  Object.assign(byId("train-note"), { textContent, className });
}
