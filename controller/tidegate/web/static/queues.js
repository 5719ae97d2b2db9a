// The tiles that say how full each flavor is, and the cohort trees.

import { h } from "./dom.js";
import { counted, percent, segment } from "./parts.js";
import { link, route } from "./route.js";

// What a tree's unused quota can be.
const UNUSED = {
  idle: { tone: "good", words: "idle", title: "A new Job could get it now" },
  guaranteed: { tone: "calm", words: "idle, guaranteed", title: "Only the queues that do not lend it can use it" },
  stopped: { tone: "bad", words: "stopped", title: "It belongs to queues that admit nothing" },
  promised: { tone: "calm", words: "promised", title: "It is kept for Jobs that are about to start or grow" },
};
const LEGEND = { own: "own quota", borrowed: "borrowed", lent: "lent", idle: "idle", mark: "nominal" };

export function tiles({ shown, more }) {
  return h("div.tiles",
    shown.map(tile),
    more > 0 && h("p.soft", `These are the fullest. Queues has ${counted(more, "more quota")}.`));
}

function tile({ flavor, resource, tree, amounts, words, unused }) {
  const pills = unused.length ? unused.map(unusedPill) : h("span.pill.busy", "full");
  return h("div.card.tile",
    h("p", h("b", flavor), h("span.soft", ` ${resource}`, tree && ` in ${tree}`)),
    h("p.figure", words.used, h("span.soft", ` / ${words.nominal}`), pills),
    h("div.bar", segment("own", amounts.used, amounts.nominal)));
}

function unusedPill({ state, amount }) {
  const { tone, words, title } = UNUSED[state];
  return h(`span.pill.${tone}`, { title }, `${amount} ${words}`);
}

export function trees(roots) {
  const showsAll = route().resources;
  const href = link({ resources: showsAll ? "" : "all" });
  const toggle = h("a", { href }, showsAll ? "Scarce resources" : "All resources");
  const legend = Object.entries(LEGEND).map(([look, words]) => h("span", h(`i.${look}`), words));
  return h("section.card.queues",
    h("div.heading", h("h2", "Queues"), toggle),
    h("ul.tree", roots.map(queue)),
    roots.some((root) => root.quotas.length) && h("p.legend", legend));
}

function queue({ kind, name, trouble, allocated, quotas, members, loans = [] }) {
  const isCohort = kind === "Cohort";
  const shown = quotas.filter(({ scarce }) => route().resources || (scarce && !isCohort));
  return h("li",
    h("h3", isCohort ? name : queueLink(kind, name), h("span.soft", kind)),
    trouble && h("p.trouble", trouble),
    loans.length > 0 && h("p.loans.soft", `Lent: ${loans.join(", ")}`),
    allocated !== null && h("p.soft", `Holds ${allocated || "nothing"}`),
    shown.map(quota),
    members.length > 0 && h("ul", members.map(queue)));
}

function queueLink(kind, name) {
  const filter = kind === "LocalQueue" ? "localqueue" : "queue";
  const isChosen = route()[filter] === name;
  const href = link({ [filter]: isChosen ? "" : name, limit: "" });
  return h("a", { href, "aria-current": isChosen && "true", title: "Show its Jobs" }, name);
}

function quota({ flavor, resource, amounts, words }) {
  const whole = Math.max(amounts.capability, amounts.used);
  const worthTelling = Object.keys(amounts).filter((name) => amounts[name] || name === "used");
  const told = worthTelling.map((name) => `${name} ${words[name]}`).join(", ");
  const loans = ["borrowed", "lent"].filter((name) => amounts[name]);
  return h("div.quota", { title: told },
    h("span", flavor, h("span.soft", ` ${resource}`)),
    h("div.bar", { role: "img", "aria-label": told },
      segment("own", amounts.used - amounts.borrowed, whole),
      segment("borrowed", amounts.borrowed, whole),
      segment("lent", amounts.lent, whole),
      segment("idle", amounts.idle, whole),
      amounts.nominal < whole && h("i.mark", { style: `left:${percent(amounts.nominal, whole)}` })),
    h("span.amount",
      words.used,
      h("span.soft", ` / ${words.nominal}`),
      loans.map((name) => h("small.soft", `${words[name]} ${name}`))));
}
