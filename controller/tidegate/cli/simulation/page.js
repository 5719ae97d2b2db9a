"use strict";
// Users' text reaches the page only as text nodes and canvas text, never as HTML.
const byId = (id) => document.getElementById(id);
const { scenarios, notes } = JSON.parse(byId("data").textContent);
const ROW = 26, AXIS = 24, TALLEST = 620, MOST_LISTED = 200;
const MARKS = { Shrunk: "shrunk", Preempted: "evicted", TimedOut: "evicted" };
let scenario, rows;

function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

function duration(seconds) {
  if (seconds == null) return "–";
  if (seconds < 59.95) return `${+seconds.toFixed(1)}s`;
  const whole = Math.round(seconds), hours = Math.floor(whole / 3600), minutes = Math.floor(whole / 60) % 60;
  const pair = (large, unit, small, part) => large + unit + (small ? String(small).padStart(2, "0") + part : "");
  if (hours >= 48) return pair(Math.floor(hours / 24), "d", hours % 24, "h");
  return hours ? pair(hours, "h", minutes, "m") : pair(minutes, "m", whole % 60, "s");
}

// Exact, unlike a duration: rows that are days in may be seconds apart.
function moment(seconds) {
  const parts = [[seconds / 86400, "d"], [(seconds / 3600) % 24, "h"], [(seconds / 60) % 60, "m"]]
    .map(([count, unit]) => [Math.floor(count), unit]);
  return [...parts, [+(seconds % 60).toFixed(1), "s"]].filter(([count]) => count).flat().join("") || "0s";
}

function amount(value, resource) {
  const bytes = /(memory|storage)$|^hugepages-/.test(resource);
  const power = bytes && value >= 1 ? Math.min(5, Math.floor(Math.log2(value) / 10)) : 0;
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
  byId(id).replaceChildren(make("h2", title), make("table", line("th", headings), ...body.map((cells) => line("td", cells))));
  byId(id).hidden = !body.length;
}

function surface(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth, pen = canvas.getContext("2d");
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return [pen, width];
}

// Draws the grid of a time axis, and returns its scale.
function timeAxis(pen, from, to, left, right, top, bottom, labelY) {
  const span = to - from || 1, x = (time) => left + ((time - from) / span) * (right - left);
  const least = (span * (to > 86400 && span < 7200 ? 100 : 70)) / Math.max(70, right - left);
  const steps = [0.1, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200];
  const step = steps.find((each) => each >= least) ?? Math.ceil(least / 86400) * 86400;
  pen.textAlign = "center";
  for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
    pen.fillStyle = colour("line");
    pen.fillRect(Math.round(x(time)), top, 1, bottom - top);
    pen.fillStyle = colour("soft");
    pen.fillText(moment(time), x(time), labelY);
  }
  return x;
}

function drawSteps(canvas, resource, steps, fill) {
  const [pen, width] = surface(canvas, 140), left = 52, right = width - 16, floor = 118;
  const most = steps.reduce((peak, [, level]) => Math.max(peak, level), resource.nominalQuota) || 1;
  const x = timeAxis(pen, scenario.beganAt, scenario.endedAt, left, right, 8, floor, 131);
  const y = (level) => floor - (level / most) * (floor - 10), quota = y(resource.nominalQuota);
  pen.textAlign = "right";
  for (const level of new Set([0, most])) pen.fillText(amount(level, resource.name), left - 8, y(level));
  if (quota > 24 && quota < floor - 14) pen.fillText(amount(resource.nominalQuota, resource.name), left - 8, quota);
  let before = 0;
  pen.moveTo(left, floor);
  for (const [time, level] of steps) {
    pen.lineTo(x(time), y(before));
    pen.lineTo(x(time), y((before = level)));
  }
  pen.lineTo(right, y(before));
  pen.lineTo(right, floor);
  pen.fillStyle = colour(fill);
  pen.fill();
  pen.fillStyle = colour("ink");
  for (let dash = left; resource.nominalQuota && dash < right; dash += 8) pen.fillRect(dash, Math.round(quota), 4, 1);
}

