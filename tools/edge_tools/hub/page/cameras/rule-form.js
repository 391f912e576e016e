// Building a rule from the camera's areas and lines. Each change of a field goes into the draft at once.

import { $, $$, reconcile } from "../common.js";
import { draft, isSame, kindOf, mayEdit, onDraft, ownName, update } from "./draft.js";
import { showList } from "./lists.js";
import { ANYWHERE, fullRule, isTimed, placesFor, toFields, toText } from "./sentences.js";
import { waysAcross } from "./shapes.js";

const form = $("#rule-form");
const fields = form.elements;
let shown = {}; // the name and value of the rule that the fields hold

function offer(select, values, caption) {
  reconcile(select, values, String, (value) => new Option(caption(value), value));
}

// Show the fields that this kind of rule needs, with their choices.
function adapt() {
  const does = fields.does.value;
  const needed = {
    who: does !== "text",
    where: does !== "text",
    way: does === "cross",
    time: isTimed(does),
    when: does === "text",
    zone: fields.schedule.value,
  };
  for (const label of $$("[data-field]", form)) label.hidden = !needed[label.dataset.field];
  offer(fields.where, placesFor(does), (place) => (place === ANYWHERE ? "the whole picture" : ownName(place)));
  const ways = does === "cross" && fields.where.value ? waysAcross(fields.where.value) : [];
  offer(fields.way, ["", ...ways], (way) => (way ? `going ${way}` : "either way"));
}

function fill(rule) {
  const simple = toFields(rule.when) ?? { does: "text" };
  const values = { ...simple, when: rule.when, title: "", severity: "warning", schedule: "", ...rule };
  values.zone = draft.get("time_zone") ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  for (const [name, value] of Object.entries(values)) {
    fields[name].value = value;
    adapt(); // the choices of later fields depend on this one
  }
}

function read({ target }) {
  adapt();
  const given = Object.fromEntries([...fields].map((field) => [field.name, field.value?.trim()]));
  if (given.does !== "text") fields.when.value = given.when = toText({ ...given, where: fields.where.value });
  const rule = { when: given.when };
  if (given.title) rule.title = given.title;
  if (given.severity !== "warning") rule.severity = given.severity;
  if (given.schedule) rule.schedule = given.schedule;
  draft.set(draft.rule, Object.keys(rule).length > 1 ? rule : rule.when);
  if (target === fields.zone || !draft.get("time_zone")) draft.set("time_zone", given.zone);
  dropUnusedZone();
  shown = { name: draft.rule, value: draft.get(draft.rule) };
  update();
}

function dropUnusedZone() {
  if (!draft.names("rules").some((name) => fullRule(name).schedule)) draft.changes.delete("time_zone");
}

$("#add-rule").onclick = () => {
  const places = draft.names("areas", "lines");
  const where = places.includes(draft.shape) ? draft.shape : (places.at(-1) ?? ANYWHERE);
  const rule = draft.unused("rules.rule");
  draft.set(rule, toText({ does: kindOf(where) === "lines" ? "cross" : "in", where }));
  update({ rule, shape: null, tool: null });
  form.scrollIntoView({ block: "nearest" });
};

// A new rule is named after its title or its place when its form closes. Alerts carry the name, so a saved one stays.
function nameNewRules() {
  for (const old of draft.names("rules").filter((name) => !(name in draft.saved) && name !== draft.rule)) {
    const { title, when } = fullRule(old);
    const own = (title ?? ownName(toFields(when)?.where ?? ANYWHERE))
      .toLowerCase()
      .replace(/[^\p{L}\p{M}\p{N}]+/gu, " ")
      .trim()
      .slice(0, 70)
      .replaceAll(" ", "_");
    if (!own || ownName(old).startsWith(own)) continue;
    draft.set(draft.unused(`rules.${own}`), draft.get(old));
    draft.set(old, null);
  }
}

form.oninput = read;
form.onsubmit = (event) => event.preventDefault();
fields.remove.onclick = () => {
  draft.set(draft.rule, null);
  dropUnusedZone();
  update();
};
$("#time-zones").append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));

function describe(name) {
  const { title, when, severity, schedule } = fullRule(name);
  return [title ?? ownName(name), [when, severity, schedule].filter(Boolean).join(" · ")];
}

onDraft(() => {
  nameNewRules();
  const names = draft.names("rules");
  showList($("#rule-list"), form, names, "rule", describe);
  $("#no-rules").hidden = names.length > 0 || !draft.saved;
  $("#add-rule").disabled = !mayEdit();
  $("fieldset", form).disabled = !mayEdit();
  for (const option of fields.does.options)
    option.disabled = option.value !== "text" && !placesFor(option.value).length;
  if (!draft.rule) return (shown = {});
  if (shown.name !== draft.rule || !isSame(shown.value, draft.get(draft.rule))) fill(fullRule(draft.rule));
  else adapt();
  shown = { name: draft.rule, value: draft.get(draft.rule) };
});
