// The live picture. Asking the hub for it is what keeps the box sending.

import { $, ask, setText } from "../common.js";
import { duration } from "../words.js";
import { draft, onDraft } from "./draft.js";

const EVERY_MS = 250; // twice the camera's rate, so that its pictures are shown evenly
const STALE_SECONDS = 3;

const image = $("#picture");
let feed = {}; // `path`, and the hub's last answer. `at` is when the picture was taken, by our clock

async function refresh(own) {
  const asked = Date.now();
  own.waiting = true;
  const answer = await ask(`${own.path}/live`, { shown: own.taken })
    .then((response) => response.json())
    .catch((error) => ({ problem: error.message, unanswered: true }));
  Object.assign(own, { waiting: false, problem: answer.problem });
  if (own !== feed || own.isStill || answer.unanswered) return;
  // The hub withdraws a picture that is older than a mask.
  Object.assign(own, { taken: answer.taken, at: answer.taken === undefined ? null : asked - 1000 * answer.age });
  if (answer.jpeg) image.src = `data:image/jpeg;base64,${answer.jpeg}`;
}

function paint() {
  const age = feed.at && (Date.now() - feed.at) / 1000;
  const isLive = Boolean(feed.at) && age < STALE_SECONDS && !feed.problem;
  const state = feed.isStill ? "still" : isLive ? "live" : feed.at ? "stale" : feed.problem ? "none" : "waiting";
  const badge = {
    still: "Your picture, not live",
    live: "Live",
    stale: "Not live",
    none: "No picture",
    waiting: "Connecting…",
  };
  const old = state === "stale" && `This picture is ${duration(age)} old.`;
  $("#stage").dataset.state = state;
  setText($("#live-badge"), badge[state]);
  setText($("#live-problem"), feed.isStill ? "" : [old, feed.problem?.replace(/\.?$/, ".")].filter(Boolean).join("\n"));
  $("#back-to-live").hidden = !feed.isStill;
}

function tick() {
  if (feed.path !== draft?.path) {
    feed = { path: draft?.path };
    image.removeAttribute("src");
  }
  if (!feed.path || document.hidden) return;
  if (!feed.waiting && !feed.isStill) refresh(feed).then(paint);
  paint();
}

setInterval(tick, EVERY_MS);
onDraft(() => feed.path !== draft.path && tick());
document.addEventListener("visibilitychange", tick);
image.onload = () => $("#stage").style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);

// To draw on while the camera gives no picture. It never leaves the browser.
$("#still").onchange = ({ target }) => {
  const reader = new FileReader();
  reader.onload = () => {
    feed = { path: feed.path, isStill: true };
    image.src = reader.result;
    paint();
  };
  if (target.files[0]) reader.readAsDataURL(target.files[0]);
  target.value = "";
};
$("#back-to-live").onclick = () => (feed = { path: feed.path });
