// Everything on the page is built here from nodes and text, so a name is never read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function swatch(background) {
  const node = element("i", { className: "swatch" });
  node.style.background = background;
  return node;
}

/** Leaves equal content alone, so that a selection or an open menu survives an update. */
export function fill(node, ...children) {
  const fresh = node.cloneNode(false);
  fresh.append(...children);
  if (!fresh.isEqualNode(node)) node.replaceChildren(...fresh.childNodes);
}

export const note = (text, className = "quiet") => element("p", { className }, text);
export const checked = (name) => document.querySelector(`[name=${name}]:checked`).value;
export const radio = (name, value) => document.querySelector(`[name=${name}][value=${value}]`);

/** Gives a menu these [value, text] pairs, and keeps its choice if that is among them. */
export function offer(menu, pairs, value = menu.value) {
  fill(menu, ...pairs.map(([value, text]) => element("option", { value }, text)));
  if (menu.value !== value && pairs.some(([each]) => each === value)) menu.value = value;
  return menu.value;
}

export function bar(value, colour) {
  const node = element("progress", { value });
  node.style.setProperty("--fill", colour);
  return node;
}

export const address = (route, query) => `${route}?${new URLSearchParams(query)}`;

async function accepted(request) {
  const response = await request;
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const ask = (route, query) => accepted(fetch(address(route, query)));

export async function tell(route, body = {}) {
  return (await accepted(fetch(route, { method: "POST", body: JSON.stringify(body) }))).json();
}

export const askJson = async (route, query) => (await ask(route, query)).json();