// One chart for each resource of each queue or flavor: [title, resource, steps, colour].
function usageCharts(owners, curves) {
  const usage = new Map(curves);
  return owners.flatMap((owner) => owner.resources.map((resource) => [
    [owner.name, resource.name, percent(resource.utilisation)].filter(Boolean).join(" · "), resource,
    new Map(Object.entries(usage.get(owner.name) ?? {})).get(resource.name) ?? [], "part"]));
}

function showCharts(parent, charts) {
  const canvases = charts.map(() => make("canvas"));
  parent.replaceChildren(...charts.map(([title], index) => make("div", make("h3", title), canvases[index])));
  charts.forEach(([, ...chart], index) => drawSteps(canvases[index], ...chart));
}

function showBreakdowns() {
  const { backlog, total, flavors, queues, sizes } = scenario;
  const waiting = `Backlog · ${backlog.maxJobs} at the most, ${+backlog.meanJobs.toFixed(1)} on average`;
  showCharts(byId("cluster"), [[waiting, { name: "", nominalQuota: 0 }, backlog.overTime, "shrunk"],
    ...usageCharts([{ ...total, name: "" }], scenario.totalUsage)]);
  const line = (row, figures) => [row.name, ...Object.values(figures).map((cell) => cell(row))];
  const max = Math.max(...sizes.map((size) => size.waitSeconds?.mean ?? 0));
  const bar = (size) => Object.assign(make("meter"), { max, value: size.waitSeconds?.mean ?? 0, title: "Mean wait" });
  const { Utilisation, "Jobs finished": finished, "Mean wait": mean, ...rest } = FIGURES;
  const bySize = { "Jobs finished": finished, "Mean wait": mean, "": bar, ...rest };
  showTable("sizes", "Job sizes", ["Size", ...Object.keys(bySize)], sizes.map((size) => line(size, bySize)));
  showTable("flavors", "Flavors", ["Flavor", ...Object.keys(FIGURES)], flavors.map((each) => line(each, FIGURES)));
  const charts = byId("flavors").appendChild(Object.assign(make("div"), { className: "charts" }));
  showCharts(charts, flavors.length > 1 ? usageCharts(flavors, scenario.flavorUsage) : []);
  showTable("queues", "Queues", ["Queue", ...Object.keys(FIGURES)], queues.map((queue) => line(queue, FIGURES)));
  showCharts(byId("usage"), usageCharts(queues, scenario.usage));
}

const endOf = ({ job, pods }) => (job.state === "Waiting" ? scenario.endedAt : pods.at(-1)?.[0] ?? job.arrivedAt);

function drawRow(pen, row, top, x, left) {
  const { job, pods } = row, height = ROW - 6;
  let label = job.name;
  while (label.length > 2 && pen.measureText(label).width > left - 16) label = `${label.slice(0, -2)}…`;
  pen.fillStyle = colour(job.state === "Waiting" ? "evicted" : "ink");
  pen.fillText(label, 0, top + ROW / 2);
  pen.fillStyle = colour("waiting");
  pen.fillRect(x(job.arrivedAt), top + ROW - 7, x(endOf(row)) - x(job.arrivedAt), 4);
  pods.forEach(([time, count], index) => {
    if (!count) return;
    const tall = Math.max(4, (height * count) / job.wantedPods), full = count === job.wantedPods;
    const wide = Math.max(1, x(pods[index + 1][0]) - x(time));
    pen.fillStyle = colour(full ? "full" : "part");
    pen.fillRect(x(time), top + ROW - 3 - tall, wide, tall);
    pen.fillStyle = full ? "#fff" : "#10222e";
    if (wide > 14 + 7 * `${count}`.length && tall >= 12) pen.fillText(count, x(time) + 6, top + ROW - 2 - tall / 2);
  });
  for (const event of job.events.filter((each) => MARKS[each.type])) {
    pen.fillStyle = colour(MARKS[event.type]);
    pen.fillRect(x(event.at) - 1, top + 1, 3, ROW - 2);
  }
}

