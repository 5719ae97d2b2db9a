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
let namespaces = [];
let openJob = "";
let choiceDrawn = Promise.resolve(); // settles once the view shows the answer to the last choice

class Refusal extends Error {}

async function get(api, query, signal) {
  const headers = { Authorization: `Bearer ${localStorage.token}` };
  const response = await fetch(`api/${api}?${new URLSearchParams(query)}`, { headers, signal });
  if (!response.ok) throw Object.assign(new Refusal(await response.text()), { status: response.status });
  return response.json();
}

/** Make a function that asks the server and draws the answer. A new question cancels the one under way. */
function asker(draw) {
  let asking = null;
  let again = false; // the same question came up meanwhile, so there is news to fetch afterwards
  return async function ask(api, query) {
    const question = JSON.stringify([api, query]);
    again = asking?.question === question;
    if (again) {
      await asking.answer;
      return;
    }
    asking?.controller.abort();
    const controller = new AbortController();
    const mine = { question, controller, answer: get(api, query, controller.signal).catch(asAnswer) };
    asking = mine;
    const answer = await mine.answer;
    if (asking !== mine) return;
    asking = null;
    if (answer) draw(answer, api, query);
    if (again) ask(api, query);
  };
}

/** A refusal is shown in place of the answer. `follow` tells of a missing token, and of every other error. */
function asAnswer(error) {
  if (error instanceof Refusal && error.status !== 401) return { refusal: error.message };
  return null;
}

const askView = asker((answer, api) => {
  const { draw } = [...VIEWS.values()].find((view) => view.api === api);
  show($("view"), answer.refusal ? h("section.card", empty("This link cannot be shown", answer.refusal)) : draw(answer));
});
const askJob = asker((answer, _, { name }) => {
  if (name === route().job) show($("job"), job(name, answer));
});

/** Ask again for all that the address names. Returns a promise that the view has been drawn. */
function refresh() {
  const { view, job: name = "", ...query } = route();
  const { title, api, takes } = currentView();
  document.title = `${name || title} · Tidegate`;
  show($("tabs"), [...VIEWS].map(([path, each]) =>
    h("a", { href: link({ view: path, limit: "", job: "" }), "aria-current": each.api === api && "page" }, each.title)));
  const choices = [...new Set([...namespaces, query.namespace].filter(Boolean))];
  show($("namespace"), h("option", { value: "" }, "All namespaces"), choices.map((each) => h("option", { value: each }, each)));
  for (const id of ["search", "namespace"]) {
    $(id).hidden = !takes.includes(id);
    if ($(id).value !== (query[id] ?? "")) $(id).value = query[id] ?? "";
  }
  const drawn = askView(api, query);
  if (name !== openJob) turnTo(name);
  if (name) askJob("job", { name });
  return drawn;
}

/** Open the dialog of that Job. With no name, close it, and give the focus back to the Job's row. */
function turnTo(name) {
  const dialog = $("job");
  const before = openJob;
  openJob = name;
  if (name) {
    show(dialog, job(name, null));
    if (!dialog.open) dialog.showModal();
  } else {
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
  let seen = 0;
  while (true) {
    while (document.hidden) await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
    try {
      const state = await get("state", { seen });
      seen = state.version;
      namespaces = state.namespaces;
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
  choiceDrawn = refresh();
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
  localStorage.theme = next === system ? "" : next; // with none, the page follows the system again
  document.documentElement.style.colorScheme = localStorage.theme;
}

function move(steps) {
  const stops = [...document.querySelectorAll("main .stop")];
  stops[Math.max(0, stops.indexOf(document.activeElement) + steps)]?.focus();
}

function clearChoices() {
  choose({ search: "", queue: "", series: "" });
}

/** What each key does while that element has the focus. */
function keysOn(target) {
  const down = () => move(1);
  const up = () => move(-1);
  if (target === $("namespace")) return {};
  if (target === $("search")) {
    const leave = () => {
      target.blur();
      clearChoices();
    };
    // Until the answer comes, the rows are those of an earlier search.
    const toFirstRow = async () => {
      const awaited = choiceDrawn;
      await awaited;
      if (awaited === choiceDrawn && document.activeElement === target) down();
    };
    return { ArrowDown: toFirstRow, Enter: toFirstRow, Escape: leave };
  }
  const keys = { "/": () => $("search").select(), j: down, k: up, t: switchTheme, Escape: clearChoices };
  [...$("tabs").children].forEach((tab, index) => {
    keys[index + 1] = () => tab.click();
  });
  if (target.matches(".stop")) return { ...keys, ArrowDown: down, ArrowUp: up };
  return keys;
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || $("job").open) return;
  const action = keysOn(event.target)[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
}

function closeJob() {
  location.hash = link({ job: "" });
}

document.documentElement.style.colorScheme = localStorage.theme ?? "";
$("search").addEventListener("input", ({ target }) => choose({ search: target.value }));
$("namespace").addEventListener("change", ({ target }) => choose({ namespace: target.value }));
$("theme").addEventListener("click", switchTheme);
$("job").addEventListener("close", () => {
  if (openJob && !$("job").open) closeJob();
});
$("job").addEventListener("click", ({ target }) => {
  if (target === $("job")) closeJob(); // the backdrop, and not the sheet
});
addEventListener("keydown", onKey);
addEventListener("hashchange", () => {
  takeToken();
  refresh();
});
takeToken();
follow();
