// The record of who did what.

import { address, alertsAddress } from "./address.js";
import { $, element, read, reconcile } from "./common.js";
import { when } from "./words.js";

export async function refreshActivity() {
  const page = await read("api/activity", address().query);
  $("#no-activity").hidden = page.actions.length > 0;
  Object.assign($("#older-activity"), { hidden: !page.next, href: `#activity?before=${page.next}` });
  // An entry that says "tried to" is reworded once the camera has obeyed.
  reconcile($("#activity-list"), page.actions, ({ number, action }) => `${number} ${action}`, createRow);
}

function createRow({ time, user, action, subject, alert }) {
  const row = element("tr", "");
  row.append(...[when(time), user, `${action} `].map((text) => element("td", text)));
  row.lastChild.append(alert ? Object.assign(element("a", subject), { href: alertsAddress({ alert }) }) : subject);
  return row;
}
