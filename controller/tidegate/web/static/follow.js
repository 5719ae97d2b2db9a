// Follows the server, and first gets the viewer in: with a token and, on the shared page, a namespace.

import { nextState } from "./api.js";
import { byId } from "./dom.js";
import { needsHome, setHome } from "./home.js";
import { lockScreen, pastedToken, reloadScreen, signInScreen } from "./lock.js";
import { IS_SHARED } from "./mode.js";
import { isLocked, lock, showDisconnected, showLive, showTrouble } from "./notices.js";
import { link, route } from "./route.js";
import { currentToken, offerToken } from "./token.js";
import { changeHome, findHome, forgetViewer, keepHome, signOut, tryHome } from "./viewer.js";

const RETRY_PAUSE = 1500;
const NO_RIGHTS_AT_HOME = 409;
const PASSING_FAULTS = [429, 503];

let wasKeyOffered = false; // since the page was last unlocked
let hadOwnToken = false; // one that was pasted, and did not come from a proxy
let round = new AbortController(); // ends the present wait, for the server or in a pause

/** Ask for each new version in turn, and draw it. A hidden tab asks for nothing, which lets the server rest. */
export async function follow(draw) {
  let seen = 0;
  while (true) {
    await inSight();
    round = new AbortController();
    hadOwnToken ||= Boolean(currentToken());
    try {
      if (needsHome()) {
        seen = 0;
        await settleHome();
      } else {
        seen = await advance(seen, draw);
      }
    } catch (error) {
      seen = 0;
      if (round.signal.aborted) continue;
      showFault(error);
      await pause(RETRY_PAUSE);
    }
  }
}

/** Find a namespace, or ask the viewer for one and wait for the answer. */
async function settleHome() {
  const question = await findHome();
  if (!question) return;
  lock(question, "Needs a namespace");
  await pause();
}

/** Show the next state, and return its version. */
async function advance(seen, draw) {
  const request = new AbortController(); // of its own, so that a timeout is not taken for the end of the round
  round.signal.addEventListener("abort", () => request.abort());
  const state = await nextState(seen, request);
  wasKeyOffered = false;
  if (state.trouble) {
    showTrouble(state.trouble);
  } else {
    showLive();
    draw(state, state.version !== seen);
  }
  return state.version;
}

async function inSight() {
  while (document.hidden) {
    await new Promise((changed) => document.addEventListener("visibilitychange", changed, { once: true }));
    setHome(""); // somebody else may have signed in at the proxy meanwhile
  }
}

/** Wait for the end of the round, or for that many milliseconds if they are given. */
function pause(longest) {
  return new Promise((resume) => {
    if (round.signal.aborted) resume();
    round.signal.addEventListener("abort", resume);
    if (longest) setTimeout(resume, longest);
  });
}

function showFault(error) {
  if (error.status === 401) {
    forgetViewer();
    lock(wayIn(error), "Locked");
  } else if (error.status === NO_RIGHTS_AT_HOME) {
    setHome("");
  } else if (PASSING_FAULTS.includes(error.status) && error.isPlainText) {
    showTrouble(error.message);
  } else {
    showDisconnected();
  }
}

/** Choose the screen for a viewer who is not let in. */
function wayIn({ lacksToken }) {
  if (!IS_SHARED) return lockScreen(wasKeyOffered);
  if (lacksToken) return signInScreen(wasKeyOffered || hadOwnToken);
  return reloadScreen();
}

function tryToken(token) {
  offerToken(token);
  wasKeyOffered = true;
}

// What the forms and buttons do, by their data-action.
const ACTIONS = {
  tryLink: (text) => tryToken(pastedToken(text)),
  tryToken: (text) => tryToken(text.trim().replace(/^Bearer\s+/i, "")),
  tryHome,
  changeHome,
  keepHome,
  signOut,
  reload: () => location.reload(),
};

function act(element, entry) {
  ACTIONS[element.dataset.action](entry);
  round.abort();
}

/** Take the token out of the address, so that the address can be shared. */
export function takeToken(addressBefore) {
  const { token } = route();
  if (!token) return;
  if (!IS_SHARED) { // there a link must not sign its reader in as somebody else
    tryToken(token);
    round.abort();
  }
  const rest = link({ token: "" });
  const onlyUnlocks = isLocked() && rest === "#/"; // so the tab goes back to what it was opened for
  history.replaceState(null, "", onlyUnlocks ? addressBefore : rest);
}

byId("view").addEventListener("submit", (event) => {
  event.preventDefault();
  act(event.target, event.target.elements.entry.value);
  event.target.reset();
});
addEventListener("click", ({ target }) => {
  if (target.matches("button[data-action]")) act(target);
});
