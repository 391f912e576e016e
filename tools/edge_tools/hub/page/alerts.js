// The list of alerts. While somebody uses it, no card comes, goes or moves: new ones are counted.

import { address, alertsAddress } from "./address.js";
import { cards, createCard, selectedCards, updateCard } from "./card.js";
import { $, $$, read, reconcile, setText } from "./common.js";
import { hubFilters, showFilters } from "./filters.js";
import { saveCount } from "./marks.js";

const IDLE_MS = 30000; // with no input, after which new alerts come in by themselves
const REACTION_MS = 1000; // a click this soon after the list moved was aimed at the list before

const list = $("#alert-list");
let query = null; // of the address on show
let loaded = false;
let revision = null; // the hub's, when this filter's newest page was loaded; later alerts are new
const seen = new Set(); // the numbers of those that have been on show since
let generation = 0; // an answer to a question about an earlier list is dropped
let usedAt = -Infinity;
let movedAt = -Infinity;

export const hasJustMoved = () => performance.now() - movedAt < REACTION_MS;

// Show the list that the address asks for, unless it is on show.
// Behind another tab there is always a list, so that new alerts are counted there too.
export function turnToAddress(afresh = false) {
  const wanted = address().tab === "alerts" ? address().query : (query ?? new URLSearchParams());
  if (!afresh && query && String(wanted) === String(query)) return;
  if (!query || String(newest(wanted)) !== String(newest(query))) revision = null;
  query = wanted;
  showFilters(query);
  list.classList.toggle("single", query.has("alert"));
  if (!query.has("alert")) $("nav a").href = alertsAddress(query);
  $("#newest").href = query.has("alert") ? $("nav a").href : alertsAddress(newest(query));
  $("#newest").hidden = !query.has("before") && !query.has("alert");
  loaded = false;
  generation++;
  show([]);
  scrollTo(0, 0);
}

export async function refreshAlerts() {
  if (!loaded) return load();
  const asked = [generation, saveCount()].join();
  const shown = cards().map((card) => card.key);
  const news = await read("api/alerts/news", { ...hubFilters(counted()), revision, shown });
  if (asked !== [generation, saveCount()].join()) return;
  for (const alert of news.alerts) updateCard(cards().find((card) => card.key === alert.number), alert);
  const fresh = news.numbers.filter((number) => !seen.has(number)).length;
  if (fresh && isUnattended()) await load(isUnattended);
  else showCount(fresh, news.more);
}

// For when the hub is away.
export function showEndsAsUnknown() {
  for (const card of cards()) if (card.alert.state === "ongoing") updateCard(card, { ...card.alert, state: "unknown" });
}

async function load(stillWanted = () => true) {
  const mine = generation;
  const page = await read("api/alerts", { ...hubFilters(query), before: query.get("before") ?? "" });
  const late = revision === null || query.has("before") ? [] : await lateAlerts(page.alerts);
  if (mine !== generation || !stillWanted()) return;
  generation++;
  if (revision === null || !query.has("before")) {
    revision = page.revision;
    seen.clear();
    showCount(0);
  }
  const alerts = [...late, ...page.alerts];
  for (const alert of alerts) seen.add(alert.number);
  if (loaded && cards().length) movedAt = performance.now();
  loaded = true;
  show(alerts, page.next);
}

// New alerts that are too old for the newest page, as from a box that was offline. They go on top.
async function lateAlerts(page) {
  const { alerts } = await read("api/alerts", { ...hubFilters(query), revision });
  const oldest = page.at(-1)?.time;
  return alerts.filter((alert) => alert.time < oldest && !seen.has(alert.number));
}

function show(alerts, next) {
  const clips = $$("video[src]", list);
  reconcile(list, alerts, (alert) => alert.number, createCard, updateCard);
  for (const video of clips) if (!video.isConnected) URL.revokeObjectURL(video.src);
  list.dispatchEvent(new Event("change")); // the selection may have shrunk
  $("#no-alerts").hidden = !loaded || alerts.length > 0 || query.has("alert");
  $("#no-such-alert").hidden = !loaded || alerts.length > 0 || !query.has("alert");
  $("#older").hidden = !next;
  $("#older").href = alertsAddress([...newest(query), ["before", next]]);
}

function showCount(fresh, more = false) {
  $("#new-alerts").hidden = !fresh;
  setText($("#new-alerts"), `${fresh}${more ? "+" : ""} new`);
  document.title = fresh ? `(${fresh}) edgewatch` : "edgewatch";
}

function isUnattended() {
  if (address().tab !== "alerts" || document.hidden || query.has("before") || query.has("alert")) return false;
  const clipInUse = $(".clip:disabled", list) || $$("video", list).some((video) => !video.paused);
  const pointedAt = matchMedia("(hover: hover)").matches && list.matches(":hover");
  const inUse = performance.now() - usedAt < IDLE_MS || scrollY > 0 || pointedAt || clipInUse;
  return !cards().length || !(inUse || selectedCards().length);
}

function newest(of) {
  return new URLSearchParams([...of].filter(([name]) => name !== "before"));
}

// The filters that a new alert must pass to be counted. One alert's own address has none.
const counted = () => (query.has("alert") ? new URLSearchParams() : newest(query));

// Load this filter's newest page afresh, from any tab.
export function turnToNewest() {
  history.pushState(null, "", alertsAddress(counted()));
  turnToAddress(true);
  dispatchEvent(new Event("hashchange"));
}

for (const name of ["pointermove", "pointerdown", "keydown", "wheel"]) {
  addEventListener(name, () => (usedAt = performance.now()), { passive: true });
}
