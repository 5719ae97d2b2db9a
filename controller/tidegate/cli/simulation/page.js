"use strict";
// Users' text reaches the page only as text nodes and canvas text, never as HTML.
const byId = (id) => document.getElementById(id);
const { scenarios, notes } = JSON.parse(byId("data").textContent);
const ROW = 26; // pixels, as are the next two
const AXIS = 24;
const TALLEST = 620;
const MOST_LISTED = 200;
const MARKS = { Shrunk: "shrunk", Preempted: "evicted", TimedOut: "evicted" }; // the colour of each event that is marked
const TICKS = [0.1, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200]; // seconds between grid lines
const DAY = 86400;
let scenario; // the one that is shown
let rows; // of its timeline, as far as they match the filter

function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

function twoUnits(large, largeUnit, small, smallUnit) {
  if (!small) return large + largeUnit;
  return large + largeUnit + String(small).padStart(2, "0") + smallUnit;
}

function duration(seconds) {
  if (seconds == null) return "–";
  if (seconds < 59.95) return `${+seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  const hours = Math.floor(whole / 3600);
  const minutes = Math.floor(whole / 60) % 60;
  if (hours >= 48) return twoUnits(Math.floor(hours / 24), "d", hours % 24, "h");
  if (hours) return twoUnits(hours, "h", minutes, "m");
  return twoUnits(minutes, "m", whole % 60, "s");
}

// Words a moment in full. A duration's two units would not do: rows that are days in may be seconds apart.
function moment(seconds) {
  const parts = [
    [Math.floor(seconds / DAY), "d"],
    [Math.floor(seconds / 3600) % 24, "h"],
    [Math.floor(seconds / 60) % 60, "m"],
    [+(seconds % 60).toFixed(1), "s"],
  ];
  return parts.filter(([count]) => count).flat().join("") || "0s";
}

function amount(value, resource) {
  const isBytes = /(memory|storage)$|^hugepages-/.test(resource);
  let power = 0;
  if (isBytes && value >= 1) power = Math.min(5, Math.floor(Math.log2(value) / 10));
  return +(value / 1024 ** power).toPrecision(4) + ["", "Ki", "Mi", "Gi", "Ti", "Pi"][power];
}

const percent = (share) => (share == null ? "–" : `${Math.round(share * 100)}%`);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const FIGURES = {
  "Jobs finished": (row) => `${row.finished} of ${row.jobs}`,
  "Mean wait": (row) => duration(row.waitSeconds?.mean),
  "P95 wait": (row) => duration(row.waitSeconds?.p95),
  "Mean arrival to finish": (row) => duration(row.turnaroundSeconds?.mean),
  "Longest wait": (row) => duration(row.waitSeconds?.max),
  "Shrinks": (row) => `${row.shrinks}`,
  "Evictions": (row) => `${row.preemptions}`,
  "Lost pod time": (row) => duration(row.lostPodSeconds),
  "Utilisation": (row) => row.resources.map((each) => `${each.name} ${percent(each.utilisation)}`).join(", "),
};

function showTable(id, title, headings, body) {
  const line = (tag, cells) => make("tr", ...cells.map((cell) => make(tag, cell)));
  const lines = body.map((cells) => line("td", cells));
  byId(id).replaceChildren(make("h2", title), make("table", line("th", headings), ...lines));
  byId(id).hidden = !body.length;
}

// Shows a table with a line for each queue, flavor or size. `columns` has a function for each heading.
function showFigures(id, title, firstHeading, owners, columns) {
  const cells = Object.values(columns);
  const body = owners.map((owner) => [owner.name, ...cells.map((cell) => cell(owner))]);
  showTable(id, title, [firstHeading, ...Object.keys(columns)], body);
}

// Clears a canvas and gives it that height. Returns its context and its width.
function surface(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  const pen = canvas.getContext("2d");
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return [pen, width];
}

// Draws the grid of a time axis, and returns the function that turns a time into an x.
function timeAxis(pen, from, to, { left, right, top, bottom, labelY }) {
  const span = to - from || 1;
  const x = (time) => left + ((time - from) / span) * (right - left);
  const hasLongLabels = to > DAY && span < 7200;
  const labelWidth = hasLongLabels ? 100 : 70;
  const leastStep = (span * labelWidth) / Math.max(70, right - left);
  const step = TICKS.find((each) => each >= leastStep) ?? Math.ceil(leastStep / DAY) * DAY;
  pen.textAlign = "center";
  for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
    pen.fillStyle = colour("line");
    pen.fillRect(Math.round(x(time)), top, 1, bottom - top);
    pen.fillStyle = colour("soft");
    pen.fillText(moment(time), x(time), labelY);
  }
  return x;
}

// Draws an amount over time, with a dashed line at the nominal quota.
function drawChart(canvas, { resource, steps, fill }) {
  const [pen, width] = surface(canvas, 140);
  const left = 52;
  const right = width - 16;
  const bottom = 118;
  const most = steps.reduce((peak, [, level]) => Math.max(peak, level), resource.nominalQuota) || 1;
  const x = timeAxis(pen, scenario.beganAt, scenario.endedAt, { left, right, top: 8, bottom, labelY: 131 });
  const y = (level) => bottom - (level / most) * (bottom - 10);
  const quotaY = y(resource.nominalQuota);

  const labelled = [0, most];
  const quotaLabelFits = quotaY > 24 && quotaY < bottom - 14;
  if (quotaLabelFits) labelled.push(resource.nominalQuota);
  pen.textAlign = "right";
  for (const level of labelled) pen.fillText(amount(level, resource.name), left - 8, y(level));

  let before = 0;
  pen.moveTo(left, bottom);
  for (const [time, level] of steps) {
    pen.lineTo(x(time), y(before));
    pen.lineTo(x(time), y(level));
    before = level;
  }
  pen.lineTo(right, y(before));
  pen.lineTo(right, bottom);
  pen.fillStyle = colour(fill);
  pen.fill();

  if (!resource.nominalQuota) return;
  pen.fillStyle = colour("ink");
  for (let dash = left; dash < right; dash += 8) pen.fillRect(dash, Math.round(quotaY), 4, 1);
}

// Returns one chart for each resource of each queue or flavor.
function usageCharts(owners, curves) {
  const curvesByOwner = new Map(curves);
  const charts = [];
  for (const owner of owners) {
    const stepsByResource = new Map(Object.entries(curvesByOwner.get(owner.name) ?? {}));
    for (const resource of owner.resources) {
      const title = [owner.name, resource.name, percent(resource.utilisation)].filter(Boolean).join(" · ");
      charts.push({ title, resource, steps: stepsByResource.get(resource.name) ?? [], fill: "part" });
    }
  }
  return charts;
}

// A canvas has a width only once the page is laid out, so all are added before any is drawn.
function showCharts(parent, charts) {
  const canvases = charts.map(() => make("canvas"));
  parent.replaceChildren(...charts.map(({ title }, index) => make("div", make("h3", title), canvases[index])));
  charts.forEach((chart, index) => drawChart(canvases[index], chart));
}

function showCluster() {
  const { backlog, total, totalUsage } = scenario;
  const backlogChart = {
    title: `Backlog · ${backlog.maxJobs} at the most, ${+backlog.meanJobs.toFixed(1)} on average`,
    resource: { name: "", nominalQuota: 0 },
    steps: backlog.overTime,
    fill: "shrunk",
  };
  showCharts(byId("cluster"), [backlogChart, ...usageCharts([{ ...total, name: "" }], totalUsage)]);
}

function showSizes() {
  const meanWait = (size) => size.waitSeconds?.mean ?? 0;
  const max = Math.max(...scenario.sizes.map(meanWait));
  const bar = (size) => Object.assign(make("meter"), { max, value: meanWait(size), title: "Mean wait" });
  // The bar goes after the mean wait. A size has no quota, and so no utilisation.
  const columns = { "Jobs finished": null, "Mean wait": null, "": bar, ...FIGURES };
  delete columns.Utilisation;
  showFigures("sizes", "Job sizes", "Size", scenario.sizes, columns);
}

function showFlavors() {
  const { flavors, flavorUsage } = scenario;
  showFigures("flavors", "Flavors", "Flavor", flavors, FIGURES);
  const charts = Object.assign(make("div"), { className: "charts" });
  byId("flavors").append(charts);
  if (flavors.length > 1) showCharts(charts, usageCharts(flavors, flavorUsage));
}

function showQueues() {
  showFigures("queues", "Queues", "Queue", scenario.queues, FIGURES);
  showCharts(byId("usage"), usageCharts(scenario.queues, scenario.usage));
}

function endOf({ job, pods }) {
  if (job.state === "Waiting") return scenario.endedAt;
  if (!pods.length) return job.arrivedAt;
  const [lastChange] = pods.at(-1);
  return lastChange;
}

function drawRow(pen, row, top, x, left) {
  const { job, pods } = row;
  let label = job.name;
  while (label.length > 2 && pen.measureText(label).width > left - 16) label = `${label.slice(0, -2)}…`;
  pen.fillStyle = colour(job.state === "Waiting" ? "evicted" : "ink");
  pen.fillText(label, 0, top + ROW / 2);
  pen.fillStyle = colour("waiting");
  pen.fillRect(x(job.arrivedAt), top + ROW - 7, x(endOf(row)) - x(job.arrivedAt), 4);
  pods.forEach(([time, count], index) => {
    if (!count) return;
    const [until] = pods[index + 1];
    const isFull = count === job.wantedPods;
    const height = Math.max(4, ((ROW - 6) * count) / job.wantedPods);
    const width = Math.max(1, x(until) - x(time));
    pen.fillStyle = colour(isFull ? "full" : "part");
    pen.fillRect(x(time), top + ROW - 3 - height, width, height);
    const countFits = width > 14 + 7 * `${count}`.length && height >= 12;
    pen.fillStyle = isFull ? "#fff" : "#10222e";
    if (countFits) pen.fillText(count, x(time) + 6, top + ROW - 2 - height / 2);
  });
  for (const event of job.events.filter((each) => MARKS[each.type])) {
    pen.fillStyle = colour(MARKS[event.type]);
    pen.fillRect(x(event.at) - 1, top + 1, 3, ROW - 2);
  }
}

const firstRow = () => Math.round(byId("scroller").scrollTop / ROW);

// Only the rows in view are drawn, so the number of Jobs does not matter.
function drawTimeline() {
  const wholeHeight = AXIS + rows.length * ROW;
  const height = Math.min(TALLEST, wholeHeight);
  byId("rows").style.height = `${wholeHeight}px`;
  const [pen, width] = surface(byId("timeline"), height);
  const left = Math.min(230, width / 3);
  const seen = rows.slice(firstRow(), firstRow() + Math.ceil((height - AXIS) / ROW));
  if (!seen.length) return;
  const frame = { left, right: width - 24, top: AXIS, bottom: height, labelY: 10 };
  const x = timeAxis(pen, seen[0].job.arrivedAt, Math.max(...seen.map(endOf)), frame);
  pen.textAlign = "left";
  seen.forEach((row, index) => drawRow(pen, row, AXIS + index * ROW, x, left));
}

function eventLine(event, job) {
  let line = `${moment(event.at)}  ${event.type}`;
  if (event.pods) line += `: ${event.pods} of ${job.wantedPods} pods`;
  if (event.for) line += `, for ${event.for} (${event.reason})`;
  return line;
}

// Returns the text of a Job's tooltip. Of many events it has the first seven and the last six.
function story(job) {
  const told = job.events.map((event) => eventLine(event, job));
  const leftOut = told.length - 13;
  if (leftOut > 1) told.splice(7, leftOut, `… ${leftOut} more`);
  const lines = [job.name];
  if (job.queue) lines.push(`in ${job.queue}`);
  lines.push(`${moment(job.arrivedAt)}  Arrived`, ...told);
  if (job.reason) lines.push(job.reason);
  return lines.join("\n");
}

function rowAt(y) {
  if (y <= AXIS) return undefined;
  return rows[firstRow() + Math.floor((y - AXIS) / ROW)];
}

function showTip(event) {
  const tip = byId("tip");
  const row = rowAt(event.offsetY);
  tip.hidden = !row;
  if (!row) return;
  tip.textContent = story(row.job);
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.max(0, Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8))}px`;
}

