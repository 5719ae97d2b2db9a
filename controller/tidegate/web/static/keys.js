// What the keys do.

import { byId } from "./dom.js";
import { move } from "./focus.js";
import { switchTheme } from "./theme.js";

const down = () => move(1);
const up = () => move(-1);

/** Listen for keys. `choices` has `clear()`, and `drawn`, which settles once the view shows the last choice. */
export function listenForKeys(choices) {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || byId("job").open) return;
    const action = keysOn(event.target, choices)[event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  });
}

/** What each key does while that element has the focus. */
function keysOn(target, choices) {
  if (target === byId("search")) return searchKeys(target, choices);
  if (target.matches("input, select")) return {};
  const keys = { "/": () => byId("search").select(), j: down, k: up, t: switchTheme, Escape: choices.clear };
  [...byId("tabs").children].forEach((tab, index) => {
    keys[index + 1] = () => tab.click();
  });
  if (target.matches(".stop")) return { ...keys, ArrowDown: down, ArrowUp: up };
  return keys;
}

function searchKeys(field, choices) {
  function leave() {
    field.blur();
    choices.clear();
  }

  // Until the answer comes, the rows are those of an earlier search.
  async function toFirstRow() {
    const awaited = choices.drawn;
    await awaited;
    if (awaited === choices.drawn && document.activeElement === field) down();
  }

  return { ArrowDown: toFirstRow, Enter: toFirstRow, Escape: leave };
}
