// Draws the view that the address names, again whenever the address or the cluster changes.

import { asker } from "./api.js";
import { byId, h, show } from "./dom.js";
import { bookmark, focusFirst, returnTo } from "./focus.js";
import { follow, takeToken } from "./follow.js";
import { needsHome } from "./home.js";
import { listenForKeys } from "./keys.js";
import { isLocked } from "./notices.js";
import { overview } from "./overview.js";
import { showJob } from "./panel.js";
import { empty } from "./parts.js";
import { racks } from "./racks.js";
import { link, route } from "./route.js";
import { applyTheme, switchTheme } from "./theme.js";
import { usage } from "./usage.js";

const VIEWS = new Map([
  ["", { title: "Overview", api: "overview", draw: overview, takes: ["search", "namespace"] }],
  ["usage", { title: "Usage", api: "usage", draw: usage, takes: ["namespace"] }],
  ["racks", { title: "Racks", api: "racks", draw: racks, takes: ["search"] }],
]);

const currentView = () => VIEWS.get(route().view) ?? VIEWS.get("");
const choices = {
  drawn: Promise.resolve(),
  clear: () => choose({ search: "", queue: "", localqueue: "", series: "", first: "" }),
};
let namespaces = [];
let isOutdated = true; // the view is yet to be drawn from the latest version
let drawn = { api: "", series: "" };

const askView = asker((answer, api, { series = "" }) => {
  if (isLocked()) return;
  const { draw } = [...VIEWS.values()].find((view) => view.api === api);
  const mark = api === drawn.api ? bookmark() : null;
  show(byId("view"), answer.refusal ? refusal(answer) : draw(answer));
  const hasOpenedSweep = series && series !== drawn.series;
  drawn = { api, series };
  isOutdated = false;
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

function showFrame(state, isNew) {
  namespaces = state.namespaces;
  show(byId("notes"), state.notes.map((note) => h("p", note)));
  isOutdated ||= isNew;
  if (isOutdated) refresh();
}

byId("search").addEventListener("input", ({ target }) => choose({ search: target.value }));
byId("namespace").addEventListener("change", ({ target }) => choose({ namespace: target.value }));
byId("theme").addEventListener("click", switchTheme);
addEventListener("hashchange", ({ oldURL }) => {
  takeToken(oldURL);
  refresh();
});
listenForKeys(choices);
applyTheme();
takeToken(location.href);
follow(showFrame);
