// Keeps the keyboard's place. The elements that j and k move between have the class "stop".

const stopsIn = (parent) => [...parent.querySelectorAll(".stop")];
const view = () => document.getElementById("view");

function byData(name, value) {
  return view().querySelector(`[data-${name}="${CSS.escape(value)}"]`);
}

/** Note which stop has the focus, and its place in its list. Returns null if none has. */
export function bookmark() {
  const stop = document.activeElement;
  if (!stop?.matches("#view .stop")) return null;
  const list = stop.closest("[data-list]");
  return { key: stop.dataset.key, list: list.dataset.list, index: stopsIn(list).indexOf(stop) };
}

/** Focus the noted stop or, if it has gone, the one that has taken its place. */
export function returnTo(mark) {
  const stop = byData("key", mark.key) ?? successor(mark);
  stop.focus({ preventScroll: true });
}

function successor({ list, index }) {
  const stops = stopsIn(byData("list", list) ?? view());
  return stops[index] ?? stops.at(-1) ?? stopsIn(view())[0] ?? view();
}

export function move(steps) {
  const stops = stopsIn(view());
  const index = stops.indexOf(document.activeElement) + steps;
  stops[Math.max(0, index)]?.focus();
}

export function focusFirst() {
  stopsIn(view())[0]?.focus();
}
