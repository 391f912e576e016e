// Reporting an event that raised no alert, and what training made of earlier reports.

import { cameraApi } from "../address.js";
import { $, ask, element, read, reconcile, setText } from "../common.js";
import { onCamera } from "./cameras.js";

const ANSWER_MS = 70_000; // the hub waits a minute for the camera
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "";
let open = null; // the camera's DEVICE/CAMERA

const path = (id) => `${cameraApi(id)}/missed`;

onCamera((camera) => {
  if (camera?.id !== open) {
    setText($("#missed-note"), "");
    $("#missed-list").replaceChildren();
  }
  open = camera?.id;
  if (open) refresh();
});

$("#missed-form").onsubmit = async (event) => {
  event.preventDefault();
  if (await send($("button", event.target), "", { when: $("#missed-when").value }, "Reported")) $("#missed-when").value = "";
};

async function send(button, ending, body, done) {
  button.disabled = true;
  const id = open;
  const answer = await ask(`${path(id)}${ending}?${new URLSearchParams({ zone })}`, body, ANSWER_MS)
    .then((response) => response.json())
    .catch((error) => ({ error: error.message }));
  button.disabled = false;
  setText($("#missed-note"), `${id === open ? "" : `${id}: `}${answer.error ?? `${done}: ${answer.when}.`}`);
  $("#missed-note").classList.toggle("bad", "error" in answer);
  if (open) refresh();
  return !answer.error;
}

async function refresh() {
  const id = open;
  const page = await read(path(id), { zone }).catch(() => null);
  if (!page || id !== open) return; // the band says when the hub is away
  setText($("#missed-zone"), page.zone ? `(${page.zone})` : "");
  reconcile($("#missed-list"), page.reports, (report) => report.time, createRow, (row, report) => setText($("span", row), report.outcome));
}

function createRow({ time, when }) {
  const [row, button] = [element("li", ""), Object.assign(element("button", "Withdraw"), { className: "changes" })];
  button.onclick = () => send(button, `/${time}/withdraw`, {}, "Withdrawn");
  row.append(element("b", when), " ", element("span", ""), " ", button);
  return row;
}
