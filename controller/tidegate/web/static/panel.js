// Opens and closes the panel of the Job that the address names.

import { asker } from "./api.js";
import { byId, show } from "./dom.js";
import { bookmark, returnTo } from "./focus.js";
import { job } from "./job.js";
import { link } from "./route.js";

const dialog = byId("job");
let openJob = "";
let lastAnswer = null;
let cameFrom = null; // the bookmark of the row that opened it
let pressedOn = null;

const ask = asker((answer, _, { name }) => {
  if (name !== openJob) return;
  lastAnswer = withLastHistory(answer);
  show(byId("sheet"), job(name, lastAnswer));
});

/** While the Events cannot be reached, keep those that were last seen. */
function withLastHistory(answer) {
  if (answer.historyFault !== "unreachable" || !lastAnswer?.history) return answer;
  return { ...answer, history: lastAnswer.history };
}

/** Show that Job, or ask for it again. With no name, close the panel. */
export function showJob(name) {
  if (name !== openJob) {
    openJob = name;
    lastAnswer = null;
    if (name) open(name);
    else close();
  }
  if (name) ask("job", { name });
}

function open(name) {
  show(byId("sheet"), job(name, null));
  if (dialog.open) return;
  cameFrom = bookmark() ?? { key: name, list: "", index: 0 };
  dialog.showModal();
}

function close() {
  dialog.close();
  returnTo(cameFrom);
}

function leave() {
  location.hash = link({ job: "" });
}

dialog.addEventListener("close", () => {
  if (openJob && !dialog.open) leave();
});
// A drag between the sheet and the backdrop, as when text is selected, is a click on the dialog too.
dialog.addEventListener("pointerdown", ({ target }) => {
  pressedOn = target;
});
dialog.addEventListener("click", ({ target, clientX }) => {
  const isOnBackdrop = target === dialog && clientX < dialog.getBoundingClientRect().left;
  if (isOnBackdrop && pressedOn === dialog) leave();
});
