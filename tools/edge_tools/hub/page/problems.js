// The band of problems. It floats, so it stays in view and moves nothing.

import { $, element, reconcile } from "./common.js";

const bySource = new Map([["marks", []], ["fleet", []]]); // these come first

export function showProblems(source, lines) {
  bySource.set(source, lines);
  reconcile($("#problems"), [...new Set([...bySource.values()].flat())], String, (line) => element("li", line));
}
