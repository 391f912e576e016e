// How ready the open camera is and how it has been alerting, with the buttons that train it again.

import { $, ask, read, setText } from "../common.js";
import { perDay, trainingText } from "../training.js";
import { count } from "../words.js";
import { onCamera } from "./cameras.js";
import { draft } from "./draft.js";

const FIGURES_EVERY_MS = 15_000;
const ANSWER_MS = 70_000;
const RELEARN =
  "Forget what this camera has learned, and learn its present view afresh?\n\n" +
  "Use this after the camera was moved. Until it has learned, it raises only rules, tampering and left or removed objects. " +
  "Areas, lines and masks stay where they are in the picture, so check them.";

let figures = {}; // the camera's `id`, and `at`, when its figures were asked for

function showFigure(id, value, note) {
  setText($(`#${id} b`), value);
  setText($(`#${id} small`), note);
}

async function refreshFigures(own) {
  const found = await read(`${draft.path}/figures`).catch(() => null);
  if (own !== figures || !found) return;
  const days = Math.round(found.days);
  showFigure("rate", String(perDay(found.alerts / found.days)), `${found.alerts} in the last ${days > 1 ? `${days} days` : "day"}`);
  const share = found.marked ? `${Math.round((100 * found.false) / found.marked)}%` : "–";
  showFigure("false-share", share, found.marked ? `${found.false} of ${count(found.marked, "marked alert")}` : "none is marked");
}

onCamera((camera) => {
  if (!camera) return (figures = {});
  const { automatic, requested, stage, readiness, forecast } = camera.training;
  const isLearning = camera.bundle === "none";
  showFigure("readiness", isLearning ? (automatic ? "Learning" : "Untrained") : readiness ? (readiness.ready ? "Ready" : "Not ready") : "Trained", isLearning ? "rules work already" : `bundle ${camera.bundle}`);
  showFigure("forecast", forecast ? String(perDay(forecast.expected)) : "–", forecast ? `${perDay(forecast.low)} to ${perDay(forecast.high)}` : "none yet");
  setText($("#training-words"), trainingText({ ...camera.training, readiness: readiness?.ready ? null : readiness, forecast: null }));
  $("#retrain").disabled = !automatic || requested || Boolean(stage);
  if (figures.id !== camera.id) {
    for (const id of ["rate", "false-share"]) showFigure(id, "–", "");
    setText($("#learning-status"), "");
  }
  if (figures.id !== camera.id || Date.now() - figures.at > FIGURES_EVERY_MS) refreshFigures((figures = { id: camera.id, at: Date.now() }));
});

async function command(action, done) {
  const [status, { id }] = [$("#learning-status"), figures];
  setText(status, "Asking…");
  const [words, tone] = await ask(`${draft.path}/${action}`, {}, ANSWER_MS).then(
    () => [done, "good"],
    (error) => [error.message, "bad"],
  );
  if (id !== figures.id) return;
  setText(status, words);
  status.className = tone;
}

$("#retrain").onclick = () => command("retrain", "The hub will train this camera next.");