function filterRows() {
  const sought = byId("filter").value.toLowerCase();
  const all = scenario.jobs.map((job, index) => ({ job, pods: scenario.pods[index] }));
  rows = all.filter(({ job }) => `${job.name} ${job.queue} ${job.state}`.toLowerCase().includes(sought));
  drawTimeline();
}

const timeForAll = (each) => duration(each.endedAt - each.beganAt);

function showCards() {
  const card = (title, value) => make("div", make("span", title), make("b", value));
  const titles = ["Jobs finished", "Mean wait", "P95 wait", "Evictions", "Lost pod time"];
  const cards = titles.map((title) => card(title, FIGURES[title](scenario.total)));
  byId("cards").replaceChildren(card("Time for all", timeForAll(scenario)), ...cards);
}

function showStuck() {
  const stuck = scenario.jobs.filter((job) => job.reason);
  let title = "Left waiting or skipped";
  if (stuck.length > MOST_LISTED) title += `: the first ${MOST_LISTED} of ${stuck.length}`;
  const body = stuck.slice(0, MOST_LISTED).map((job) => [job.name, job.reason]);
  showTable("stuck", title, ["Job", "Why"], body);
}

function show(chosen) {
  scenario = chosen;
  [...byId("tabs").children].forEach((tab, index) => tab.setAttribute("aria-pressed", scenarios[index] === chosen));
  showCards();
  showStuck();
  showCluster();
  showSizes();
  showFlavors();
  showQueues();
  filterRows();
}

function showComparison() {
  const body = [["Time for all", ...scenarios.map(timeForAll)]];
  for (const [title, cell] of Object.entries(FIGURES)) {
    body.push([title, ...scenarios.map((each) => cell(each.total))]);
  }
  for (const { name } of scenarios[0].sizes) {
    const sizes = scenarios.map((each) => each.sizes.find((size) => size.name === name));
    body.push([`Mean wait, ${name}`, ...sizes.map((size) => duration(size?.waitSeconds?.mean))]);
  }
  showTable("comparison", "Comparison", ["", ...scenarios.map((each) => each.name)], body);
}

if (scenarios.length > 1) {
  for (const each of scenarios) {
    byId("tabs").append(Object.assign(make("button", each.name), { onclick: () => show(each) }));
  }
  showComparison();
}
byId("notes").append(...notes.map((note) => make("p", note)));
byId("filter").oninput = filterRows;
byId("scroller").onscroll = drawTimeline;
byId("timeline").onpointermove = showTip;
byId("timeline").onpointerleave = () => (byId("tip").hidden = true);
onresize = () => show(scenario);
matchMedia("(prefers-color-scheme: dark)").onchange = () => show(scenario);
show(scenarios[0]);
