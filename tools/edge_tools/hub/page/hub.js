import { offerChoices, refreshAlerts } from "./alerts.js";
import { $, ask, element, reconcile } from "./common.js";
import { showDevices } from "./devices.js";

const ALERTS_EVERY_MS = 1500;
const FLEET_EVERY_MS = 4000;
const MOST_PROBLEMS = 4; // above the alerts; the rest are under Devices

function showProblems(problems) {
  const hidden = problems.length - MOST_PROBLEMS;
  const lines = hidden > 1 ? [...problems.slice(0, MOST_PROBLEMS), `and ${hidden} more, under Devices`] : problems;
  reconcile($("#problems"), lines, String, (line) => element("li", line), () => {});
}

async function refreshFleet() {
  const fleet = await (await ask("api/fleet")).json();
  const troubled = fleet.devices.filter((device) => device.problems.length);
  showProblems([...fleet.problems, ...troubled.map((device) => `${device.name}: ${device.problems.join("; ")}`)]);
  offerChoices(fleet.cameras, fleet.kinds);
  showDevices([...troubled, ...fleet.devices.filter((device) => !device.problems.length)]);
}

async function keepDoing(work, milliseconds) {
  try {
    if (!document.hidden) await work();
  } catch (error) {
    showProblems([`The hub does not answer, so this page is out of date (${error.message}).`]);
  }
  setTimeout(keepDoing, milliseconds, work, milliseconds);
}

function showTab() {
  const tab = location.hash === "#devices" ? "#devices" : "#alerts";
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.hash === tab);
    $(`${link.hash}-tab`).hidden = link.hash !== tab;
  }
}

addEventListener("hashchange", showTab);
showTab();
keepDoing(refreshAlerts, ALERTS_EVERY_MS);
keepDoing(refreshFleet, FLEET_EVERY_MS);
