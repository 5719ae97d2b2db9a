// One Job: why it stands as it does, and its size over time.

import { h } from "./dom.js";
import { counted, due, empty, jobName, percent, span, state } from "./parts.js";
import { link } from "./route.js";

const NARROWEST_LABELLED = 5; // in percent of the chart's width

export function job(name, answer) {
  const heading = h("div.heading",
    h("h2", { id: "job-name" }, jobName(answer?.name ?? name)),
    h("a.icon", { href: link({ job: "" }), "aria-label": "Close", title: "Close (Esc)" }, "✕"));
  if (!answer) return h("div.sheet", heading, h("p.soft", "Asking the scheduler…"));
  if (answer.refusal) return h("div.sheet", heading, empty("This Job is not here", answer.refusal));
  const { row, headline, sentences, lists } = answer;
  return h("div.sheet",
    heading,
    row && h("p.status", state(row), h("span.due", due(row))),
    h("p.headline", headline),
    sentences.map((words) => h("p", words)),
    row && facts(row, answer.minimum),
    lists.filter(({ items }) => items.length).map(({ heading, items }) => [h("h3", heading), h("ul.points", items.map(point))]),
    h("h3", "Size over time"),
    history(answer));
}

function point(words) {
  const cut = words.search(/(?<=^|: )(kubectl|tidegate) /);
  return cut < 0 ? h("li", words) : h("li", words.slice(0, cut), h("code", words.slice(cut)));
}

function facts(row, minimum) {
  let pods = `${row.granted} of ${row.wanted}`;
  if (minimum < row.wanted) pods += `, at least ${minimum}`;
  if (row.ready !== null) pods += `; ${row.ready} ready`;
  const pairs = {
    Pods: pods,
    [row.waits ? "Wants" : "Holds"]: row.requests,
    Flavor: row.flavors.join(row.waits ? " or " : ", "),
    Queue: row.queue,
    Priority: String(row.priority),
    Age: span(row.age),
  };
  return h("dl", Object.entries(pairs).map(([name, value]) => h("div", h("dt", name), h("dd", value || "–"))));
}

function history({ history: events, row }) {
  if (!events) return h("p.soft", "Its Events cannot be read, so there is no history.");
  if (!events.length) return h("p.soft", "No start or resize is on record. Kubernetes usually keeps Events for an hour.");
  const sizes = events.filter((event) => event.pods !== null);
  return [
    sizes.length > 0 && chart(sizes, row),
    h("ol.events", events.toReversed().map((event) =>
      h("li", h("time.soft", { datetime: event.time, title: event.time }, `${span(event.ago)} ago`), h("span", event.message)))),
  ];
}

/** Draw a step for each size, in a box of 100 by 100. The chart of a Job that has ended stops at its last Event. */
function chart(sizes, row) {
  const most = Math.max(1, row?.wanted ?? 0, ...sizes.map(({ pods }) => pods));
  const first = sizes[0].ago;
  const last = row ? 0 : sizes.at(-1).ago;
  const x = (ago) => (100 * (first - ago)) / (first - last || 1);
  const y = (pods) => 100 - (100 * pods) / most;

  let steps = `M0 ${y(sizes[0].pods)}`;
  for (const { ago, pods } of sizes.slice(1)) steps += `H${x(ago)}V${y(pods)}`;
  steps += "H100";

  const widthOf = (index) => x(sizes[index + 1]?.ago ?? last) - x(sizes[index].ago);
  const labelled = sizes.filter(({ pods }, index) => pods > 0 && widthOf(index) > NARROWEST_LABELLED);
  const label = `Pods over time: ${sizes.map(({ pods }) => pods).join(", ")}`;
  return h("figure.chart",
    h("p.soft", row ? `wants ${counted(row.wanted, "pod")}` : counted(most, "pod")),
    h("div",
      h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label },
        h("line", { x2: 100, y1: y(row?.wanted ?? most), y2: y(row?.wanted ?? most) }), h("path.area", { d: `${steps}V100H0Z` }), h("path.edge", { d: steps })),
      labelled.map(({ ago, pods }) => h("b", { style: `left:${x(ago)}%;top:min(${percent(most - pods, most)}, 100% - 22px)` }, pods))),
    h("figcaption.soft", h("span", `${span(first)} ago`), h("span", last ? `${span(last)} ago` : "now")));
}
