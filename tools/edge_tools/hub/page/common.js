// Whatever a device said goes into the page through textContent, never as markup.

export const $ = (selector, within = document) => within.querySelector(selector);
export const fromTemplate = (id) => $(`template#${id}`).content.firstElementChild.cloneNode(true);
export const when = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
export const inWords = (kind) => kind.charAt(0).toUpperCase() + kind.slice(1).replaceAll("_", " ");

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text; // rewriting would drop a selection
}

export function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

// A GET, or with a body a POST. Throws the hub's own words if it refuses.
export async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const address = new URL(path, location.origin + location.pathname); // without any password
  const response = await fetch(address, body ? post : { signal: AbortSignal.timeout(20000) });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

// Make `list` show `items` in order. Nodes are kept, so a playing clip or an open panel stays.
export function reconcile(list, items, keyOf, create, update) {
  const keys = new Set(items.map(keyOf));
  const nodes = new Map();
  for (const node of [...list.children]) {
    if (keys.has(node.key)) nodes.set(node.key, node);
    else if (!node.inUse?.()) node.remove();
  }
  let next = list.firstElementChild;
  for (const item of items) {
    const node = nodes.get(keyOf(item)) ?? Object.assign(create(item), { key: keyOf(item) });
    if (node === next) next = next.nextElementSibling;
    else list.insertBefore(node, next);
    update(node, item);
  }
}
