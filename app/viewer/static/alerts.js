// What must not be missed: a question for the operator, a silent run, warnings and errors.

import { byId, element, fill, tell } from "./dom.js";
import * as format from "./format.js";

const MOST = 3;
const SILENCES = {
  silent: "The run has sent nothing for several seconds. Look at its terminal.",
  lost: "The viewer does not answer, so this page is no longer up to date.",
};
const KEY = `dismissed ${location.pathname}`;
let latest = { alarms: [] };
let refusal = "";

export function showAlerts(state = latest, phase = state.phase) {
  latest = state;
  const live = phase === "live" ? state.notice : null;
  const unseen = state.alarms.filter(({ id }) => id > Number(sessionStorage.getItem(KEY))).toReversed();
  const distinct = unseen.filter(({ message }, at) => at === unseen.findIndex((each) => each.message === message));
  const worstFirst = distinct.toSorted((one, other) => (other.level === "error") - (one.level === "error"));
  const banners = worstFirst.slice(0, MOST).map(({ level, time, message }, at) => {
    const more = unseen.length > MOST ? `Dismiss all ${unseen.length}` : unseen.length > 1 ? "Dismiss all" : "Dismiss";
    const buttons = at ? [] : [button(more, { dismiss: unseen[0].id })];
    return banner(level, `${level === "error" ? "Error" : "Warning"} at ${format.clock(time)}.`, message, buttons);
  });
  if (live?.question) banners.unshift(question(live.question));
  if (phase in SILENCES) banners.unshift(banner("error", "", SILENCES[phase], []));
  if (refusal) banners.unshift(banner("error", "Not done.", refusal, [button("Close", { close: 1 })]));
  fill(byId("alerts"), ...banners);
  document.title = `${banners.length ? "⚠ " : ""}${state.name ?? ""} · Spectide`;
  byId("pause").hidden = !live || !(state.plates.length || live.paused);
  byId("pause").value = live?.paused ? "resume" : "pause";
  fill(byId("pause"), live?.paused ? "Resume" : "Pause");
}

function question({ key, text, choices }) {
  const buttons = choices.map((answer) => button(answer, { question: key, answer }));
  const typed = element("input", { ariaLabel: "Your answer", placeholder: "Type, then press Enter" });
  typed.dataset.question = key;
  return banner("error", "The run needs a hand.", text, buttons.length ? buttons : [typed]);
}

function banner(className, title, text, buttons) {
  return element("div", { className }, element("p", {}, element("strong", {}, title), ` ${text}`), ...buttons);
}

function button(text, data) {
  const node = element("button", {}, text);
  Object.assign(node.dataset, data);
  return node;
}

async function order(body) {
  refusal = await tell("order", body).then(() => "", (error) => error.message);
  showAlerts();
}

byId("alerts").onclick = ({ target: { dataset } }) => {
  if (dataset.answer) return order({ do: "answer", ...dataset });
  if (dataset.dismiss) sessionStorage.setItem(KEY, dataset.dismiss);
  if (dataset.close) refusal = "";
  showAlerts();
};
byId("alerts").onkeydown = ({ key, target }) => {
  if (key === "Enter" && target.matches("input")) order({ do: "answer", ...target.dataset, answer: target.value });
};
byId("pause").onclick = ({ target }) => order({ do: target.value });
