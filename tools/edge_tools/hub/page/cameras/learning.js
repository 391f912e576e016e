// How ready the open camera is and how it has been alerting.

import { $, read, setText } from "../common.js";
import { perDay, trainingText } from "../training.js";
import { count } from "../words.js";
import { onCamera } from "./cameras.js";
import { draft } from "./draft.js";

const FIGURES_EVERY_MS = 15_000;

let figures = {}; // the camera's `id`, and `at`, when its figures were asked for

function showFigure(id, value, note) {
  setText($(`#${id} b`), value);
  setText($(`#${id} small`), note);
}

async function refreshFigures(own) {
  const found = await read(`${draft.path}/figures`).catch(() => null);
  if (own !== figures || !found) return;
  const days = Math.round(found.days);
  showFigure(
    "rate",
    String(perDay(found.alerts / found.days)),
    `${found.alerts} in the last ${days > 1 ? `${days} days` : "day"}`,
  );
  const share = found.marked ? `${Math.round((100 * found.false) / found.marked)}%` : "–";
  showFigure(
    "false-share",
    share,
    found.marked ? `${found.false} of ${count(found.marked, "marked alert")}` : "none is marked",
  );
}

function stateOf({ bundle, training: { automatic, readiness } }) {
  if (bundle === "none") return automatic ? "Learning" : "Untrained";
  if (!readiness) return "Trained"; // by a release that gave no verdict
  return readiness.ready ? "Ready" : "Not ready";
}

onCamera((camera) => {
  if (!camera) return (figures = {});
  const { readiness, forecast } = camera.training;
  showFigure("readiness", stateOf(camera), camera.bundle === "none" ? "rules work already" : `bundle ${camera.bundle}`);
  showFigure(
    "forecast",
    forecast ? String(perDay(forecast.expected)) : "–",
    forecast ? `${perDay(forecast.low)} to ${perDay(forecast.high)}` : "none yet",
  );
  setText(
    $("#training-words"),
    trainingText({ ...camera.training, readiness: readiness?.ready ? null : readiness, forecast: null }),
  );
  if (figures.id !== camera.id) for (const id of ["rate", "false-share"]) showFigure(id, "–", "");
  if (figures.id !== camera.id || Date.now() - figures.at > FIGURES_EVERY_MS)
    refreshFigures((figures = { id: camera.id, at: Date.now() }));
});
