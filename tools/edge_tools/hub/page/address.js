// What is on show is in the address, as #TAB?QUERY, so it can be reloaded, bookmarked and sent.

export function address() {
  const [, tab, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  return { tab: ["cameras", "counts", "devices", "activity"].includes(tab) ? tab : "alerts", query: new URLSearchParams(query) };
}

export const alertsAddress = (query) => `#alerts?${new URLSearchParams(query)}`.replace(/\?$/, "");
export const cameraApi = (id) => `api/cameras/${id.split("/").map(encodeURIComponent).join("/")}`;
export const cameraAddress = (id) => `#cameras?camera=${encodeURIComponent(id).replace("%2F", "/")}`;
