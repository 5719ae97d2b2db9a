// The nodes of each rack, and the Jobs on them.

import { h } from "./dom.js";
import { empty, more, percent } from "./parts.js";
import { link, route } from "./route.js";

export function racks({ inUse, hidden, racks: shown, more: left }) {
  if (shown.length) return [h("div.racks", shown.map(rack)), more(left, "rack")];
  return h("section.card", whyNoRacks(inUse, hidden));
}

function whyNoRacks(inUse, hidden) {
  if (hidden) return empty("The nodes are hidden from you", "Racks need the right to list Nodes, pods and queues in the whole cluster.");
  if (!inUse) return empty("No flavor has a Topology", "Name one in a ResourceFlavor's topologyName, and its racks appear here.");
  if (route().search) return empty("No rack matches", "Search for a rack, a node or a Job.");
  return empty("No node is in a Topology", "A node belongs to one if it has the label of every level.");
}

function rack({ path, levels, free, nodes }) {
  const jobs = [...new Set(nodes.flatMap((each) => each.jobs.map(([name]) => name)))].sort();
  const others = nodes.some((each) => each.used > taken(each));
  return h("section.card.rack",
    h("div.heading", h("h2", { title: levels.join(" / ") }, path.join(" / ") || "All nodes"), h("span.soft", free)),
    nodes.map(node),
    h("p.legend",
      jobs.map((name) => h("a.stop", { href: link({ job: name }), "data-key": `${path} ${name}` }, h("i.job", { style: colour(name) }), name)),
      others && h("span", h("i.other"), "other pods")));
}

const taken = ({ jobs }) => jobs.reduce((sum, [, amount]) => sum + amount, 0);

function node(each) {
  const { name, schedulable, allocatable, used, words, jobs } = each;
  const units = allocatable / 1000;
  const width = (amount) => `width:${percent(amount, allocatable)}`;
  return h("div.quota",
    h("span", name),
    h(`div.bar.slots.${schedulable ? "" : "off"}`, { style: `--slots:${units <= 16 ? units : 1}` },
      jobs.map(([job, amount]) => h("i.job", { title: job, style: `${width(amount)};${colour(job)}` })),
      h("i.other", { title: "other pods", style: width(Math.max(0, used - taken(each))) })),
    h(`span.amount.${schedulable ? "" : "soft"}`, { title: !schedulable && "Not Ready, or cordoned" }, schedulable ? words : "off"));
}

/** Pick a hue from the name, so that a Job has the same one wherever it is. */
function colour(name) {
  let hue = 0;
  for (const letter of name) hue = (hue * 31 + letter.codePointAt(0) * 137) % 360;
  return `--hue:${hue}`;
}
