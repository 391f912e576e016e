// Paints the shapes over the picture, in SVG whose units are the screen's pixels.

import { $ } from "../common.js";
import { draft, kindOf, mayEdit, onDraft, update } from "./draft.js";
import { KINDS, captionOf, cornersOf } from "./shapes.js";

const MIN_EDGE_PIXELS = 56; // a shorter edge has no room for a handle between its corners
const CAPTION_MARGIN = [40, 14]; // pixels between a caption's middle and the picture's rim
const TARGET_PIXELS = matchMedia("(pointer: coarse)").matches ? 20 : 12; // the radius in which a handle is hit

const stage = $("#stage");
export const overlay = $("#overlay");
export const inPixels = ([x, y]) => [x * stage.clientWidth, y * stage.clientHeight];
export const pixelsApart = (one, other) => Math.hypot(...inPixels([one[0] - other[0], one[1] - other[1]]));
export const pointList = (corners) => corners.map(inPixels).join(" ");
export const middleOf = (corners) =>
  [0, 1].map((axis) => corners.reduce((sum, each) => sum + each[axis], 0) / corners.length);

export const bringIntoView = () => stage.scrollIntoView({ block: "nearest" });

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS(overlay.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// A dot, in a target that a finger can hit.
export function handle(corner, attributes, radius = 6) {
  const transform = `translate(${inPixels(corner)})`;
  const circles = [svg("circle", { class: "target", r: TARGET_PIXELS }), svg("circle", { class: "dot", r: radius })];
  return svg("g", { class: "handle", transform, ...attributes }, ...circles);
}

function sizeOf(name) {
  const corners = cornersOf(name);
  const twice = corners.map(([x, y], at) => x * corners.at(at - 1)[1] - y * corners.at(at - 1)[0]);
  return Math.abs(twice.reduce((sum, each) => sum + each));
}

function outline(name) {
  const corners = cornersOf(name);
  const states = [kindOf(name), draft.changes.has(name) && "unsaved", name === draft.shape && "selected"];
  const size = inPixels([1, 1]);
  const [x, y] = inPixels(middleOf(corners)).map((at, axis) =>
    Math.min(Math.max(at, CAPTION_MARGIN[axis]), size[axis] - CAPTION_MARGIN[axis]),
  );
  const [tag, points] = [corners.length > 2 ? "polygon" : "polyline", pointList(corners)];
  return svg(
    "g",
    { class: `shape ${states.filter(Boolean).join(" ")}`, "data-name": name },
    svg(tag, { class: "target", points }),
    svg(tag, { class: "outline", points }),
    svg("text", { x, y }, captionOf(name)),
  );
}

function handles(name) {
  const corners = cornersOf(name);
  const between = corners.flatMap((corner, at) => {
    const fits = corners.length > 2 && pixelsApart(corner, corners.at(at - 1)) > MIN_EDGE_PIXELS;
    return fits ? [handle(middleOf([corner, corners.at(at - 1)]), { "data-insert": at }, 4)] : [];
  });
  return [...between, ...corners.map((corner, at) => handle(corner, { "data-corner": at }))];
}

onDraft(() => {
  const largestFirst = draft.names(...KINDS).sort((one, other) => sizeOf(other) - sizeOf(one)); // so each can be hit
  const movable = mayEdit() && draft.shape;
  $("#outlines").replaceChildren(...largestFirst.map(outline));
  $("#handles").replaceChildren(...(movable ? handles(draft.shape) : []));
  overlay.classList.toggle("drawing", Boolean(draft.tool));
  overlay.classList.toggle("editing", Boolean(movable));
});
new ResizeObserver(() => update()).observe(stage);
