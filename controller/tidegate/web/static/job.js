// One Job: why it stands as it does, and its size over time.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { due, empty, flavors, jobName, span, state } from "./parts.js";
import { link } from "./route.js";

const NO_EVENTS = "No start or resize is on record. Kubernetes usually keeps Events for an hour.";
const NO_HISTORY = {
  hidden: "Its Events cannot be read, so there is no history.",
  unreachable: "Its history appears once the API server answers.",
};

export function job(name, answer) {
  const heading = h("div.heading",
    h("h2", { id: "job-name" }, jobName(answer?.name ?? name)),
    h("a.icon", { href: link({ job: "" }), "aria-label": "Close", title: "Close (Esc)" }, "✕"));
  if (!answer) return [heading, h("p.soft", "Asking the scheduler…")];
  if (answer.isHidden) return [heading, empty("This Job is hidden from you", answer.refusal)];
  if (answer.refusal) return [heading, empty("This Job is not here", answer.refusal)];
  const { row, headline, sentences, lists } = answer;
  return [
    heading,
    row && h("p.status", state(row), h("span.due", due(row))),
    h("p.headline", headline),
    sentences.map((words) => h("p", words)),
    row && facts(row, answer.minimum),
    lists.filter(({ items }) => items.length).map(list),
    answer.subject ? [h("h3", "Size over time"), history(answer)] : linkToPods(answer),
  ];
}

function list({ heading, items }) {
  return [h("h3", heading), h("ul.points", items.map(point))];
}

function point(words) {
  const command = words.search(/(?<=^|: )(kubectl|tidegate) /);
  if (command < 0) return h("li", words);
  return h("li", words.slice(0, command), h("code", words.slice(command)));
}

function facts(row, minimum) {
  let pods = `${row.granted} of ${row.wanted}`;
  if (minimum !== null && minimum < row.wanted) pods += `, at least ${minimum}`;
  if (row.ready !== null) pods += `; ${row.ready} ready`;
  const pairs = {
    Pods: pods,
    [row.waits ? "Wants" : "Holds"]: row.requests,
    Flavor: flavors(row),
    Queue: row.queue,
    Priority: String(row.priority),
    Age: span(row.age),
  };
  if (row.user) pairs["Submitted by"] = row.user;
  return h("dl", Object.entries(pairs).map(([name, value]) => h("div", h("dt", name), h("dd", value || "–"))));
}

/** A Deployment has no history of its own, since each of its pods is queued by itself. */
function linkToPods({ name, row }) {
  const href = link({ view: "", series: name, job: "", first: "", search: "", limit: "" });
  return row && h("p", h("a", { href }, "List its pods"));
}

function history({ history: turns, historyFault, row, end }) {
  if (!turns) return h("p.soft", NO_HISTORY[historyFault]);
  if (!turns.length) return h("p.soft", NO_EVENTS);
  const sizes = turns.filter(({ pods }) => pods !== null);
  const hasRun = sizes.some(({ pods }) => pods > 0);
  const wanted = end ? null : row?.wanted;
  return [
    hasRun && chart(sizes, wanted, Boolean(end)),
    h("ol.events", turns.toReversed().map(turn)),
  ];
}

function turn({ time, ago, message }) {
  return h("li", h("time.soft", { datetime: time, title: time }, `${span(ago)} ago`), h("span", message));
}
