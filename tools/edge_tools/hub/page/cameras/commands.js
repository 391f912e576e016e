// Retrain, Relearn and Confirm masks.

import { $, $$, ask, setText } from "../common.js";
import { onCamera } from "./cameras.js";
import { draft, onDraft } from "./draft.js";

const ANSWER_MS = 70_000;
const RELEARN = `Forget all that this camera has learned, and learn its present view afresh?

This is for a camera that was moved. It deletes the camera's stored footage and marked examples. Until it has \
learned, it reports only rules, tampering and left or removed objects.`;
const CONFIRM_MASKS =
  "Do the masks cover all that must stay private? Everything else will be shown and recorded again.";

let shownFor = null;

function bind(action, done, question) {
  const status = $("[role=status]", $(`#${action}`).parentNode);
  $(`#${action}`).onclick = async () => {
    if (question && !confirm(question)) return;
    const { path } = draft;
    Object.assign(status, { textContent: "Asking…", className: "" });
    const result = await ask(`${path}/${action}`, {}, ANSWER_MS).then(
      () => ({ textContent: done, className: "good" }),
      (error) => ({ textContent: error.message, className: "bad" }),
    );
    if (path === draft?.path) Object.assign(status, result);
  };
}

bind("retrain", "The hub will train this camera next.");
bind("relearn", "The camera is learning its present view. Check its areas, lines and masks above.", RELEARN);
bind("confirm-masks", "", CONFIRM_MASKS);

onCamera((camera) => {
  if (camera?.id !== shownFor)
    for (const status of $$(":is(#learning, #unconfirmed) [role=status]")) setText(status, "");
  shownFor = camera?.id;
  if (!camera) return;
  const { automatic, requested, stage } = camera.training;
  $("#retrain").disabled = !automatic || requested || Boolean(stage);
  $("#hand-over").hidden = automatic;
  setText($("#hand-over code"), `edgewatch automatic ${camera.id}`);
  $("#unconfirmed").hidden = camera.masks_confirmed;
});

// It is the saved masks that are confirmed, so they must be the ones on show.
onDraft(() => ($("#confirm-masks").disabled = draft.changes.size > 0));
