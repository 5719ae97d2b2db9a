// Follows the server and the address, and draws the view that the address names.

import { asker, nextState } from "./api.js";
import { byId, h, show } from "./dom.js";
import { bookmark, focusFirst, returnTo } from "./focus.js";
import { currentHome, setHome } from "./home.js";
import { listenForKeys } from "./keys.js";
import { lockScreen, pastedToken, reloadScreen, signInScreen } from "./lock.js";
import { IS_SHARED } from "./mode.js";
import { overview } from "./overview.js";
import { showJob } from "./panel.js";
import { empty } from "./parts.js";
import { racks } from "./racks.js";
import { link, route } from "./route.js";
import { applyTheme, switchTheme } from "./theme.js";
import { currentToken, offerToken } from "./token.js";
import { usage } from "./usage.js";
import { changeHome, findHome, forgetViewer, keepHome, signOut, tryHome } from "./viewer.js";

const VIEWS = new Map([
  ["", { title: "Overview", api: "overview", draw: overview, takes: ["search", "namespace"] }],
  ["usage", { title: "Usage", api: "usage", draw: usage, takes: ["namespace"] }],
  ["racks", { title: "Racks", api: "racks", draw: racks, takes: ["search"] }],
]);
const RETRY_PAUSE = 1500;
const DISCONNECTED = "tidegate web does not answer, so this is the last that was seen. Is it still running?";
const SHARED_DISCONNECTED = "The page's server does not answer, so this is the last that was seen. Trying again…";
const NO_RIGHTS_AT_HOME = 409;
const PASSING_FAULTS = [429, 503];

const currentView = () => VIEWS.get(route().view) ?? VIEWS.get("");
const isLocked = () => document.body.dataset.state === "locked";
const needsHome = () => IS_SHARED && !currentHome();
const choices = {
  drawn: Promise.resolve(),
  clear: () => choose({ search: "", queue: "", localqueue: "", series: "", first: "" }),
};
let namespaces = [];
let drawn = { api: "", series: "" };
let wasKeyOffered = false; // since the page was last unlocked
let hadOwnToken = false; // one that was pasted, and did not come from a proxy
let round = new AbortController(); // ends the present wait, for the server or in a pause

const askView = asker((answer, api, { series = "" }) => {
  if (isLocked()) return;
  const { draw } = [...VIEWS.values()].find((view) => view.api === api);
  const mark = api === drawn.api ? bookmark() : null;
  show(byId("view"), answer.refusal ? refusal(answer) : draw(answer));
  const hasOpenedSweep = series && series !== drawn.series;
  drawn = { api, series };
  if (hasOpenedSweep && !byId("job").open) focusFirst();
  else if (mark) returnTo(mark);
});

function refusal({ refusal: words, isHidden }) {
  return h("section.card", empty(isHidden ? "This is hidden from you" : "This link cannot be shown", words));
}

/** Ask again for all that the address names. Returns a promise that the view has been drawn. */
function refresh() {
  if (isLocked() || needsHome()) return Promise.resolve();
  const { view, job = "", ...query } = route();
  const { title, api } = currentView();
  document.title = `${job || title} · Tidegate`;
  showTabs();
  showControls(query);
  showJob(job);
  return askView(api, query);
}

function showTabs() {
  const tabs = [...VIEWS].map(([path, view]) => {
    const href = link({ view: path, limit: "", job: "" });
    return h("a", { href, "aria-current": view === currentView() && "page" }, view.title);
  });
  show(byId("tabs"), tabs);
}

function showControls(query) {
  const names = new Set([...namespaces, query.namespace].filter(Boolean));
  const options = [...names].map((name) => h("option", { value: name }, name));
  show(byId("namespace"), h("option", { value: "" }, "All namespaces"), options);
  for (const id of ["search", "namespace"]) {
    const control = byId(id);
    const chosen = query[id] ?? "";
    control.hidden = !currentView().takes.includes(id);
    if (control.value !== chosen) control.value = chosen;
  }
}

function choose(changes) {
  history.replaceState(null, "", link({ ...changes, limit: "" }));
  choices.drawn = refresh();
}

/** Say how the link to the server is. The Job's panel covers the page, so it has a notice of its own. */
function tell(state, words, notice = "") {
  document.body.dataset.state = state;
  show(byId("link"), words);
  show(byId("alert"), notice);
  show(byId("job-alert"), notice);
}

/** Ask for each new version in turn. A hidden tab asks for nothing, which lets the server rest. */
async function follow() {
  let seen = 0;
  while (true) {
    await inSight();
    round = new AbortController();
    hadOwnToken ||= Boolean(currentToken());
    try {
      seen = await advance(seen);
    } catch (error) {
      seen = 0;
      if (round.signal.aborted) continue;
      showFault(error);
      await pause(RETRY_PAUSE);
    }
  }
}

/** Show the next state and return its version, or wait for the viewer to name a namespace. */
async function advance(seen) {
  const question = needsHome() && await findHome();
  if (question) {
    lock(question, "Needs a namespace");
    await pause();
    return 0;
  }
  // The request has its own controller, so that its timeout is not taken for the end of the round.
  const request = new AbortController();
  round.signal.addEventListener("abort", () => request.abort());
  const state = await nextState(seen, request);
  showState(state);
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

function showState(state) {
  wasKeyOffered = false;
  if (isLocked()) show(byId("view"));
  if (state.trouble) {
    showTrouble(state.trouble);
    return;
  }
  tell("live", "Live");
  namespaces = state.namespaces;
  show(byId("notes"), state.notes.map((note) => h("p", note)));
  refresh();
}

function showTrouble(cause) {
  const outcome = byId("view").hasChildNodes() ? "This is the last that was seen" : "There is nothing to show yet";
  tell("stale", "Out of date", `${outcome}, since ${cause}. Trying again…`);
}

function showFault(error) {
  if (error.status === 401) {
    forgetViewer();
    lock(wayIn(error), "Locked");
    return;
  }
  if (error.status === NO_RIGHTS_AT_HOME) {
    setHome("");
    return;
  }
  if (isLocked()) show(byId("view"));
  if (PASSING_FAULTS.includes(error.status) && error.isPlainText) showTrouble(error.message);
  else tell("stale", "Disconnected", IS_SHARED ? SHARED_DISCONNECTED : DISCONNECTED);
}

/** Choose the screen for a viewer who is not let in. */
function wayIn({ lacksToken }) {
  if (!IS_SHARED) return lockScreen(wasKeyOffered);
  if (lacksToken) return signInScreen(wasKeyOffered || hadOwnToken);
  return reloadScreen();
}

function lock(screen, words) {
  tell("locked", words);
  showJob("");
  show(byId("notes"));
  show(byId("view"), screen);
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
function takeToken(addressBefore) {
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

byId("search").addEventListener("input", ({ target }) => choose({ search: target.value }));
byId("namespace").addEventListener("change", ({ target }) => choose({ namespace: target.value }));
byId("theme").addEventListener("click", switchTheme);
byId("view").addEventListener("submit", (event) => {
  event.preventDefault();
  act(event.target, event.target.elements.entry.value);
  event.target.reset();
});
addEventListener("click", ({ target }) => {
  if (target.matches("button[data-action]")) act(target);
});
addEventListener("hashchange", ({ oldURL }) => {
  takeToken(oldURL);
  refresh();
});
listenForKeys(choices);
applyTheme();
takeToken(location.href);
follow();
