// A rule's text, to and from the form's fields. The hub has the whole grammar, and checks the result.

import { draft, kindOf, ownName } from "./draft.js";

const TOKEN = /(?:[\w-]|[^\s\0-\x7f])+|"[^"]*"|'[^']*'|\S/g;
const WHO = /(?:(?<who>person|cyclist|vehicle|\(person \| cyclist\))(?: |$))?/.source;
const WHERE = /(?<where>"[^"]*"|'[^']*'|[^\s()|?{]+)(?: (?<way>left|right|up|down))?/.source;
const TIME = /(?: ?\bfor (?<time>[\d.]+)(?<unit>[smh]))?/.source;
const PLACED = new RegExp(`^${WHO}(?<does>in|still in|enter|leave|cross) ${WHERE}${TIME}$`);
const UNPLACED = new RegExp(`^${WHO}(?<move>any|still)?${TIME}$`);
const BEFORE_AREA = ["in", "outside", "enter", "leave"];
const KEYWORD = /^((up|down)(-left|-right)?|left|right|still|approach|retreat|any|in|outside|enter|leave)$/;

export const isTimed = (does) => does.endsWith("in");
export const ANYWHERE = "";
export const placesFor = (does) =>
  does === "cross" ? draft.names("lines") : [...draft.names("areas"), ...(isTimed(does) ? [ANYWHERE] : [])];
export const fullRule = (name) => (typeof draft.get(name) === "string" ? { when: draft.get(name) } : draft.get(name));

// The same for `Exit lane`, `"exit_lane"` and `exit-lane`, as in rules.
export const plain = (name) =>
  name
    .replace(/^["']|["']$/g, "")
    .trim()
    .toLowerCase()
    .normalize()
    .replace(/[\s_-]+/g, "-");
const quoted = (name) =>
  /^[\w-]+$/.test(name) && !KEYWORD.test(plain(name)) ? name : name.includes('"') ? `'${name}'` : `"${name}"`;

export function toText({ who, does, where, way, time, unit }) {
  const ending = does === "cross" ? way : isTimed(does) && Number(time) && `for ${time}${unit}`;
  const move = where ? `${does} ${quoted(ownName(where))}` : does === "still in" ? "still" : !who && "any";
  return [who, move, ending].filter(Boolean).join(" ");
}

// Null for a rule that the fields cannot say.
export function toFields(text) {
  const found = text && (text.match(PLACED) ?? text.match(UNPLACED))?.groups;
  if (!found) return null;
  const { who = "", does = found.move === "still" ? "still in" : "in", way = "", time = "", unit = "s" } = found;
  const isNamed = (name) => name && plain(ownName(name)) === plain(found.where);
  const where = found.where ? placesFor(does).find(isNamed) : ANYWHERE;
  if (where === undefined || (way && does !== "cross") || (time && !isTimed(does))) return null;
  return { who, does, where, way, time, unit };
}

// The text with each mention of an area or a line replaced.
function withMentions(text, shape, replacement) {
  let before = null;
  return text.replace(TOKEN, (token) => {
    const isLine = before === "cross";
    const isName = isLine || BEFORE_AREA.includes(before) || !KEYWORD.test(token.toLowerCase());
    before = token.toLowerCase();
    return isName && isLine === (kindOf(shape) === "lines") && plain(token) === plain(ownName(shape))
      ? replacement
      : token;
  });
}

export const rulesNaming = (shape) =>
  draft.names("rules").filter((name) => withMentions(fullRule(name).when, shape, "") !== fullRule(name).when);

export function renameInRules(shape, newName) {
  for (const name of rulesNaming(shape)) {
    const when = withMentions(fullRule(name).when, shape, quoted(newName));
    draft.set(name, typeof draft.get(name) === "string" ? when : { ...draft.get(name), when });
  }
}
