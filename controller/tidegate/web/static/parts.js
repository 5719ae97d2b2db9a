// Small parts that several views use.

import { h } from "./dom.js";
import { link, route } from "./route.js";

// As the server has them.
const ROWS = 50;
const MOST_ROWS = 2000;

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (part, whole) => `${Math.min(100, (100 * part) / (whole || 1)).toFixed(2)}%`;

export function span(seconds) {
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= 2 * size) return `${Math.round(seconds / size)} ${unit}`;
  }
  return `${Math.round(seconds)} s`;
}

export const empty = (heading, ...advice) => h("div.empty", h("h3", heading), h("p", advice));

/** One part of a bar. */
export const segment = (look, amount, whole) => h(`i.${look}`, { style: `width:${percent(amount, whole)}` });

export const flavors = (row) => row.flavors.join(row.waits ? " or " : ", ");

/** The link at the end of a list. Its key changes with the limit, so the focus passes to the first new row. */
export function more(count, noun, list) {
  const limit = Number(route().limit) || ROWS;
  if (!count) return null;
  if (limit >= MOST_ROWS) return h("p.more", `${counted(count, `more ${noun}`)}. Search to find them.`);
  const href = link({ limit: Math.min(4 * limit, MOST_ROWS) });
  return h("a.more.stop", { href, "data-key": `more ${list} ${limit}` }, `Show more (${counted(count, noun)} left)`);
}

export function jobName(name) {
  const cut = name.indexOf("/") + 1;
  return [h("span.soft", name.slice(0, cut)), h("wbr"), name.slice(cut)];
}

export function state(row) {
  const pill = (words) => h(`span.pill.${tone(row)}`, words);
  if (!row.cause) return pill(row.state);
  return pill(row.hopeless ? row.cause : `waits for ${row.cause}`);
}

function tone(row) {
  if (row.hopeless || row.troubled) return "bad";
  if (row.state === "running") return "good";
  return row.waits ? "calm" : "busy";
}

export function due(row) {
  if (row.due === null) return "";
  const verb = row.waits ? "starts" : "ends";
  const when = row.due ? `in ${span(row.due)}` : "now";
  return row.someLater ? `first ${verb} ${when}` : `${verb} ${when}`;
}
