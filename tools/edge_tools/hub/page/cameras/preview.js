// What the selected rule would have raised on the footage that the camera holds.

import { $, element, setText } from "../common.js";
import { perDay } from "../training.js";
import { count, duration, inWords, when } from "../words.js";
import { draft, onDraft, ownName, update } from "./draft.js";
import { bringIntoView, pointList, svg } from "./overlay.js";
import { KINDS } from "./shapes.js";

const ANSWER_MS = 60_000;
const MIN_RATE_SECONDS = 3600; // under which a rate a day would be noise

const [button, verdict, list] = [$("#try-rule"), $("#preview-verdict"), $("#preview-hits")];
let preview = {}; // `of`, and then `found` or `problem`. `chosen` is the hit that stands out

// A preview is shown only while all that it depends on is unchanged.
const subject = () =>
  JSON.stringify([
    draft.path,
    draft.rule,
    ...[draft.rule, "time_zone", ...draft.names(...KINDS)].map((name) => draft.get(name)),
  ]);

button.onclick = async () => {
  const own = (preview = { of: subject(), waiting: true });
  update();
  const answer = await draft.post("preview", { rule: ownName(draft.rule) }, ANSWER_MS).then(
    (found) => ({ found }),
    (error) => ({ problem: `No preview: ${error.message}` }),
  );
  Object.assign(own, answer, { waiting: false });
  if (own === preview) list.replaceChildren(...(own.found?.hits ?? []).map(hitRow));
  update();
  if (own.of === subject()) (list.hidden ? verdict : list).scrollIntoView({ block: "nearest" });
};

function hitRow(hit) {
  const row = element("button", [when(hit.time), hit.label && inWords(hit.label)].filter(Boolean).join(" · "));
  row.type = "button";
  row.onclick = bringIntoView;
  row.onfocus = row.onpointerenter = () => {
    preview.chosen = hit;
    update();
  };
  return row;
}

function inSentences({ count: alerts, since, until, hits }) {
  const seconds = Math.max(until - since, 1);
  return [
    `It would have raised ${count(alerts, "alert")} in the ${duration(seconds)} since ${when(since)}.`,
    alerts && seconds >= MIN_RATE_SECONDS && `At that rate, about ${perDay((alerts * 86400) / seconds)} a day.`,
    alerts > hits.length && `The latest ${hits.length} are shown.`,
    alerts && "Choose one to see it on the picture.",
  ]
    .filter(Boolean)
    .join(" ");
}

function outline(hit) {
  const [left, top, right, bottom] = hit.box;
  const box = svg("polygon", {
    points: pointList([
      [left, top],
      [right, top],
      [right, bottom],
      [left, bottom],
    ]),
  });
  return svg(
    "g",
    { class: hit === preview.chosen ? "hit chosen" : "hit" },
    svg("polyline", { points: pointList(hit.trail) }),
    box,
  );
}

onDraft(() => {
  const { waiting, found, problem } = preview.of === subject() ? preview : {};
  button.disabled = Boolean(preview.waiting);
  setText(verdict, waiting ? "Trying it on the camera's footage…" : found ? inSentences(found) : (problem ?? ""));
  verdict.classList.toggle("bad", Boolean(problem));
  list.hidden = !found?.hits.length;
  $("#hits").replaceChildren(...(found?.hits ?? []).map(outline));
});
