// Who used what, in resource-hours.

import { h } from "./dom.js";
import { empty, more, number, segment } from "./parts.js";
import { link, route } from "./route.js";

const GROUPS = { "": "Namespace", user: "User", clusterqueue: "ClusterQueue", flavor: "Flavor", job: "Job" };
const PERIODS = { 24: "Day", 168: "Week", 720: "30 days", "": "All" };

export function usage(answer) {
  const nothing = empty("Nothing was used in this period", "A Job counts from the moment at which it has quota.");
  return h("section.card", { "data-list": "usage" },
    h("div.heading", h("h2", "Usage"), choice("by", "Group by", GROUPS), choice("hours", "Period", PERIODS)),
    answer.rows.length ? table(answer) : nothing,
    more(answer.more, "row", "usage"),
    answer.notes.map((note) => h("p.none", note)));
}

function table({ titles, rows, total }) {
  const by = route().by ?? "";
  const most = rows[0].hours[0];
  const headings = [...titles, "Workloads"].map((title) => h("th", title));

  // A phone has no room for the headings, so there each cell shows its own.
  function cells(hours) {
    return hours.map((amount, index) => h("td", { "data-title": titles[index] }, figure(amount)));
  }

  function row({ name, workloads, hours }) {
    return h("tr.stop", { tabindex: -1, "data-key": `usage ${name}` },
      h("th", { scope: "row" }, name || "not known"),
      h("td.share", h("div.bar", segment("own", hours[0], most))),
      cells(hours),
      h("td", { "data-title": "Workloads" }, number(workloads)));
  }

  return h("div.scroll", h("table",
    h("thead", h("tr", h("th", GROUPS[by] ?? by), h("td.share"), headings)),
    h("tbody", rows.map(row)),
    h("tfoot", h("tr", h("th", { scope: "row" }, "Total"), h("td.share"), cells(total), h("td")))));
}

function figure(amount) {
  const digits = amount < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return amount.toLocaleString("en", digits);
}

function choice(name, label, options) {
  const chosen = route()[name] ?? "";
  const links = Object.entries(options).map(([value, words]) => {
    const href = link({ [name]: value, limit: "" });
    return h("a", { href, "aria-current": value === chosen && "true" }, words);
  });
  return h("nav.choice", { "aria-label": label }, links);
}
