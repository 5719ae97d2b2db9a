// Who used what, in resource-hours.

import { h } from "./dom.js";
import { empty, more, number, percent } from "./parts.js";
import { link, route } from "./route.js";

const GROUPS = { "": "Namespace", user: "User", clusterqueue: "ClusterQueue", flavor: "Flavor", job: "Job" };
const PERIODS = { 24: "Day", 168: "Week", 720: "30 days", "": "All" };

export function usage({ titles, rows, more: left, notes }) {
  const most = rows[0]?.hours[0];
  return h("section.card",
    h("div.heading", h("h2", "Usage"), choice("by", "Group by", GROUPS), choice("hours", "Period", PERIODS)),
    !rows.length && empty("Nothing was used in this period", "A Job counts from the moment at which it has quota."),
    rows.length > 0 && h("div.scroll", h("table",
      h("thead", h("tr", h("th", GROUPS[route().by ?? ""] ?? route().by), h("td.share"), [...titles, "Workloads"].map((title) => h("th", title)))),
      h("tbody", rows.map(({ name, workloads, hours }) => h("tr",
        h("th", { scope: "row" }, name || "not known"),
        h("td.share", h("div.bar", h("i.own", { style: `width:${percent(hours[0], most)}` }))),
        hours.map((amount) => h("td", figure(amount))),
        h("td", number(workloads))))))),
    more(left, "row"),
    notes.map((note) => h("p.none", note)));
}

const figure = (amount) => amount.toLocaleString("en", amount < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

function choice(name, label, options) {
  return h("nav.choice", { "aria-label": label }, Object.entries(options).map(([value, words]) =>
    h("a", { href: link({ [name]: value, limit: "" }), "aria-current": (route()[name] ?? "") === value && "true" }, words)));
}
