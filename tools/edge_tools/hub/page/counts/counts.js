// The Counts tab: one line's crossings as a chart and as totals. Its choices are in the address.

import { address } from "../address.js";
import { $, $$, element, read, setText } from "../common.js";
import { count, inWords, isoDay } from "../words.js";
import { drawChart } from "./chart.js";

const REFRESH_MS = 15000;
const MAX_HOURLY_DAYS = 7; // unless a step is chosen
const MAX_OUTAGES = 5; // that are listed

const form = $("#count-filters");
let shown = { hash: null, at: 0 };

export async function refreshCounts() {
  const { hash } = location;
  if (hash === shown.hash && performance.now() - shown.at < REFRESH_MS) return;
  shown = { hash: null };
  const lines = await read("api/lines");
  if (hash !== location.hash) return;
  $("#no-lines").hidden = lines.length > 0;
  form.hidden = !lines.length;
  if (!lines.length) return void ($("#counts").hidden = true);
  const query = withDefaults(address().query, lines[0]);
  showForm(query, lines);
  const answer = await read("api/counts", query).catch((error) => error);
  if (hash !== location.hash) return;
  setText($("#counts-refused"), answer.message ?? "");
  $("#counts").hidden = answer instanceof Error;
  if (answer instanceof Error) return;
  const series = answer.series.map((one) => ({ ...one, name: `${inWords(one.direction)}, ${one.label || "no label"}` }));
  showTotals(series, answer);
  await drawChart($("#chart canvas"), { ...answer, series }, query.step);
  shown = { hash, at: performance.now() };
}

function withDefaults(chosen, firstLine) {
  const given = Object.fromEntries(chosen);
  const last = given.last ?? isoDay(new Date());
  const first = given.first ?? last;
  const step = (new Date(last) - new Date(first)) / 86400000 < MAX_HOURLY_DAYS ? "hour" : "day";
  return { ...firstLine, first, last, step, ...given, zone: Intl.DateTimeFormat().resolvedOptions().timeZone };
}

const keyOf = ({ camera, line }) => String(new URLSearchParams({ camera, line }));

function showForm(query, lines) {
  const select = form.elements.line;
  const known = new Set([...select.options].map((option) => option.value));
  for (const one of lines) if (!known.has(keyOf(one))) select.add(new Option(`${one.line} (${one.camera})`, keyOf(one)));
  const values = { ...query, line: keyOf(query), step: address().query.get("step") };
  for (const field of $$("[name]", form)) {
    const value = values[field.name] ?? "";
    const typing = field.type === "date" && field === document.activeElement;
    if (field.value !== value && !typing) field.value = value;
  }
  const { camera, line, ...everyLine } = query;
  $("#export-counts").href = `counts.csv?${new URLSearchParams(query)}`;
  $("#export-all-counts").href = `counts.csv?${new URLSearchParams(everyLine)}`;
  $("#export-all-counts").hidden = lines.length < 2;
}

function showTotals(series, { watched, outages }) {
  const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
  const rows = series.map(({ name, counts }) => {
    const row = element("tr", "");
    const known = counts.some((each) => each !== null);
    row.append(element("td", name), element("td", known ? sum(counts).toLocaleString() : "not known"));
    return row;
  });
  $("#count-totals").replaceChildren(...rows);
  const share = sum(watched) / (watched.length || 1);
  const percent = share > 0 && share < 0.01 ? "under 1" : Math.round(100 * share);
  setText($("#count-watched"), `Counts are known for ${percent}% of this time. Grey marks the rest.`);
  const notes = outages.slice(0, MAX_OUTAGES).map(outageNote);
  if (outages.length > MAX_OUTAGES) notes.push(`The export has these and ${outages.length - MAX_OUTAGES} more.`);
  $("#count-outages").replaceChildren(...notes.map((note) => element("p", note)));
}

function outageNote(outage) {
  const at = (seconds) => new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const span = `between ${at(outage.start)} and ${at(outage.end)}`;
  return `Not in these figures: ${count(outage.count, "crossing")} at unknown times ${span}, when the hub did not hear the camera.`;
}

// Only what was chosen goes into the address, so that a page left on "today" follows the date.
form.onchange = ({ target: { name, value } }) => {
  const { query } = address();
  for (const [key, text] of name === "line" ? new URLSearchParams(value) : [[name, value]]) {
    if (text) query.set(key, text);
    else query.delete(key);
  }
  location.hash = `#counts?${query}`;
};
form.onsubmit = (event) => event.preventDefault();
