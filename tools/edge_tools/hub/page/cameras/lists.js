// The lists of shapes and of rules. A row opens into the form of what is selected.

import { $, fromTemplate, reconcile, setText } from "../common.js";
import { draft, kindOf, update } from "./draft.js";

// `selection` is the draft's property that holds the selected name. `describe` gives a row's two texts.
export function showList(list, form, names, selection, describe) {
  const create = (name) => {
    const row = fromTemplate("entry");
    row.classList.add(kindOf(name));
    $("button", row).onclick = () => update({ [selection]: draft[selection] === name ? null : name, tool: null });
    return row;
  };
  reconcile(list, names, String, create, (row, name) => {
    const [caption, detail] = describe(name);
    setText($(".caption", row), caption);
    setText($(".detail", row), detail);
    $(".not-saved", row).hidden = !draft.changes.has(name);
    $("button", row).setAttribute("aria-expanded", name === draft[selection]);
    if (name === draft[selection] && form.parentNode !== row) row.append(form);
  });
  form.hidden = !draft[selection];
}
