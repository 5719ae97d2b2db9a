// Small parts that several views use.

import { h } from "./dom.js";
import { link, route } from "./route.js";

const ROWS = 50, MOST_ROWS = 2000; // as the server has them

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (part, whole) => `${Math.min(100, (100 * part) / (whole || 1)).toFixed(2)}%`;

export function span(seconds) {
  const [unit, size] = [["d", 86400], ["h", 3600], ["min", 60]].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.round(seconds / size)} ${unit}`;
}

export const empty = (heading, ...advice) => h("div.empty", h("h3", heading), h("p", advice));

export function more(count, noun) {
  const limit = Number(route().limit) || ROWS;
  if (!count) return null;
  if (limit >= MOST_ROWS) return h("p.more", `${counted(count, `more ${noun}`)}. Search to find them.`);
  return h("a.more.stop", { href: link({ limit: Math.min(4 * limit, MOST_ROWS) }) }, `Show more (${counted(count, noun)} left)`);
}

export function jobName(name) {
  const cut = name.indexOf("/") + 1;
  return [h("span.soft", name.slice(0, cut)), h("wbr"), name.slice(cut)];
}

export function state(row) {
  const tone = row.hopeless || row.troubled ? "bad" : row.state === "running" ? "good" : row.waits ? "calm" : "busy";
  const cause = row.hopeless ? row.cause : row.cause && `waits for ${row.cause}`;
  return h(`span.pill.${tone}`, cause || row.state);
}

export function due(row) {
  if (row.due === null) return "";
  const verb = row.someLater ? (row.waits ? "first starts" : "first ends") : row.waits ? "starts" : "ends";
  return `${verb} ${row.due ? `in ${span(row.due)}` : "now"}`;
}
