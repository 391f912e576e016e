// The filter form, which writes to the address and is filled from it.

import { alertsAddress } from "./address.js";
import { $, $$, setText } from "./common.js";
import { inWords, isoDay } from "./words.js";

const form = $("#filters");
const fields = $$("[name]", form);

export function showFilters(query) {
  for (const field of fields) {
    const value = query.get(field.name) ?? "";
    if (field.options) offer(field, [value]);
    if (field.value !== value) field.value = value; // setting a date would interrupt its typing
  }
  const used = fields.filter((field) => field.value).length;
  setText($("#show-filters"), used ? `Filters (${used})` : "Filters");
  $("#export").href = `alerts.csv?${new URLSearchParams(hubFilters(query))}`;
}

// The address's filters as the hub takes them, with dates and times as Unix time.
export function hubFilters(query) {
  const { from, from_time, to, to_time, before, ...filters } = Object.fromEntries(query);
  if (from || from_time) filters.since = unixTime(from, from_time || "00:00");
  if (to || to_time) filters.until = unixTime(to, to_time || "23:59") + 60;
  return filters;
}

// By the browser's time zone. With no date it is today.
function unixTime(date, time) {
  return new Date(`${date || isoDay(new Date())}T${time}`) / 1000;
}

export function offerChoices(choices) {
  for (const [name, values] of Object.entries(choices)) offer(form.elements[name], values);
}

function offer(select, values) {
  const words = ["kind", "label", "severity"].includes(select.name) ? inWords : String;
  const known = new Set([...select.options].map((option) => option.value));
  for (const value of values) if (!known.has(value)) select.add(new Option(words(value), value));
}

function setOpen(open) {
  form.hidden = !open;
  $("#show-filters").setAttribute("aria-expanded", open);
}

form.onchange = () => (location.hash = alertsAddress([...new FormData(form)].filter(([, value]) => value)));
form.onsubmit = (event) => event.preventDefault();
$("#show-filters").onclick = () => {
  setOpen(form.hidden || scrollY > form.offsetHeight);
  scrollTo(0, 0);
};
setOpen(matchMedia("(min-width: 52rem)").matches);
