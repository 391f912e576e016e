// Values as they are shown to people.

export const when = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
export const isoDay = (date) => new Date(date - date.getTimezoneOffset() * 60000).toISOString().slice(0, 10);
export const inWords = (kind) => kind.charAt(0).toUpperCase() + kind.slice(1).replaceAll("_", " ");
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

// In its two largest units: "4.2 s", "2 min 5 s", "1 h 30 min".
export function duration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  const all = Math.round(seconds);
  const parts = [[all / 86400, "d"], [(all / 3600) % 24, "h"], [(all / 60) % 60, "min"], [all % 60, "s"]];
  const largest = parts.findIndex(([amount]) => amount >= 1);
  const shown = parts.slice(largest, largest + 2).filter(([amount]) => amount >= 1);
  return shown.map(([amount, unit]) => `${Math.floor(amount)} ${unit}`).join(" ");
}
