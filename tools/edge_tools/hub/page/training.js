export const perDay = (rate) => (rate < 10 ? Number(rate.toFixed(1)) : Math.round(rate));

/** A camera's bundle and training, in sentences. */
export function trainingText({ automatic, sample_seconds: seconds, readiness, forecast, requested, stage, result }) {
  const when = result && new Date(result.time * 1000).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
  return [
    // A ready bundle's next step is to be put on the camera, where this one is.
    readiness && (readiness.ready ? `Ready. ${readiness.reason}` : `Not ready. ${readiness.reason} Next: ${readiness.next_step}`),
    automatic ? "The hub trains it." : "The hub does not train it.",
    forecast && `Alerts a day: about ${perDay(forecast.expected)} (${perDay(forecast.low)} to ${perDay(forecast.high)}).`,
    seconds !== null && `It holds ${seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.round(seconds / 3600)} hours`} of footage.`,
    stage && `The hub is ${stage}.`,
    requested && "It is next to be trained.",
    automatic && !requested && !stage && !result && "The hub waits for enough.",
    automatic && result && `Last round, ${when}: ${result.outcome}. ${result.reason}`,
  ]
    .filter(Boolean)
    .join(" ");
}
