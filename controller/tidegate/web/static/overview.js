// The first view: how full each flavor is, the cohort trees, and the Jobs that run and wait.

import { h } from "./dom.js";
import { empty } from "./parts.js";
import { tiles, trees } from "./queues.js";
import { link, route } from "./route.js";
import { othersTable, table } from "./rows.js";

const FILTERS = { queue: "ClusterQueue", localqueue: "LocalQueue", series: "series" };

export function overview(answer) {
  const { queues, running, waiting } = answer;
  if (!queues.length && !running.jobs && !waiting.jobs) {
    const advice = "Apply a ResourceFlavor, a ClusterQueue and a LocalQueue, and they appear here.";
    return h("section.card", empty("There are no queues yet", advice));
  }
  const tables = [table("Running", running, nothing("runs")), table("Waiting", waiting, nothing("waits"))];
  if (route().first === "waiting") tables.reverse();
  return [
    tiles(answer.tiles),
    h("div.columns", h("div.jobs", filters(), tables, othersTable(answer.others)), trees(queues)),
  ];
}

function nothing(verb) {
  const isFiltered = ["search", "namespace", ...Object.keys(FILTERS)].some((name) => route()[name]);
  return isFiltered ? `Nothing ${verb} that matches.` : `Nothing ${verb}.`;
}

function filters() {
  const chosen = Object.keys(FILTERS).filter((name) => route()[name]);
  return h("p.filters", chosen.map(filter));
}

function filter(name) {
  const changes = { [name]: "", limit: "" };
  if (name === "series") changes.first = "";
  const target = { href: link(changes), "aria-label": `Stop filtering by ${FILTERS[name]}` };
  return h("a.pill.calm", target, `${FILTERS[name]}: ${route()[name]} ✕`);
}
