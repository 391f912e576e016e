// A camera's shapes and rules: those that it runs, and this page's changes to them.
// They are entries of its settings, named like `areas.yard`, `rules.night` and `mask.3fa2c1b0`.

import { cameraApi } from "../address.js";
import { ask } from "../common.js";
import { onCamera } from "./cameras.js";

export const kindOf = (name) => name.split(".")[0];
export const ownName = (name) => name.slice(name.indexOf(".") + 1);
export const isSame = (one, other) => JSON.stringify(one ?? null) === JSON.stringify(other ?? null);

class Draft {
  saved = null; // until the hub has answered
  changes = new Map(); // for each entry, {before, after}; null stands for no entry
  shape = null; // the names of what is selected
  rule = null;
  tool = null; // the kind of shape that is being drawn

  constructor(id) {
    this.path = cameraApi(id);
  }

  get(name) {
    return (this.changes.has(name) ? this.changes.get(name).after : this.saved?.[name]) ?? null;
  }

  names(...kinds) {
    const all = [...new Set([...Object.keys(this.saved ?? {}), ...this.changes.keys()])];
    return kinds.flatMap((kind) => all.filter((name) => kindOf(name) === kind && this.get(name) !== null));
  }

  // `name`, with a number after it if that is taken.
  unused(name) {
    const isTaken = (one) => this.changes.has(one) || one in this.saved;
    let number = 2;
    while (isTaken(`${name} ${number}`)) number += 1;
    return isTaken(name) ? `${name} ${number}` : name;
  }

  set(name, after) {
    const { before } = this.changes.get(name) ?? { before: this.get(name) };
    if (isSame(before, after)) this.changes.delete(name);
    else this.changes.set(name, { before, after });
    this.problem = null;
  }

  // The entries that somebody else has changed since this page began to.
  conflicts() {
    return [...this.changes].filter(([name, { before }]) => !isSame(before, this.saved[name])).map(([name]) => name);
  }

  async post(action, more, milliseconds) {
    const body = { changes: Object.fromEntries(this.changes), ...more };
    return (await ask(`${this.path}/${action}`, body, milliseconds)).json();
  }
}

const drafts = new Map(); // so changes outlast a look at another camera or tab
const painters = [];
export let draft = null; // of the open camera

export const onDraft = (paint) => painters.push(paint);
export const mayEdit = () => Boolean(draft?.saved) && !document.body.classList.contains("viewer");

// Call after any change, with the properties of the draft to set.
export function update(properties) {
  if (!draft) return;
  Object.assign(draft, properties);
  for (const key of ["shape", "rule"]) if (draft.get(draft[key]) === null) draft[key] = null;
  for (const paint of painters) paint();
}

onCamera((camera) => {
  if (camera && !drafts.has(camera.id)) drafts.set(camera.id, new Draft(camera.id));
  if (draft && draft !== drafts.get(camera?.id)) draft.tool = null;
  draft = drafts.get(camera?.id) ?? null;
  update();
});

addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((each) => each.changes.size)) event.preventDefault();
});
