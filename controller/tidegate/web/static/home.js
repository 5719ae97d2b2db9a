// The viewer's home: a namespace in which they have rights, where the shared page asks its questions.

import { IS_SHARED } from "./mode.js";
import { route } from "./route.js";

const MOST_REMEMBERED = 5;

let home = "";

export const currentHome = () => home;
export const needsHome = () => IS_SHARED && !home;

/** Ask in that namespace from now on, and remember it. With "", there is none until one is found. */
export function setHome(namespace) {
  home = namespace;
  if (!namespace) return;
  const latestFirst = new Set([namespace, ...remembered()]);
  localStorage.homes = [...latestFirst].slice(0, MOST_REMEMBERED).join(",");
}

/** List the namespaces that are worth a try, the likeliest first. */
export function likelyHomes() {
  const { job = "", namespace } = route();
  const ofJob = job.includes("/") && job.split("/")[0];
  return [ofJob, namespace, ...remembered()].filter(Boolean);
}

function remembered() {
  return localStorage.homes?.split(",") ?? [];
}
