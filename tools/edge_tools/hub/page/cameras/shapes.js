// Areas, lines, masks and ignored zones as values: their corners, names and defaults.

import { draft, kindOf, ownName } from "./draft.js";

export const KINDS = ["areas", "lines", "mask", "ignore"];
const NOUNS = {
  areas: "Area",
  lines: "Line",
  mask: "Privacy mask",
  ignore: "Ignored zone",
  rules: "Rule",
  time_zone: "Time zone",
};

export const nounOf = (name) => NOUNS[kindOf(name)];
export const hasName = (name) => ["areas", "lines", "rules"].includes(kindOf(name));
export const cornersOf = (name) => draft.get(name).polygon ?? draft.get(name).points;

export function captionOf(name) {
  if (hasName(name)) return ownName(name);
  const alike = draft.names(kindOf(name));
  return alike.length > 1 ? `${nounOf(name)} ${alike.indexOf(name) + 1}` : nounOf(name);
}

export function setCorners(name, corners) {
  draft.set(name, { ...draft.get(name), [kindOf(name) === "lines" ? "points" : "polygon"]: corners });
}

// Gives the new entry's name. People draw on the ground, so it is an object's feet that count.
export function addShape(kind, corners) {
  const name = draft.unused({ areas: "areas.area", lines: "lines.line", mask: "mask.new" }[kind]);
  const values = {
    areas: { name: ownName(name), polygon: corners, feet: true },
    lines: { name: ownName(name), points: corners, feet: true },
    mask: { polygon: corners, blank: true },
  };
  draft.set(name, values[kind]);
  return name;
}

// The two ways across a line, as the box names them.
export function waysAcross(name) {
  const [[x1, y1], [x2, y2]] = cornersOf(name);
  return Math.abs(y2 - y1) >= Math.abs(x2 - x1) ? ["left", "right"] : ["up", "down"];
}
