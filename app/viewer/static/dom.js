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

export async function ask(route, query) {
  const response = await fetch(`${route}?${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const askJson = async (route, query) => (await ask(route, query)).json();