const firstRow = () => Math.round(byId("scroller").scrollTop / ROW);

// Only the rows in view are drawn, so the number of Jobs does not matter.
function drawTimeline() {
  const height = Math.min(TALLEST, AXIS + rows.length * ROW);
  byId("rows").style.height = `${AXIS + rows.length * ROW}px`;
  const [pen, width] = surface(byId("timeline"), height), left = Math.min(230, width / 3);
  const seen = rows.slice(firstRow(), firstRow() + Math.ceil((height - AXIS) / ROW));
  if (!seen.length) return;
  const x = timeAxis(pen, seen[0].job.arrivedAt, Math.max(...seen.map(endOf)), left, width - 24, AXIS, height, 10);
  pen.textAlign = "left";
  seen.forEach((row, index) => drawRow(pen, row, AXIS + index * ROW, x, left));
}

function story(job) {
  const told = job.events.map((event) =>
    `${moment(event.at)}  ${event.type}${event.pods ? `: ${event.pods} of ${job.wantedPods} pods` : ""}` +
    (event.for ? `, for ${event.for} (${event.reason})` : ""));
  if (told.length > 14) told.splice(7, told.length - 13, `… ${told.length - 13} more`);
  return [job.name, job.queue && `in ${job.queue}`, `${moment(job.arrivedAt)}  Arrived`, ...told, job.reason]
    .filter(Boolean).join("\n");
}

function point(event) {
  const tip = byId("tip"), row = event.offsetY > AXIS && rows[firstRow() + Math.floor((event.offsetY - AXIS) / ROW)];
  tip.hidden = !row;
  if (!row) return;
  tip.textContent = story(row.job);
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.max(0, Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8))}px`;
}

function filterRows() {
  const sought = byId("filter").value.toLowerCase();
  rows = scenario.jobs.map((job, index) => ({ job, pods: scenario.pods[index] }))
    .filter(({ job }) => `${job.name} ${job.queue} ${job.state}`.toLowerCase().includes(sought));
  drawTimeline();
}

function show(chosen) {
  scenario = chosen;
  [...byId("tabs").children].forEach((tab, index) => tab.setAttribute("aria-pressed", scenarios[index] === chosen));
  const cards = ["Jobs finished", "Mean wait", "P95 wait", "Evictions", "Lost pod time"]
    .map((title) => [title, FIGURES[title](scenario.total)]);
  byId("cards").replaceChildren(...[["Time for all", duration(scenario.endedAt - scenario.beganAt)], ...cards]
    .map(([title, value]) => make("div", make("span", title), make("b", value))));
  const stuck = scenario.jobs.filter((job) => job.reason);
  const part = stuck.length > MOST_LISTED ? `: the first ${MOST_LISTED} of ${stuck.length}` : "";
  showTable("stuck", `Left waiting or skipped${part}`, ["Job", "Why"],
    stuck.slice(0, MOST_LISTED).map((job) => [job.name, job.reason]));
  showBreakdowns();
  filterRows();
}

if (scenarios.length > 1) {
  byId("tabs").append(...scenarios.map((each) => Object.assign(make("button", each.name), { onclick: () => show(each) })));
  showTable("comparison", "Comparison", ["", ...scenarios.map((each) => each.name)], [
    ["Time for all", ...scenarios.map((each) => duration(each.endedAt - each.beganAt))],
    ...Object.entries(FIGURES).map(([title, cell]) => [title, ...scenarios.map((each) => cell(each.total))]),
    ...scenarios[0].sizes.map(({ name }) => [`Mean wait, ${name}`,
      ...scenarios.map((each) => duration(each.sizes.find((size) => size.name === name)?.waitSeconds?.mean))]),
  ]);
}
byId("notes").append(...notes.map((note) => make("p", note)));
byId("filter").oninput = filterRows;
byId("scroller").onscroll = drawTimeline;
byId("timeline").onpointermove = point;
byId("timeline").onpointerleave = () => (byId("tip").hidden = true);
onresize = matchMedia("(prefers-color-scheme: dark)").onchange = () => show(scenario);
show(scenarios[0]);
