// Shows the figures: the summary, the cards, the tables and the comparison.
// A tally has the figures of a queue, a flavor, a class of sizes or the whole cluster.

const MOST_LISTED = 200;
const OTHER_ENDS = { timedOut: "Ran out of time", leftWaiting: "Left waiting", skipped: "Skipped" };
const WAITS = {
  "Mean wait": (tally) => duration(tally.waitSeconds?.mean),
  "P95 wait": (tally) => duration(tally.waitSeconds?.p95),
  "Longest wait": (tally) => duration(tally.waitSeconds?.max),
};
const COSTS = {
  "Mean arrival to finish": (tally) => duration(tally.turnaroundSeconds?.mean),
  "Shrinks": (tally) => String(tally.shrinks),
  "Evictions": (tally) => String(tally.preemptions),
  "Lost pod time": (tally) => duration(tally.lostPodSeconds),
};

function resourceOf(tally, name) {
  return tally.resources.find((resource) => resource.name === name);
}

function quotaOf(tally, name) {
  return amount(resourceOf(tally, name)?.nominalQuota ?? 0, name);
}

function timeForAll(scenario) {
  return duration(scenario.endedAt - scenario.beganAt);
}

// Returns the columns that these tallies need. A column is a heading, and a function that gives a tally's cell.
function columnsFor(tallies) {
  const columns = [
    ["Jobs", (tally) => String(tally.jobs)],
    ...Object.entries(WAITS),
    ["Finished", (tally) => String(tally.finished)],
  ];
  for (const [field, heading] of Object.entries(OTHER_ENDS)) {
    if (tallies.some((tally) => tally[field])) columns.push([heading, (tally) => String(tally[field])]);
  }
  return [...columns, ...Object.entries(COSTS)];
}

function tableRow(tag, cells) {
  return make("tr", ...cells.map((cell) => make(tag, cell)));
}

// Shows a table in a section, or hides the section if the table has no rows.
function fillTable(sectionId, headings, body) {
  const section = byId(sectionId);
  const rows = body.map((cells) => tableRow("td", cells));
  const table = make("table", tableRow("th", headings), ...rows);
  section.querySelector(".table").replaceChildren(table);
  section.hidden = !body.length;
}

function fillTallies(sectionId, firstHeading, tallies, columns) {
  const headings = columns.map(([heading]) => heading);
  const cellsOf = (tally) => columns.map(([, cell]) => cell(tally));
  const body = tallies.map((tally) => [tally.name, ...cellsOf(tally)]);
  fillTable(sectionId, [firstHeading, ...headings], body);
}

// Shows the table of queues or of flavors, which have quota.
function showOwners(sectionId, firstHeading, owners, resourceNames) {
  const uses = resourceNames.map((name) => [name, (owner) => quotaUse(resourceOf(owner, name))]);
  fillTallies(sectionId, firstHeading, owners, [...uses, ...columnsFor(owners)]);
}

function showSizes(sizes) {
  const meanWait = (size) => size.waitSeconds?.mean ?? 0;
  const longest = Math.max(...sizes.map(meanWait));
  function bar(size) {
    const meter = make("meter");
    meter.max = longest;
    meter.value = meanWait(size);
    meter.title = "Mean wait";
    return meter;
  }
  const columns = columnsFor(sizes);
  const meanWaitAt = columns.findIndex(([heading]) => heading === "Mean wait");
  columns.splice(meanWaitAt + 1, 0, ["", bar]);
  fillTallies("sizes", "Size", sizes, columns);
}

function showSummary(scenario, resourceNames) {
  const total = scenario.total;
  const sentences = [`${total.finished} of ${jobCount(total.jobs)} finished.`];
  for (const [field, heading] of Object.entries(OTHER_ENDS)) {
    if (total[field]) sentences.push(`${total[field]} ${heading.toLowerCase()}.`);
  }
  const quotas = resourceNames.map((name) => `${quotaOf(total, name)} ${name}`);
  sentences.push(`Quota: ${quotas.join(", ") || "none"}.`);
  byId("summary").textContent = sentences.join(" ");
}

function showCards(scenario) {
  const card = (title, value) => make("div", make("span", title), make("b", value));
  const total = scenario.total;
  const finished = `${total.finished} of ${total.jobs}`;
  const cards = [card("Time for all", timeForAll(scenario)), card("Jobs finished", finished)];
  const figures = { ...WAITS, ...COSTS };
  for (const title of ["Mean wait", "P95 wait", "Evictions", "Lost pod time"]) {
    cards.push(card(title, figures[title](total)));
  }
  byId("cards").replaceChildren(...cards);
}

function showStuck(jobs) {
  const stuck = jobs.filter((job) => job.reason);
  let title = "Left waiting or skipped";
  if (stuck.length > MOST_LISTED) title += `: the first ${MOST_LISTED} of ${stuck.length}`;
  byId("stuck").querySelector("h2").textContent = title;
  const body = stuck.slice(0, MOST_LISTED).map((job) => [job.name, job.reason]);
  fillTable("stuck", ["Job", "Why"], body);
}

function showFigures(scenario, resourceNames) {
  showSummary(scenario, resourceNames);
  showCards(scenario);
  showOwners("queues", "Queue", scenario.queues, resourceNames);
  showOwners("flavors", "Flavor", scenario.flavors, resourceNames);
  showSizes(scenario.sizes);
  showStuck(scenario.jobs);
}

function meanWaitOfSize(scenario, name) {
  const size = scenario.sizes.find((each) => each.name === name);
  return duration(size?.waitSeconds?.mean);
}

// Lets a file's name wrap after a folder and before its suffix, sooner than within a word.
function breakable(fileName) {
  const parts = fileName.split(/(?<=\/)|(?=\.)/);
  return make("span", ...parts.flatMap((part) => [part, make("wbr")]));
}

function showComparison(scenarios, resourceNames) {
  const body = [];
  const addRow = (title, cell) => body.push([title, ...scenarios.map(cell)]);
  for (const name of resourceNames) {
    addRow(`Quota of ${name}`, ({ total }) => quotaOf(total, name));
  }
  addRow("Time for all", timeForAll);
  const totals = scenarios.map((scenario) => scenario.total);
  for (const [title, cell] of columnsFor(totals)) {
    addRow(title, ({ total }) => cell(total));
  }
  const sizes = scenarios.flatMap((scenario) => scenario.sizes);
  for (const name of new Set(sizes.map((size) => size.name))) {
    addRow(`Mean wait, ${name}`, (scenario) => meanWaitOfSize(scenario, name));
  }
  for (const name of resourceNames) {
    addRow(`Utilisation of ${name}`, ({ total }) => percent(resourceOf(total, name)?.utilisation));
  }
  const names = scenarios.map((scenario) => breakable(scenario.name));
  fillTable("comparison", ["", ...names], body);

  for (const { name, difference } of scenarios) {
    if (difference) byId("differences").append(make("p", make("b", `${name}:`), ` ${difference}`));
  }
}
