// Shows whether the page is live, out of date or locked.

import { byId, show } from "./dom.js";
import { IS_SHARED } from "./mode.js";
import { showJob } from "./panel.js";

const DISCONNECTED = "tidegate web does not answer, so this is the last that was seen. Is it still running?";
const SHARED_DISCONNECTED = "The page's server does not answer, so this is the last that was seen. Trying again…";

export const isLocked = () => document.body.dataset.state === "locked";

export function showLive() {
  unlock();
  tell("live", "Live");
}

export function showDisconnected() {
  unlock();
  tell("stale", "Disconnected", IS_SHARED ? SHARED_DISCONNECTED : DISCONNECTED);
}

export function showTrouble(cause) {
  unlock();
  const outcome = byId("view").hasChildNodes() ? "This is the last that was seen" : "There is nothing to show yet";
  tell("stale", "Out of date", `${outcome}, since ${cause}. Trying again…`);
}

/** Show that screen in place of all that was seen. */
export function lock(screen, words) {
  tell("locked", words);
  showJob("");
  show(byId("notes"));
  show(byId("view"), screen);
}

function unlock() {
  if (isLocked()) show(byId("view"));
}

/** Say how the link to the server is. The Job's panel covers the page, so it has a notice of its own. */
function tell(state, words, notice = "") {
  document.body.dataset.state = state;
  show(byId("link"), words);
  show(byId("alert"), notice);
  show(byId("job-alert"), notice);
}
