// The list of Jobs over time, with its filter, its tooltip and the story of the chosen Job.
// Only the rows in view exist, so the number of Jobs does not matter.

const TIP_GAP = 14; // pixels

class Timeline {
  #scroller = byId("scroller");
  #all = []; // a Job has the same place in every scenario
  #matching = [];
  #endedAt = 0;
  #chosen = null; // the place of the Job whose story is open
  #mouse = null; // where it is on the screen, while it is over the list

  constructor() {
    byId("filter").oninput = () => this.#filterFromTop();
    byId("close-story").onclick = () => this.#closeStory();
    byId("story").onkeydown = (event) => {
      if (event.key === "Escape") this.#closeStory();
    };
    this.#scroller.onscroll = () => this.draw();
    this.#scroller.onclick = (event) => this.#choose(this.#rowOf(event.target));
    this.#scroller.onkeydown = (event) => this.#pressKey(event);
    this.#scroller.onpointermove = (event) => this.#moveMouse(event);
    this.#scroller.onpointerleave = () => this.#hideTip();
    addEventListener("scroll", () => this.#showTip());
  }

  // Shows a scenario. The same Jobs stay in view if they can, so that scenarios can be compared.
  show(scenario) {
    this.#endedAt = scenario.endedAt;
    this.#all = scenario.jobs.map((job, place) => ({ job, place, pods: scenario.pods[place] }));
    if (byId("filter").value) this.#scroller.scrollTop = 0; // other Jobs match now
    this.#filter();
  }

  draw() {
    const axisAndRows = 1 + this.#matching.length;
    byId("all-rows").style.height = `${axisAndRows * this.#rowHeight()}px`;
    this.#scroller.hidden = !this.#matching.length;
    const first = this.#firstInView();
    this.#drawRows(this.#matching.slice(first, first + this.#wholeRowsInView() + 1));
    this.#showTip();
  }

  #drawRows(rows) {
    byId("rows").replaceChildren();
    this.#scroller.removeAttribute("aria-activedescendant");
    if (!rows.length) return;
    const axis = this.#axisFor(rows);
    const times = axis.ticks(byId("axis").clientWidth);
    const ticks = times.map((time) => placeAt(makeOfClass("tick", moment(time)), axis, time));
    byId("axis").replaceChildren(...ticks);
    for (const row of rows) {
      const element = rowElement(row, axis);
      const isChosen = row.place === this.#chosen;
      element.setAttribute("aria-selected", isChosen);
      byId("rows").append(element);
      if (isChosen) this.#scroller.setAttribute("aria-activedescendant", element.id);
    }
  }

  // Jobs that are left waiting stretch the axis to the end only if no other Job would be squeezed by that.
  #axisFor(rows) {
    const from = rows[0].job.arrivedAt;
    if (!rows.some((row) => row.pods.length)) return new TimeAxis(from, this.#endedAt);
    return new TimeAxis(from, Math.max(...rows.map(lastChange)));
  }

  #rowHeight() {
    return parseFloat(getComputedStyle(this.#scroller).getPropertyValue("--row-height"));
  }

  // Rounds up, so that the last row is whole at the end of the list.
  #firstInView() {
    return Math.ceil(Math.floor(this.#scroller.scrollTop) / this.#rowHeight());
  }

  #wholeRowsInView() {
    const withAxis = Math.floor(this.#scroller.clientHeight / this.#rowHeight());
    return Math.max(1, withAxis - 1);
  }

  #rowOf(element) {
    const place = element?.closest("[data-place]")?.dataset.place;
    return this.#all[place];
  }

  #filterFromTop() {
    this.#scroller.scrollTop = 0;
    this.#filter();
  }

  // Keeps the rows that have every word of the filter.
  #filter() {
    const sought = byId("filter").value.trim().toLowerCase();
    const words = sought.split(/\s+/);
    this.#matching = this.#all;
    let matches = jobCount(this.#all.length);
    if (sought) {
      this.#matching = this.#all.filter((row) => hasAllWords(row, words));
      matches = `${this.#matching.length || "None"} of ${matches}`;
    }
    byId("matches").textContent = matches;
    if (this.#chosenIndex() < 0) this.#chosen = null;
    this.#showStory();
    this.draw();
  }

  // Returns where the chosen Job is among the matching rows, or -1.
  #chosenIndex() {
    return this.#matching.findIndex((row) => row.place === this.#chosen);
  }

  #choose(row) {
    if (!row) return;
    this.#chosen = row.place;
    this.#scrollTo(this.#chosenIndex());
    this.#hideTip();
    this.#showStory();
    this.draw();
    byId("story").scrollIntoView({ block: "nearest" });
  }

  #closeStory() {
    this.#chosen = null;
    this.#showStory();
    this.draw();
    this.#scroller.focus({ preventScroll: true });
  }

  #showStory() {
    const row = this.#all[this.#chosen];
    byId("story").hidden = !row;
    if (!row) return;
    byId("story-text").textContent = wholeStory(row.job);
    byId("story-text").scrollTop = 0;
  }

  // Scrolls as little as it takes to bring a row into view.
  #scrollTo(index) {
    const first = this.#firstInView();
    const earliestFirst = index - this.#wholeRowsInView() + 1;
    if (first > index) this.#scroller.scrollTop = index * this.#rowHeight();
    if (first < earliestFirst) this.#scroller.scrollTop = earliestFirst * this.#rowHeight();
  }

  #pressKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") {
      this.#closeStory();
      return;
    }
    const index = this.#indexAfter(event.key);
    if (index === undefined) return;
    event.preventDefault();
    const last = this.#matching.length - 1;
    this.#choose(this.#matching[clamp(index, 0, last)]);
  }

  // Returns the index of the row that a key chooses, or undefined if the key is not for the list.
  #indexAfter(key) {
    if (key === "Home") return 0;
    if (key === "End") return Infinity;
    const page = this.#wholeRowsInView();
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Enter: 0, " ": 0 };
    if (!(key in steps)) return undefined;
    if (this.#chosen === null) return this.#firstInView();
    return this.#chosenIndex() + steps[key];
  }

  #moveMouse(event) {
    if (event.pointerType === "touch") return; // a finger would cover the tooltip, and a tap opens the story
    this.#mouse = { x: event.clientX, y: event.clientY };
    this.#showTip();
  }

  #hideTip() {
    this.#mouse = null;
    byId("tip").hidden = true;
  }

  // Shows the tooltip of the row that is under the mouse now. The rows can move while the mouse rests.
  #showTip() {
    if (!this.#mouse) return;
    const { x, y } = this.#mouse;
    const row = this.#rowOf(document.elementFromPoint(x, y));
    const tip = byId("tip");
    tip.hidden = !row;
    if (!row) return;
    tip.textContent = briefStory(row.job);
    tip.style.left = `${clamp(x + TIP_GAP, 0, innerWidth - tip.offsetWidth - TIP_GAP)}px`;
    tip.style.top = `${clamp(y + TIP_GAP, 0, innerHeight - tip.offsetHeight - TIP_GAP)}px`;
  }
}

function hasAllWords(row, words) {
  row.text ??= searchText(row.job);
  return words.every((word) => row.text.includes(word));
}

function clamp(value, lowest, highest) {
  return Math.max(lowest, Math.min(value, highest));
}
