// One Job: why it stands as it does, and its size over time.

import { h } from "./dom.js";
import { counted, due, empty, jobName, percent, span, state } from "./parts.js";
import { link } from "./route.js";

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
  const pairs = {
    Pods: `${row.granted} of ${row.wanted}${minimum < row.wanted ? `, at least ${minimum}` : ""}${row.ready === null ? "" : `; ${row.ready} ready`}`,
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

/** A step for each size. That of a Job that has ended stops at its last Event. */
function chart(sizes, row) {
  const most = Math.max(1, row?.wanted ?? 0, ...sizes.map(({ pods }) => pods));
  const [first, last] = [sizes[0].ago, row ? 0 : sizes.at(-1).ago];
  const x = (ago) => (100 * (first - ago)) / (first - last || 1), y = (pods) => 100 - (100 * pods) / most;
  const steps = sizes.map(({ ago, pods }, index) => `${index ? `H${x(ago)}V` : "M0 "}${y(pods)}`).join("") + "H100";
  const label = `Pods over time: ${sizes.map(({ pods }) => pods).join(", ")}`;
  const labelled = sizes.filter(({ ago, pods }, index) => pods && x(sizes[index + 1]?.ago ?? last) - x(ago) > 5);
  return h("figure.chart",
    h("p.soft", row ? `wants ${counted(row.wanted, "pod")}` : counted(most, "pod")),
    h("div",
      h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label },
        h("line", { x2: 100, y1: y(row?.wanted ?? most), y2: y(row?.wanted ?? most) }), h("path.area", { d: `${steps}V100H0Z` }), h("path.edge", { d: steps })),
      labelled.map(({ ago, pods }) => h("b", { style: `left:${x(ago)}%;top:min(${percent(most - pods, most)}, 100% - 22px)` }, pods))),
    h("figcaption.soft", h("span", `${span(first)} ago`), h("span", last ? `${span(last)} ago` : "now")));
}
