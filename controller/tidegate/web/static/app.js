// Follows the server and the address, and draws the view that the address names.

import { asker, nextState } from "./api.js";
import { byId, h, show } from "./dom.js";
import { bookmark, focusFirst, returnTo } from "./focus.js";
import { listenForKeys } from "./keys.js";
import { lockScreen, pastedToken } from "./lock.js";
import { overview } from "./overview.js";
import { showJob } from "./panel.js";
import { empty } from "./parts.js";
import { racks } from "./racks.js";
import { link, route } from "./route.js";
import { applyTheme, switchTheme } from "./theme.js";
import { offerToken } from "./token.js";
import { usage } from "./usage.js";

const VIEWS = new Map([
  ["", { title: "Overview", api: "overview", draw: overview, takes: ["search", "namespace"] }],
  ["usage", { title: "Usage", api: "usage", draw: usage, takes: ["namespace"] }],
  ["racks", { title: "Racks", api: "racks", draw: racks, takes: ["search"] }],
]);
const RETRY_PAUSE = 1500;
const DISCONNECTED = "tidegate web does not answer, so this is the last that was seen. Is it still running?";

const currentView = () => VIEWS.get(route().view) ?? VIEWS.get("");
const isLocked = () => document.body.dataset.state === "locked";
const choices = {
  drawn: Promise.resolve(),
  clear: () => choose({ search: "", queue: "", localqueue: "", series: "", first: "" }),
};
let namespaces = [];
let drawn = { api: "", series: "" };
let wasKeyOffered = false; // since the page was last unlocked
let retryNow = () => {};

const askView = asker((answer, api, { series = "" }) => {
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
  if (isLocked()) return Promise.resolve();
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
    try {
      const state = await nextState(seen);
      seen = state.version;
      showState(state);
    } catch (error) {
      seen = 0;
      if (error.status === 401) lock();
      else tell("stale", "Disconnected", DISCONNECTED);
      await pause();
    }
  }
}

async function inSight() {
  while (document.hidden) {
    await new Promise((changed) => document.addEventListener("visibilitychange", changed, { once: true }));
  }
}

function pause() {
  return new Promise((resume) => {
    retryNow = resume;
    setTimeout(resume, RETRY_PAUSE);
  });
}

function showState(state) {
  wasKeyOffered = false;
  if (state.trouble) {
    tell("stale", "Out of date", `This is the last that was seen, since ${state.trouble}. Trying again…`);
    return;
  }
  tell("live", "Live");
  namespaces = state.namespaces;
  show(byId("notes"), state.notes.map((note) => h("p", note)));
  refresh();
}

function lock() {
  tell("locked", "Locked");
  showJob("");
  show(byId("notes"));
  show(byId("view"), lockScreen(wasKeyOffered));
}

function tryToken(token) {
  offerToken(token);
  wasKeyOffered = true;
  retryNow();
}

/** Take the token out of the address, so that the address can be shared. */
function takeToken(addressBefore) {
  const { token } = route();
  if (!token) return;
  tryToken(token);
  const rest = link({ token: "" });
  const onlyUnlocks = isLocked() && rest === "#/"; // so the tab goes back to what it was opened for
  history.replaceState(null, "", onlyUnlocks ? addressBefore : rest);
}

byId("search").addEventListener("input", ({ target }) => choose({ search: target.value }));
byId("namespace").addEventListener("change", ({ target }) => choose({ namespace: target.value }));
byId("theme").addEventListener("click", switchTheme);
byId("view").addEventListener("submit", (event) => {
  event.preventDefault();
  tryToken(pastedToken(event.target.elements.key.value));
  event.target.reset();
});
addEventListener("hashchange", ({ oldURL }) => {
  takeToken(oldURL);
  refresh();
});
listenForKeys(choices);
applyTheme();
takeToken(location.href);
follow();
