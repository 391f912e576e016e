// The tabs, and keeping each up to date.

import { refreshActivity } from "./activity.js";
import { address } from "./address.js";
import { refreshAlerts, showEndsAsUnknown, turnToAddress } from "./alerts.js";
import { showSilenced } from "./arming.js";
import { showCameras, showCamerasAsUnknown, turnToCamera } from "./cameras/cameras.js";
import "./cameras/missed.js";
import "./cameras/editor.js";
import { $, $$, read, setText } from "./common.js";
import { refreshCounts } from "./counts/counts.js";
import { showDevices, showDevicesAsUnknown } from "./devices.js";
import { offerChoices } from "./filters.js";
import { showProblems } from "./problems.js";
import { refreshReceivers } from "./receivers.js";
import "./review.js";

const ALERTS_EVERY_MS = 750; // so that an alert is on show within 2 s
const FLEET_EVERY_MS = 3000;
const MAX_PROBLEMS = 4; // in the band; the rest are under Devices

async function refreshFleet() {
  const fleet = await read("api/fleet").catch((error) => {
    showDevicesAsUnknown();
    showCamerasAsUnknown();
    showEndsAsUnknown();
    throw error;
  });
  document.body.classList.toggle("viewer", fleet.user.role === "viewer");
  setText($("#user"), fleet.user.role === "viewer" ? `${fleet.user.name} (viewer)` : fleet.user.name);
  offerChoices(fleet.choices);
  showSilenced(fleet);
  const troubled = fleet.devices.filter((device) => device.problems.length);
  showDevices([...troubled, ...fleet.devices.filter((device) => !device.problems.length)]);
  showCameras(fleet);
  if (!fleet.connected) showDevicesAsUnknown();
  const lines = fleet.connected ? troubled.map((device) => `${device.name}: ${device.problems.join("; ")}`) : [];
  const more = lines.length - MAX_PROBLEMS;
  if (more > 1) lines.splice(MAX_PROBLEMS, more, `and ${more} more, under Devices`);
  return [...fleet.problems, ...lines];
}

const refreshTab = async () => ({ counts: refreshCounts, devices: refreshReceivers, activity: refreshActivity })[address().tab]?.();

// `work` may give problems to show. Its failure is one too, until it next succeeds.
async function attempt(source, work) {
  showProblems(source, (await work().catch((error) => [`${error.message} This page is out of date.`])) ?? []);
}

async function keepDoing(source, work, milliseconds) {
  await attempt(source, work);
  setTimeout(keepDoing, milliseconds, source, work, milliseconds);
}

function showTab() {
  const { tab } = address();
  for (const link of $$("nav a")) {
    link.setAttribute("aria-current", link.dataset.tab === tab);
    $(`#${link.dataset.tab}-tab`).hidden = link.dataset.tab !== tab;
  }
  turnToAddress();
  turnToCamera();
}

addEventListener("hashchange", () => {
  showTab();
  attempt("alerts", refreshAlerts);
  attempt("tab", refreshTab);
});
showTab();
keepDoing("alerts", refreshAlerts, ALERTS_EVERY_MS);
keepDoing("fleet", refreshFleet, FLEET_EVERY_MS);
keepDoing("tab", refreshTab, FLEET_EVERY_MS);
