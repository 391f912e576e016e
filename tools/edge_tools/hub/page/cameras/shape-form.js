// Naming and deleting shapes.

import { $, setText } from "../common.js";
import { draft, kindOf, mayEdit, onDraft, ownName, update } from "./draft.js";
import { showList } from "./lists.js";
import { plain, renameInRules, rulesNaming } from "./sentences.js";
import { KINDS, captionOf, hasName, nounOf } from "./shapes.js";

const EFFECTS = {
  areas: "Rules can use it, and alerts in it carry its name.",
  lines: "Its crossings are counted, and rules can use it.",
  mask: "Nothing under it is analysed, stored or shown.",
  ignore: "Nothing in it is learned or reported. It stays visible.",
};

const form = $("#shape-form");
const fields = form.elements;
let shown = null; // the value that the form was filled from

function rename(old, own) {
  const name = `${kindOf(old)}.${own}`;
  const isTaken = draft.names(kindOf(old)).some((each) => each !== old && plain(ownName(each)) === plain(own));
  shown = null;
  if (isTaken) return update({ problem: `Another ${nounOf(old).toLowerCase()} is named ${own}.` });
  if (!own || name === old) return update();
  renameInRules(old, own);
  draft.set(name, { ...draft.get(old), name: own });
  draft.set(old, null);
  update({ shape: name });
}

// Not on a touch screen, whose keyboard would cover the picture.
export function askForName() {
  if (!hasName(draft.shape) || matchMedia("(pointer: coarse)").matches) return;
  fields.name.focus({ preventScroll: true });
  fields.name.select();
}

function remove() {
  const [rule] = hasName(draft.shape) ? rulesNaming(draft.shape) : [];
  if (rule)
    return update({ problem: `The rule ${ownName(rule)} uses ${ownName(draft.shape)}. Change or delete it first.` });
  draft.set(draft.shape, null);
  update();
}

// A field that is removed while it has the focus fires its change in the midst of that.
fields.name.onchange = () => {
  const [old, own] = [draft.shape, fields.name.value.trim()];
  if (old) queueMicrotask(() => draft?.get(old) && rename(old, own));
};
fields.feet.onchange = () => {
  draft.set(draft.shape, { ...draft.get(draft.shape), feet: fields.feet.checked });
  update();
};
fields.remove.onclick = remove;
form.onsubmit = (event) => event.preventDefault();
addEventListener("keydown", ({ key, target }) => {
  if (key === "Delete" && mayEdit() && draft.shape && !target.closest("input, select, dialog")) remove();
});

onDraft(() => {
  const names = draft.names(...KINDS);
  showList($("#shape-list"), form, names, "shape", (name) => [captionOf(name), hasName(name) ? nounOf(name) : ""]);
  $("#no-shapes").hidden = names.length > 0 || !draft.saved;
  if (!draft.shape) return;
  $("fieldset", form).disabled = !mayEdit();
  $(".named", form).hidden = !hasName(draft.shape);
  setText($(".effect", form), EFFECTS[kindOf(draft.shape)]);
  if (shown === draft.get(draft.shape)) return;
  shown = draft.get(draft.shape);
  fields.name.value = shown.name ?? "";
  fields.feet.checked = Boolean(shown.feet);
});
