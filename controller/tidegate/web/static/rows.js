// A list of Jobs. A row is a Job, a Deployment, or the Jobs of a sweep that fare alike.

import { h } from "./dom.js";
import { counted, due, flavors, jobName, more, number, segment, span, state } from "./parts.js";
import { link } from "./route.js";

export function table(title, { jobs, rows, more: left }, ifEmpty) {
  return h("section.card", { "aria-label": title, "data-list": title },
    h("div.heading", h("h2", title, h("span.count", number(jobs)))),
    h("ul.rows", rows.map(row)),
    !jobs && h("p.none", ifEmpty),
    more(left, "row", title));
}

/** The Jobs of namespaces that the viewer may not list, as a total for each queue. */
export function othersTable(totals) {
  return totals.length > 0 && h("section.card", { "aria-label": "Other namespaces" },
    h("div.heading", h("h2", "Other namespaces"), h("span.soft", "You may see only their totals")),
    h("ul.rows", totals.map(othersRow)));
}

function othersRow({ clusterQueue, running, waiting, requests }) {
  return h("li", h("div.row",
    h("span.what",
      h("span.name", `Jobs in ${clusterQueue}`),
      h("span.about", requests ? `They hold ${requests}` : "They hold nothing")),
    h("span.totals",
      running > 0 && h("span.pill.good", `${number(running)} running`),
      waiting > 0 && h("span.pill.calm", `${number(waiting)} waiting`))));
}

function row(job) {
  return h("li", h("a.row.stop", { href: target(job), "data-key": keyOf(job) },
    job.waits && h("span.place", placeInLine(job)),
    h("span.what",
      h("span.name", jobName(job.name), isSweep(job) && h("span.count", counted(job.count, "Job"))),
      h("span.about", about(job))),
    job.waits ? h("span.pods", counted(job.wanted, "pod")) : podsHeld(job),
    h("span.fate", state(job), h("span.due", due(job)))));
}

const isSweep = (job) => job.count > 1;

function target(job) {
  if (!isSweep(job)) return link({ job: job.name });
  return link({ view: "", series: job.name, first: job.waits ? "waiting" : "", limit: "" });
}

/** One sweep can have several rows, and the focus must stay on the same one. */
function keyOf(job) {
  if (!isSweep(job)) return job.name;
  return `${job.name} ${job.state} ${job.priority} ${job.wanted / job.count}`;
}

function placeInLine(job) {
  const [first, last] = job.places;
  if (!first) return "";
  return isSweep(job) ? `${first}–${last}` : first;
}

function about(job) {
  const submitter = job.user && `by ${job.user}`;
  if (job.message) return [submitter, job.message].filter(Boolean).join(" · ");
  const terms = [`queue ${job.queue}`, `priority ${job.priority}`, `${span(job.age)} old`];
  const facts = [submitter, job.requests, flavors(job), ...terms].filter(Boolean);
  return facts.map((words, index) => [index > 0 && " · ", h("span.fact", words)]);
}

function podsHeld({ granted, wanted, ready, waitingPods }) {
  const lacksReady = ready !== null && ready < granted;
  return h("span.pods",
    `${number(granted)} of ${counted(wanted, "pod")}`,
    lacksReady && h("span.busy", `${number(ready)} ready`),
    waitingPods > 0 && h("span.soft", `${number(waitingPods)} waiting`),
    h("span.bar", segment("own", lacksReady ? ready : granted, wanted)));
}
