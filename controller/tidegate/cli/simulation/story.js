// Tells what became of a Job, and finds Jobs by the same words.

const EVENT_WORDS = { Preempted: "Evicted", TimedOut: "Ran out of time" }; // the others are called by their type
const STATE_WORDS = { Waiting: "Left waiting", TimedOut: EVENT_WORDS.TimedOut };
const FIRST_IN_BRIEF = 7; // events
const LAST_IN_BRIEF = 6;

function eventWords(event) {
  return EVENT_WORDS[event.type] ?? event.type;
}

function stateWords(job) {
  return STATE_WORDS[job.state] ?? job.state;
}

function eventLine(event, job) {
  let line = `${moment(event.at)}  ${eventWords(event)}`;
  if (event.pods) line += `: ${event.pods} of ${job.wantedPods} pods`;
  if (event.for) line += `, for ${event.for} (${event.reason})`;
  return line;
}

function storyAround(job, eventLines) {
  const lines = [job.name];
  if (job.queue) lines.push(`in ${job.queue}`);
  lines.push(`${moment(job.arrivedAt)}  Arrived`);
  lines.push(...eventLines);
  if (job.reason) lines.push(`${stateWords(job)}: ${job.reason}`);
  return lines.join("\n");
}

function wholeStory(job) {
  const eventLines = job.events.map((event) => eventLine(event, job));
  return storyAround(job, eventLines);
}

// Returns the story for a tooltip, which has only the first and the last of many events.
function briefStory(job) {
  const eventLines = job.events.map((event) => eventLine(event, job));
  const leftOut = eventLines.length - FIRST_IN_BRIEF - LAST_IN_BRIEF;
  if (leftOut > 1) eventLines.splice(FIRST_IN_BRIEF, leftOut, `… ${leftOut} more`);
  return storyAround(job, eventLines);
}

// Returns the text by which the filter finds a Job: the page's words for it, and those of `-o json`.
function searchText(job) {
  const words = new Set([job.name, job.queue, job.state, stateWords(job), job.reason ?? ""]);
  for (const event of job.events) {
    words.add(event.type);
    words.add(eventWords(event));
    if (event.pods && event.pods < job.wantedPods) words.add("fewer pods");
  }
  return [...words].join(" ").toLowerCase();
}
