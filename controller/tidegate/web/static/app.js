// Follows the server and the address, and draws the view that the address names.

import { byKey, h, show } from "./dom.js";
import { job } from "./job.js";
import { overview } from "./overview.js";
import { empty } from "./parts.js";
import { racks } from "./racks.js";
import { link, route } from "./route.js";
import { usage } from "./usage.js";

const VIEWS = new Map([
  ["", { title: "Overview", api: "overview", draw: overview, takes: ["search", "namespace"] }],
  ["usage", { title: "Usage", api: "usage", draw: usage, takes: ["namespace"] }],
  ["racks", { title: "Racks", api: "racks", draw: racks, takes: ["search"] }],
]);
const RETRY_PAUSE = 1500;

const $ = (id) => document.getElementById(id);
const currentView = () => VIEWS.get(route().view) ?? VIEWS.get("");
let namespaces = [], openJob = "";

class Refusal extends Error {}

async function get(api, query, signal) {
  const headers = { Authorization: `Bearer ${localStorage.token}` };
  const response = await fetch(`api/${api}?${new URLSearchParams(query)}`, { headers, signal });
  if (!response.ok) throw Object.assign(new Refusal(await response.text()), { status: response.status });
  return response.json();
}

/** A function that asks and draws. A new question ends the last, and news during a question is fetched after it. */
function asker(draw) {
  let asking = null, again = false;
  return async function ask(api, query) {
    const question = JSON.stringify([api, query]);
    if ((again = asking?.question === question)) return;
    asking?.abort();
    const mine = (asking = Object.assign(new AbortController(), { question }));
    const answer = await get(api, query, mine.signal).catch((error) =>
      error instanceof Refusal && error.status !== 401 ? { refusal: error.message } : null); // `follow` tells of the rest
    if (asking !== mine) return;
    asking = null;
    if (answer) draw(answer, api, query);
    if (again) ask(api, query);
  };
}

const askView = asker((answer, api) => {
  const { draw } = [...VIEWS.values()].find((view) => view.api === api);
  show($("view"), answer.refusal ? h("section.card", empty("This link cannot be shown", answer.refusal)) : draw(answer));
});
const askJob = asker((answer, _, { name }) => name === route().job && show($("job"), job(name, answer)));

function refresh() {
  const { view, job: name = "", ...query } = route(), { title, api, takes } = currentView();
  document.title = `${name || title} · Tidegate`;
  show($("tabs"), [...VIEWS].map(([path, each]) =>
    h("a", { href: link({ view: path, limit: "", job: "" }), "aria-current": each.api === api && "page" }, each.title)));
  const choices = [...new Set([...namespaces, query.namespace].filter(Boolean))];
  show($("namespace"), h("option", { value: "" }, "All namespaces"), choices.map((each) => h("option", { value: each }, each)));
  for (const id of ["search", "namespace"]) {
    $(id).hidden = !takes.includes(id);
    if ($(id).value !== (query[id] ?? "")) $(id).value = query[id] ?? "";
  }
  askView(api, query);
  if (name !== openJob) turnTo(name);
  if (name) askJob("job", { name });
}

function turnTo(name) {
  const dialog = $("job"), before = openJob;
  openJob = name;
  if (name) show(dialog, job(name, null));
  if (name && !dialog.open) dialog.showModal();
  if (!name) {
    dialog.close();
    byKey(before)?.focus();
  }
}

function tell(state, words, alert = "") {
  document.body.dataset.state = state;
  show($("link"), words);
  show($("alert"), alert);
}

/** Ask for each new version in turn. A hidden tab asks for nothing, which lets the server rest. */
async function follow() {
  for (let seen = 0; ; ) {
    while (document.hidden) await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
    try {
      const state = await get("state", { seen });
      ({ version: seen, namespaces } = state);
      if (state.trouble) tell("stale", "Out of date", `This is the last that was seen, since ${state.trouble}. Trying again…`);
      else tell("live", "Live");
      show($("notes"), state.notes.map((note) => h("p", note)));
      refresh();
    } catch (error) {
      seen = 0;
      if (error.status === 401) lock();
      else tell("stale", "Disconnected", "tidegate web does not answer, so this is the last that was seen. Is it still running?");
      await new Promise((resume) => setTimeout(resume, RETRY_PAUSE));
    }
  }
}

function lock() {
  tell("locked", "Locked");
  turnTo("");
  show($("notes"));
  show($("view"), h("section.card", empty("This page needs its key", "Run ", h("code", "tidegate web"), " and open the link that it prints. This tab then carries on by itself.")));
}

function choose(changes) {
  history.replaceState(null, "", link({ ...changes, limit: "" }));
  refresh();
}

/** Keep the token out of the address, so that the address can be shared. */
function takeToken() {
  if (!route().token) return;
  localStorage.token = route().token;
  history.replaceState(null, "", link({ token: "" }));
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.theme || system) === "dark" ? "light" : "dark";
  document.documentElement.style.colorScheme = localStorage.theme = next === system ? "" : next;
}

function move(steps) {
  const stops = [...document.querySelectorAll("main .stop")];
  stops[Math.max(0, stops.indexOf(document.activeElement) + steps)]?.focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || $("job").open) return;
  const clear = () => choose({ search: "", queue: "", series: "" });
  const onRow = event.target.matches(".stop"), tabs = $("tabs").children;
  const keys = event.target === $("search") ? { ArrowDown: () => move(1), Enter: () => move(1), Escape: () => ($("search").blur(), clear()) }
    : event.target === $("namespace") ? {}
    : {
      "/": () => $("search").select(), j: () => move(1), k: () => move(-1), t: switchTheme, Escape: clear,
      ArrowDown: onRow && (() => move(1)), ArrowUp: onRow && (() => move(-1)),
      1: () => tabs[0].click(), 2: () => tabs[1].click(), 3: () => tabs[2].click(),
    };
  if (keys[event.key]) {
    event.preventDefault();
    keys[event.key]();
  }
}

const closeJob = () => (location.hash = link({ job: "" }));

document.documentElement.style.colorScheme = localStorage.theme ?? "";
$("search").addEventListener("input", ({ target }) => choose({ search: target.value }));
$("namespace").addEventListener("change", ({ target }) => choose({ namespace: target.value }));
$("theme").addEventListener("click", switchTheme);
$("job").addEventListener("close", () => openJob && !$("job").open && closeJob());
$("job").addEventListener("click", ({ target }) => target === $("job") && closeJob());
addEventListener("keydown", onKey);
addEventListener("hashchange", () => (takeToken(), refresh()));
takeToken();
follow();
