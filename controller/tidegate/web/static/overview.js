// The first view: how full each flavor is, the cohort trees, and the Jobs that run and wait.

import { h } from "./dom.js";
import { counted, due, empty, jobName, more, number, percent, span, state } from "./parts.js";
import { link, route } from "./route.js";

const MOST_TILES = 6;

export function overview({ queues, running, waiting }) {
  if (!queues.length && !running.jobs && !waiting.jobs) {
    return h("section.card", empty("There are no queues yet", "Apply a ResourceFlavor, a ClusterQueue and a LocalQueue, and they appear here."));
  }
  return [
    tiles(queues),
    h("div.columns",
      h("div.jobs", filters(), table("Running", running, "Nothing runs"), table("Waiting", waiting, "Nothing waits")),
      trees(queues)),
  ];
}

/** A tile for each scarce quota of each tree, or none if there are too many. */
function tiles(roots) {
  const all = [];
  for (const root of roots) {
    const where = roots.length > 1 ? ` in ${root.name}` : "";
    for (const quota of root.quotas) {
      if (quota.scarce) all.push(tile(quota, where));
    }
  }
  return h("div.tiles", all.length <= MOST_TILES && all);
}

function tile({ flavor, resource, amounts, words }, where) {
  const pill = amounts.idle ? h("span.pill.good", `${words.idle} idle`) : h("span.pill.busy", "full");
  return h("div.card.tile",
    h("p", h("b", flavor), h("span.soft", ` ${resource}${where}`)),
    h("p.figure", words.used, h("span.soft", ` / ${words.nominal}`), pill),
    h("div.bar", h("i.own", { style: `width:${percent(amounts.used, amounts.nominal)}` })));
}

function trees(roots) {
  const all = route().resources;
  const legend = [["own", "own quota"], ["borrowed", "borrowed"], ["idle", "idle"], ["mark", "nominal"]];
  return h("section.card.queues",
    h("div.heading", h("h2", "Queues"), h("a", { href: link({ resources: all ? "" : "all" }) }, all ? "Scarce resources" : "All resources")),
    h("ul.tree", roots.map(queue)),
    roots.some((root) => root.quotas.length) && h("p.legend", legend.map(([look, words]) => h("span", h(`i.${look}`), words))));
}

function queue({ kind, name, trouble, allocated, quotas, members }) {
  const chosen = route().queue === name;
  const all = route().resources;
  const target = { href: link({ queue: chosen ? "" : name, limit: "" }), "aria-current": chosen && "true", title: "Show its Jobs" };
  return h("li",
    h("h3", kind === "Cohort" ? name : h("a", target, name), h("span.soft", kind)),
    trouble && h("p.trouble", trouble),
    allocated !== null && h("p.soft", allocated ? `Holds ${allocated}` : "Holds nothing"),
    quotas.filter((each) => all || (each.scarce && kind !== "Cohort")).map(quota),
    members.length > 0 && h("ul", members.map(queue)));
}

function quota({ flavor, resource, amounts, words }) {
  const whole = Math.max(amounts.capability, amounts.used);
  const worthTelling = Object.entries(words).filter(([name, amount]) => amount !== "0" || name === "used");
  const told = worthTelling.map(([name, amount]) => `${name} ${amount}`).join(", ");
  const part = (look, amount) => h(`i.${look}`, { style: `width:${percent(amount, whole)}` });
  return h("div.quota", { title: told },
    h("span", flavor, h("span.soft", ` ${resource}`)),
    h("div.bar", { role: "img", "aria-label": told },
      part("own", amounts.used - amounts.borrowed), part("borrowed", amounts.borrowed), part("idle", amounts.idle),
      amounts.nominal < whole && h("i.mark", { style: `left:${percent(amounts.nominal, whole)}` })),
    h("span.amount", words.used, h("span.soft", ` / ${words.nominal}`)));
}

function filters() {
  const chosen = ["queue", "series"].filter((name) => route()[name]);
  return h("p.filters", chosen.map((name) =>
    h("a.pill.calm", { href: link({ [name]: "", limit: "" }), "aria-label": `Stop filtering by ${name}` }, `${name}: ${route()[name]} ✕`)));
}

function table(title, { jobs, rows, more: left }, nothing) {
  const { search, namespace, queue, series } = route();
  return h("section.card", { "aria-label": title },
    h("div.heading", h("h2", title, h("span.count", number(jobs)))),
    h("ul.rows", rows.map(row)),
    !jobs && h("p.none", search || namespace || queue || series ? `${nothing} that matches.` : `${nothing}.`),
    more(left, "row"));
}

function placeInLine({ places: [first, last], count }) {
  if (!first) return "";
  return count > 1 ? `${first}–${last}` : first;
}

function row(job) {
  const folded = job.count > 1;
  const unready = job.ready !== null && job.ready < job.granted;
  const href = link(folded ? { series: job.name, limit: "" } : { job: job.name });
  const about = [job.requests, job.flavors.join(job.waits ? " or " : ", "), `queue ${job.queue}`, `priority ${job.priority}`, `${span(job.age)} old`];
  // One sweep can have several rows, and the focus must stay on the same one.
  const key = folded ? `${job.name} ${job.state} ${job.priority} ${job.wanted / job.count}` : job.name;
  return h("li", h("a.row.stop", { href, "data-key": key },
    job.waits && h("span.place", placeInLine(job)),
    h("span.what",
      h("span.name", jobName(job.name), folded && h("span.count", counted(job.count, "Job"))),
      h("span.about", about.filter(Boolean).join(" · "))),
    h("span.pods",
      job.waits ? counted(job.wanted, "pod") : `${number(job.granted)} of ${counted(job.wanted, "pod")}`,
      unready && h("span.busy", `${number(job.ready)} ready`),
      !job.waits && h("span.bar", h("i.own", { style: `width:${percent(unready ? job.ready : job.granted, job.wanted)}` }))),
    h("span.fate", state(job), h("span.due", due(job)))));
}
