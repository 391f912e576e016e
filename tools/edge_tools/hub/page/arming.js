// Arming, disarming and snoozing, and the band that names what is silenced in every view.

import { cameraAddress, cameraApi } from "./address.js";
import { onCamera } from "./cameras/cameras.js";
import { $, $$, ask, element, fromTemplate, reconcile, setText } from "./common.js";
import { count, duration } from "./words.js";

const ANSWER_MS = 70000; // a little longer than the hub waits for a camera
const MAX_NAMED = 3; // failures that are spelt out
const DONE = { arm: "Armed", disarm: "Disarmed", snooze: "Snoozed" };

let silenced = [];
let everyCamera = [];
let open = null; // the id of the camera on show

const forOne = createControls(() => [open]);
const forAll = Object.assign(createControls(() => everyCamera), { hidden: true });
$("#lists").prepend(forOne); // not above the picture, which its result would move
$("#camera-list").before(forAll);

// The band shows what the cameras report, never what was only asked of them.
export function showSilenced(fleet) {
  silenced = fleet.silenced;
  everyCamera = fleet.devices.flatMap((device) => device.cameras.map((camera) => `${device.name}/${camera.name}`));
  setText($("#silenced-count"), `Silenced on ${count(silenced.length, "camera")}:`);
  $("#silenced").hidden = !silenced.length;
  reconcile($("#silenced-list"), silenced, (camera) => camera.name, createEntry, (entry, camera) =>
    setText(entry, `${camera.name} (${silence(camera)})`),
  );
}

const createEntry = ({ name }) => Object.assign(element("a", ""), { href: cameraAddress(name) });

function silence({ arming, snooze_seconds, off_schedule }) {
  const left = snooze_seconds ? ` for ${duration(Math.ceil(snooze_seconds / 60) * 60)}` : "";
  const schedules = off_schedule.length && `outside ${off_schedule.map(scheduleName).join(" and ")}`;
  return [arming !== "armed" && arming + left, schedules].filter(Boolean).join(", ");
}

// From the setting's name: schedule, schedules.KIND or rules.NAME.
const scheduleName = (setting) =>
  setting === "schedule" ? "its schedule" : `the schedule of ${setting.replace(/^schedules\./, "").replace(/^rules\./, "rule ")}`;

onCamera((camera) => {
  if (open !== (camera?.id ?? null)) setText($(".result", forOne), "");
  open = camera?.id ?? null;
  const own = silenced.find(({ name }) => name === open);
  const state = [(!own || own.arming === "armed") && "armed", own && silence(own)].filter(Boolean).join(", ");
  setText($(".subject", forOne), camera?.state === "unknown" ? "Arming unknown" : state[0].toUpperCase() + state.slice(1));
  setText($(".subject", forAll), `All ${everyCamera.length} cameras`);
  forAll.hidden = Boolean(camera) || everyCamera.length < 2;
});

function createControls(chosen) {
  const controls = fromTemplate("arming");
  for (const button of $$("button", controls)) {
    button.onclick = async () => {
      const [cameras, action] = [chosen(), button.dataset.do];
      if (cameras.length > 1 && action !== "arm" && !confirm(`${button.textContent} all ${cameras.length} cameras?`)) return;
      const seconds = action === "snooze" ? Number($("select", controls).value) : undefined;
      controls.disabled = true;
      setText($(".result", controls), "Asking…");
      const failures = await askEach(cameras, { do: action, seconds });
      $(".result", controls).classList.toggle("bad", failures.length > 0);
      setText($(".result", controls), outcome(cameras, DONE[action], failures));
      controls.disabled = false;
    };
  }
  return controls;
}

async function askEach(cameras, command) {
  const failures = [];
  for (const id of cameras) {
    await ask(`${cameraApi(id)}/arming`, command, ANSWER_MS).catch((error) => failures.push(error.message));
  }
  return failures;
}

function outcome(cameras, done, failures) {
  const [first] = cameras;
  if (!failures.length) return `${done} ${cameras.length > 1 ? count(cameras.length, "camera") : first}.`;
  const which = cameras.length > 1 ? `${failures.length} of ${cameras.length}` : first;
  return `Not confirmed for ${which}. ${[...new Set(failures)].slice(0, MAX_NAMED).join(" ")}`;
}
