// Makes one row of the timeline. A row has a Job, its place among all Jobs, and its pods as [time, count] steps.

const MARKS = { Shrunk: "shrunk", Preempted: "evicted", TimedOut: "timed-out" }; // the class of each marked event
const NAME_END = 18; // so many characters are never cut, since the names of a sweep differ at their ends
const FULL_BAR = 20; // pixels

function lastChange(row) {
  if (!row.pods.length) return row.job.arrivedAt;
  const [time] = row.pods.at(-1);
  return time;
}

function placeAt(element, axis, time) {
  element.style.left = `${axis.share(time) * 100}%`;
  return element;
}

function stretch(element, axis, from, to) {
  element.style.width = `${(axis.share(to) - axis.share(from)) * 100}%`;
  return placeAt(element, axis, from);
}

function nameElement(job) {
  const characters = [...job.name];
  const start = characters.slice(0, -NAME_END).join("");
  const end = characters.slice(-NAME_END).join("");
  const name = makeOfClass("name", make("span", start), make("span", end));
  name.classList.toggle("stuck", job.state === "Waiting");
  return name;
}

function podsBar(count, wanted) {
  const bar = makeOfClass("pods", make("span", count));
  bar.classList.add(count === wanted ? "full" : "part");
  bar.style.height = `${(FULL_BAR * count) / wanted}px`;
  return bar;
}

function trackElement(row, axis) {
  const { job, pods } = row;
  const track = makeOfClass("track");
  const end = job.state === "Waiting" ? axis.to : lastChange(row);
  track.append(stretch(makeOfClass("waiting"), axis, job.arrivedAt, end));
  for (const [index, [time, count]] of pods.entries()) {
    if (!count) continue;
    const [until] = pods[index + 1];
    track.append(stretch(podsBar(count, job.wantedPods), axis, time, until));
  }
  for (const event of job.events) {
    const mark = MARKS[event.type];
    if (mark) track.append(placeAt(makeOfClass(`mark ${mark}`), axis, event.at));
  }
  return track;
}

function rowElement(row, axis) {
  const element = makeOfClass("row", nameElement(row.job), trackElement(row, axis));
  element.id = `job-${row.place}`;
  element.dataset.place = row.place;
  element.setAttribute("role", "option");
  element.setAttribute("aria-label", `${row.job.name}, ${stateWords(row.job).toLowerCase()}`);
  return element;
}
