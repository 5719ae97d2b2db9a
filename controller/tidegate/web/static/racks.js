// The nodes of each rack, the Jobs on them, and the Jobs that wait for room there.

import { h } from "./dom.js";
import { counted, empty, more, percent, segment } from "./parts.js";
import { link, route } from "./route.js";
import { table } from "./rows.js";

const MOST_SLOTS = 16; // a bar of more units is not divided
const MOST_IN_ONE_COLUMN = 8;
const GOLDEN_ANGLE = 137.5; // hues this far apart never repeat

const hues = new Map(); // by Job, so that each keeps its colour while the page is open

export function racks({ inUse, hidden, racks: shown, more: left, waiting }) {
  const waitingTable = waiting.jobs > 0 && table("Waiting for nodes", waiting);
  if (!shown.length) return h("div.jobs", waitingTable, h("section.card", whyNoRacks(inUse, hidden)));
  return h("div.jobs",
    waitingTable,
    h("div.racks", { "data-list": "racks" }, shown.map(rack), more(left, "rack", "racks")));
}

function whyNoRacks(inUse, hidden) {
  if (hidden) {
    const advice = "Racks need the right to list Nodes, pods and queues in the whole cluster.";
    return empty("The nodes are hidden from you", advice);
  }
  if (!inUse) {
    return empty("No flavor has a Topology", "Name one in a ResourceFlavor's topologyName, and its racks appear here.");
  }
  if (route().search) return empty("No rack matches", "Search for a rack, a node or a Job.");
  return empty("No node is in a Topology", "A node belongs to one if it has the label of every level.");
}

function rack({ path, levels, free, unusable, nodes, more: left }) {
  const name = path.join(" / ") || "Nodes";
  const key = `${levels} ${path}`;
  const isWide = !path.length || nodes.length > MOST_IN_ONE_COLUMN;
  const attributes = { tabindex: -1, "aria-label": name, "data-key": key };
  return h(`section.card.rack.stop.${isWide ? "wide" : ""}`, attributes,
    h("div.heading", h("h2", { title: levels.join(" / ") }, name), h("span.soft", free)),
    unusable.length > 0 && h("p.unusable-note", `Unused, but not free: ${unusable.join(", ")}`),
    h("div.nodes", nodes.map(node)),
    more(left, "node", key));
}

function node({ name, obstacle, marked, allocatable, others, unusable, words, tenants }) {
  const units = allocatable / 1000;
  const slots = Number.isInteger(units) && units <= MOST_SLOTS ? units : 1;
  return h(`div.node.${marked ? "marked" : ""}`,
    h("p.node-heading",
      h("span.node-name", { title: name }, h("bdi", name)),
      h("span.amount.soft", words)),
    h("div.bar.slots", { style: `--slots:${slots}` },
      tenants.map((each) => tenantSegment(each, allocatable)),
      segment("other", others, allocatable),
      segment("unusable", unusable, allocatable)),
    h("p.tenants",
      obstacle && h("span.pill.busy", obstacle),
      tenants.map((each) => tenant(each, name)),
      others > 0 && h("span.soft", h("i.other"), "other pods")));
}

function tenantSegment(each, allocatable) {
  const style = `width:${percent(each.amount, allocatable)};${colour(each)}`;
  return h(`i.${look(each)}`, { title: each.name, style });
}

function tenant(each, nodeName) {
  const { name, named, pods, marked } = each;
  const separator = named ? " " : ": "; // a total's name ends in that of its queue
  const parts = [
    h(`i.${look(each)}`, { style: colour(each) }),
    marked ? h("mark", name) : name,
    h("span.soft", separator + counted(pods, "pod")),
  ];
  if (!named) return h("span.soft", parts);
  return h("a.stop", { href: link({ job: name }), "data-key": `${nodeName} ${name}` }, parts);
}

const look = ({ named }) => (named ? "job" : "unnamed");

function colour({ name }) {
  if (!hues.has(name)) hues.set(name, (200 + hues.size * GOLDEN_ANGLE) % 360);
  return `--hue:${hues.get(name)}`;
}
