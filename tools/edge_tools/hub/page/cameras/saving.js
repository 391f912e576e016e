// Keeping the draft in step with the camera: reading its settings, checking changes and saving them.

import { $, read, setText } from "../common.js";
import { count } from "../words.js";
import { draft, isSame, kindOf, onDraft, ownName, update } from "./draft.js";
import { hasName, nounOf } from "./shapes.js";

const READ_EVERY_MS = 1000;
const CHECK_AFTER_MS = 400; // of no further change
const SAVE_MS = 30_000;
const HINTS = {
  areas: "Drag a box over the ground, or tap each corner and then Done.",
  lines: "Drag across the path, or tap the line's two ends.",
  mask: "Drag a box over what must stay private, or tap each corner and then Done.",
};
const IDLE = "Add a shape, or choose one to change it.";
const MOVING = "Drag the shape or its dots. Double-tap a corner to remove it.";
const OUTCOMES = {
  waiting: ["Sent, but the camera has not answered. It will take the change when it can."],
  on_trial: ["The camera has the change, and is trying it on its pictures…"],
  confirmed: ["Saved. The camera runs the change.", "good"],
  overtaken: ["The camera took the change, and has had a later one since."],
  went_back: ["Not saved. The camera tried the change and went back:", "bad"],
  refused: ["Not saved. The camera refused the change:", "bad"],
};

let checked = {}; // `of`, which changes; then `problem`, or `warnings`, `done` and `by_hand`

async function refresh(own = draft) {
  if (!own || own.reading || document.hidden) return;
  own.reading = true;
  const { sent } = own;
  const answer = await read(`${own.path}/settings`).catch((error) => ({ unread: error.message }));
  Object.assign(own, { reading: false, unread: answer.unread });
  if (answer.entries && !own.saving && own.sent === sent) {
    if (!isSame(own.saved, answer.entries)) own.saved = answer.entries;
    own.canSave = answer.can_save;
    if (sent) follow(own, answer.outcomes);
  }
  update();
}

// Changes count as saved while the camera runs them, and come back if it goes back.
function follow(own, outcomes) {
  const { sent } = own;
  const outcome = outcomes.find((each) => each.to === sent.message);
  const result = outcome?.result ?? (sent.result === "on_trial" ? "overtaken" : sent.result);
  if (result === sent.result) return;
  Object.assign(sent, { result, reason: outcome?.reason });
  for (const [name, change] of sent.changes) {
    if (OUTCOMES[result][1] === "bad") own.changes.set(name, own.changes.get(name) ?? change);
    else if (own.changes.get(name) === change) own.changes.delete(name);
  }
}

function maskWarning() {
  const masks = [...draft.changes].filter(([name]) => kindOf(name) === "mask").map(([, change]) => change);
  const uncovers =
    masks.some((change) => change.before) &&
    "What a moved or deleted privacy mask hid will be seen and recorded again.";
  const erases =
    masks.some((change) => change.after) &&
    "What is under a new privacy mask is erased for good from the clips and footage on the box, " +
      "and after a day from the hub's snapshots.";
  return [uncovers, erases].filter(Boolean).join("\n\n");
}

$("#save").onclick = async () => {
  if (maskWarning() && !confirm(maskWarning())) return;
  update({ saving: true, problem: null, sent: null, shape: null, rule: null });
  const [own, changes] = [draft, new Map(draft.changes)];
  try {
    const { message } = await own.post("settings", {}, SAVE_MS);
    const { entries, outcomes } = await read(`${own.path}/settings`).catch(() => ({
      entries: own.saved,
      outcomes: [],
    }));
    Object.assign(own, { saved: entries, sent: { message, changes, result: "waiting" } });
    follow(own, outcomes);
  } catch (error) {
    own.problem = `Not saved: ${error.message}`;
  }
  own.saving = false;
  update();
};

$("#discard").onclick = () => {
  if (draft.changes.size > 1 && !confirm(`Discard ${draft.changes.size} changes?`)) return;
  draft.changes.clear();
  update({ problem: null });
};

function settleConflicts(keepMine) {
  for (const name of draft.conflicts()) {
    const { after } = draft.changes.get(name);
    draft.changes.delete(name);
    if (keepMine) draft.set(name, after);
  }
  update({ problem: null });
}
$("#keep-theirs").onclick = () => settleConflicts(false);
$("#keep-mine").onclick = () => settleConflicts(true);

function checkSoon() {
  const of = JSON.stringify([draft.path, [...draft.changes], draft.saved, draft.unread]);
  if (of === checked.of) return;
  const own = (checked = { of });
  setTimeout(async () => {
    if (own !== checked || !draft?.changes.size) return;
    Object.assign(own, await draft.post("check").catch((error) => ({ problem: error.message })));
    // The camera has been given them another way, as by a push from the command line.
    if (own.done && own === checked && !draft?.saving) draft?.changes.clear();
    update();
  }, CHECK_AFTER_MS);
}

// The one most pressing thing to say, and its tone.
function status(conflicts) {
  const { sent, changes } = draft;
  const labels = conflicts.map((name) => `${nounOf(name).toLowerCase()} ${hasName(name) ? ownName(name) : ""}`.trim());
  if (draft.tool) return [HINTS[draft.tool]];
  if (draft.saving) return ["Saving…"];
  if (labels.length) return [`Somebody else has changed the ${labels.join(", ")} meanwhile.`, "bad"];
  if (draft.problem ?? checked.problem ?? draft.unread)
    return [draft.problem ?? checked.problem ?? draft.unread, "bad"];
  if (checked.warnings?.length) return [`With this change, ${checked.warnings.join("; ")}.`, "bad"];
  if (sent && (changes.size ? [...changes].every(([name, one]) => sent.changes.get(name) === one) : !draft.shape)) {
    const [words, tone] = OUTCOMES[sent.result];
    return [tone === "bad" ? `${words} ${sent.reason}.` : words, tone];
  }
  const unsaved = changes.size && `${count(changes.size, "change")} not saved.`;
  return [draft.shape ? MOVING : unsaved || IDLE];
}

function offerPushByHand() {
  const push = draft.canSave === false && draft.changes.size > 0 && checked.by_hand;
  $("#by-hand").hidden = !push;
  if (!push) return;
  setText($("#by-hand code"), push.command);
  $("#by-hand a").href = `data:application/toml,${encodeURIComponent(push.file)}`;
}

onDraft(() => {
  if (!draft.saved && !draft.unread) refresh();
  if (!draft.saving) checkSoon();
  const conflicts = draft.saving ? [] : draft.conflicts();
  const [words, tone = ""] = status(conflicts);
  setText($("#edit-status"), words);
  $("#edit-status").className = tone;
  $("#conflict").hidden = !conflicts.length || Boolean(draft.tool);
  $("#discard").disabled = !draft.changes.size || Boolean(draft.saving);
  $("#save").disabled = $("#discard").disabled || !draft.canSave || conflicts.length > 0;
  offerPushByHand();
});
setInterval(refresh, READ_EVERY_MS);
