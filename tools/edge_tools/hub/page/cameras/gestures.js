// Drawing and moving shapes on the picture, with a mouse or a finger.

import { $, $$ } from "../common.js";
import { draft, mayEdit, onDraft, update } from "./draft.js";
import { bringIntoView, handle, middleOf, overlay, pixelsApart, pointList, svg } from "./overlay.js";
import { askForName } from "./shape-form.js";
import { addShape, cornersOf, setCorners } from "./shapes.js";

const DRAG_PIXELS = 6; // a press that moves less is a tap
const NEAR_PIXELS = 16; // a tap this near a corner is on it
const RIM = 0.015; // of the picture: a corner this near the rim goes onto it, leaving no strip outside
const DOUBLE_TAP_MS = 400;

let sketch = []; // the corners so far of the shape that is being drawn
let press = null; // `start`, `dragged`, and the gesture's `drag` and `release`
let lastTap = {};

const rounded = (fraction) => Number(fraction.toFixed(4));
const snapped = (place) => place.map((at) => (at < RIM ? 0 : at > 1 - RIM ? 1 : rounded(at)));
const enough = () => sketch.length >= (draft.tool === "lines" ? 2 : 3);

function placeOf({ clientX, clientY }) {
  const { x, y, width, height } = overlay.getBoundingClientRect();
  return [(clientX - x) / width, (clientY - y) / height];
}

function paintSketch(corners = sketch) {
  const points = pointList(corners);
  $("#sketch").setAttribute("class", `shape unsaved ${draft.tool}`);
  $("#sketch").replaceChildren(svg("polygon", { class: "outline", points }), ...sketch.map((corner) => handle(corner)));
}

function chooseTool(tool) {
  sketch = [];
  update({ tool, shape: null, problem: null });
  if (tool) bringIntoView();
}

function finish() {
  if (!enough()) return;
  update({ shape: addShape(draft.tool, sketch), tool: null });
  askForName();
}

// One drag makes a line or a rectangle. Taps put corners.
function drawing(start) {
  const [left, top] = snapped(start);
  const spanned = ([x, y]) =>
    draft.tool === "lines"
      ? [
          [left, top],
          [x, y],
        ]
      : [
          [left, top],
          [x, top],
          [x, y],
          [left, y],
        ];
  return {
    drag: (place) => paintSketch(sketch.length ? [...sketch, snapped(place)] : spanned(snapped(place))),
    release(place, dragged) {
      const corners = spanned(snapped(place));
      const isWhole =
        dragged && !sketch.length && corners.every((one, at) => pixelsApart(one, corners.at(at - 1)) > DRAG_PIXELS);
      const closes =
        sketch.length && [sketch[0], sketch.at(-1)].some((corner) => pixelsApart(corner, place) < NEAR_PIXELS);
      if (isWhole) sketch = corners;
      else if (!closes) sketch.push(snapped(place));
      if (isWhole || closes || draft.tool === "lines") finish();
    },
  };
}

function reshaping(name, at, isNew) {
  const corners = cornersOf(name);
  const put = (corner) => setCorners(name, corners.toSpliced(at, isNew ? 0 : 1, corner));
  return {
    drag(place) {
      put(snapped(place));
      update();
    },
    release(_, dragged) {
      if (dragged) return;
      const isDouble = lastTap.corner === corners[at] && Date.now() - lastTap.time < DOUBLE_TAP_MS;
      lastTap = isNew ? {} : { corner: corners[at], time: Date.now() };
      if (isNew) put(snapped(middleOf([corners[at], corners.at(at - 1)])));
      else if (isDouble && corners.length > 3) setCorners(name, corners.toSpliced(at, 1));
    },
  };
}

// A finger moves only the selected shape, so that scrolling over the picture changes nothing.
function moving(name, start, pointerType) {
  const corners = name && mayEdit() && (name === draft.shape || pointerType === "mouse") && cornersOf(name);
  return {
    drag(place) {
      if (!corners) return;
      const shift = [0, 1].map((axis) => {
        const all = corners.map((corner) => corner[axis]);
        return Math.min(Math.max(place[axis] - start[axis], -Math.min(...all)), 1 - Math.max(...all));
      });
      setCorners(
        name,
        corners.map((corner) => corner.map((at, axis) => rounded(at + shift[axis]))),
      );
      update({ shape: name });
    },
    release: () => (draft.shape = name ?? null),
  };
}

overlay.onpointerdown = (event) => {
  if (!event.isPrimary || event.button || !draft?.saved) return;
  const start = placeOf(event);
  const { corner, insert, name } = event.target.closest("g")?.dataset ?? {};
  const gesture = draft.tool
    ? drawing(start)
    : (corner ?? insert)
      ? reshaping(draft.shape, Number(corner ?? insert), Boolean(insert))
      : moving(name, start, event.pointerType);
  press = { ...gesture, start, dragged: false };
  overlay.setPointerCapture(event.pointerId);
};

overlay.onpointermove = (event) => {
  if (!event.isPrimary) return;
  const place = placeOf(event);
  if (press && (press.dragged ||= pixelsApart(place, press.start) > DRAG_PIXELS)) press.drag(place);
  else if (draft?.tool && sketch.length) paintSketch([...sketch, snapped(place)]);
};

overlay.onpointerup = overlay.onpointercancel = (event) => {
  if (!event.isPrimary) return;
  const ended = press;
  press = null;
  if (event.type === "pointerup") ended?.release(placeOf(event), ended.dragged);
  update();
};

for (const button of $$("[data-tool]")) button.onclick = () => chooseTool(button.dataset.tool);
$("#finish-shape").onclick = finish;
$("#cancel-shape").onclick = () => chooseTool(null);

addEventListener("keydown", ({ key, target }) => {
  if (!draft || target.closest("input, select, dialog")) return;
  if (key === "Escape") {
    press = null;
    chooseTool(null);
  }
  if (key === "Enter" && draft.tool && target !== $("#cancel-shape")) finish();
});

onDraft(() => {
  if (!draft.tool) sketch = [];
  if (!(draft.tool && press?.dragged)) paintSketch();
  $("#tools").hidden = Boolean(draft.tool);
  $("#drawing-tools").hidden = !draft.tool;
  $("#finish-shape").disabled = !enough();
  for (const button of $$("[data-tool]")) button.disabled = !mayEdit();
});
