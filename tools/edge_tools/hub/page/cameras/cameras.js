// The Cameras tab: the list at #cameras, and one camera at #cameras?camera=DEVICE/CAMERA.

import { address, alertsAddress, cameraAddress } from "../address.js";
import { $, element, reconcile, setText } from "../common.js";

const HEALTHY = /^ok(, realigned \([^)]*\)|, relearning its view)*$/;

const panels = [];
let cameras = null; // until the hub has answered

// `show` is called at each report of the fleet and each change of address. It gets the open camera,
// or null. A camera is its row of api/fleet, with `id` (DEVICE/CAMERA) and `device`.
export const onCamera = (show) => panels.push(show);

export function showCameras({ devices, connected }) {
  cameras = devices.flatMap((device) =>
    device.cameras.map((camera) => ({ ...camera, id: `${device.name}/${camera.name}`, device: device.name })),
  );
  if (connected) turnToCamera();
  else showCamerasAsUnknown();
}

// For when the hub is away, or has lost the broker.
export function showCamerasAsUnknown() {
  cameras &&= cameras.map((camera) => ({ ...camera, state: "unknown" }));
  turnToCamera();
}

export function turnToCamera() {
  if (!cameras) return;
  const { tab, query } = address();
  const wanted = tab === "cameras" && query.get("camera");
  const open = cameras.find((camera) => camera.id === wanted) ?? null;
  setText($("#no-cameras"), wanted ? `The hub knows of no camera ${wanted}.` : "No camera has reported yet.");
  $("#no-cameras").hidden = wanted ? Boolean(open) : cameras.length > 0;
  $("#camera-list").hidden = Boolean(open);
  $("#camera").hidden = !open;
  reconcile(
    $("#camera-list"),
    cameras,
    (camera) => camera.id,
    createLink,
    (link, camera) => showState($(".camera-state", link), camera),
  );
  if (open) {
    setText($("#camera-name"), open.id);
    showState($("#camera-state"), open);
    $("#camera-state").title = $("#camera-state").textContent; // in full, where its line cuts it short
    $("#camera-alerts").href = alertsAddress({ camera: open.id });
  }
  for (const show of panels) show(open);
}

function createLink(camera) {
  const link = Object.assign(element("a", ""), { href: cameraAddress(camera.id), className: "panel" });
  link.append(element("b", camera.id), Object.assign(element("span", ""), { className: "camera-state" }));
  return link;
}

function showState(node, { state }) {
  setText(node, state.replace(/^ok\b/, "watching"));
  node.classList.toggle("bad", !HEALTHY.test(state));
}
