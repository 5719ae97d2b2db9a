// Draws amounts over time: the backlog, and the quota that is held.

const PLOT = { left: 52, rightMargin: 16, top: 10, bottom: 118, labelY: 131 }; // in pixels
const LABEL_HEIGHT = 14;
const FLATTEST = 20; // a quota of more than this times the peak is off the chart, or it would flatten the curve

function colour(name) {
  return getComputedStyle(document.body).getPropertyValue(`--${name}`);
}

// Returns a context for drawing on the canvas in the page's pixels.
function penFor(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

function drawGrid(pen, times, x) {
  pen.textAlign = "center";
  for (const time of times) {
    pen.fillStyle = colour("line");
    pen.fillRect(Math.round(x(time)), PLOT.top, 1, PLOT.bottom - PLOT.top);
    pen.fillStyle = colour("soft");
    pen.fillText(moment(time), x(time), PLOT.labelY);
  }
}

// Labels the levels. One that would touch an earlier label is left out.
function drawLevels(pen, levels, resourceName, y) {
  pen.textAlign = "right";
  pen.fillStyle = colour("soft");
  const taken = [];
  for (const level of levels) {
    if (taken.some((other) => Math.abs(other - y(level)) < LABEL_HEIGHT)) continue;
    taken.push(y(level));
    pen.fillText(amount(level, resourceName), PLOT.left - 8, y(level));
  }
}

function drawSteps(pen, chart, right, x, y) {
  let before = 0;
  pen.moveTo(PLOT.left, PLOT.bottom);
  for (const [time, level] of chart.steps) {
    pen.lineTo(x(time), y(before));
    pen.lineTo(x(time), y(level));
    before = level;
  }
  pen.lineTo(right, y(before));
  pen.lineTo(right, PLOT.bottom);
  pen.fillStyle = colour(chart.fill);
  pen.fill();
}

function drawDashes(pen, right, y) {
  pen.fillStyle = colour("ink");
  for (let x = PLOT.left; x < right; x += 8) {
    pen.fillRect(x, Math.round(y), 4, 1);
  }
}

function drawChart(canvas, chart, axis) {
  const pen = penFor(canvas);
  const right = canvas.clientWidth - PLOT.rightMargin;
  const width = right - PLOT.left;
  const peak = chart.steps.reduce((highest, [, level]) => Math.max(highest, level), 0);
  const quota = chart.quota <= peak * FLATTEST ? chart.quota : 0;
  const most = Math.max(peak, quota) || 1;
  const x = (time) => PLOT.left + axis.share(time) * width;
  const y = (level) => PLOT.bottom - (level / most) * (PLOT.bottom - PLOT.top);

  drawGrid(pen, axis.ticks(width), x);
  drawLevels(pen, [quota, 0, most], chart.resourceName, y);
  drawSteps(pen, chart, right, x, y);
  if (quota) drawDashes(pen, right, y(quota));
}

// Returns a chart for each resource that a queue or a flavor ever held.
function usageCharts(owners, curves, resourceNames) {
  const curvesByOwner = new Map(curves);
  const charts = [];
  for (const owner of owners) {
    for (const resourceName of resourceNames) {
      const resource = resourceOf(owner, resourceName);
      if (!resource?.used) continue;
      const use = resource.nominalQuota ? quotaUse(resource) : "all borrowed";
      const title = [owner.name, resourceName, use].filter(Boolean).join(" · ");
      const steps = curvesByOwner.get(owner.name)[resourceName];
      charts.push({ title, resourceName, quota: resource.nominalQuota, steps, fill: "part" });
    }
  }
  return charts;
}

// Returns the chart of the backlog, or none if no Job ever waited.
function backlogCharts(backlog) {
  if (!backlog.maxJobs) return [];
  const title = `Backlog · ${backlog.maxJobs} at the most, ${toTenths(backlog.meanJobs)} on average`;
  return [{ title, resourceName: "", quota: 0, steps: backlog.overTime, fill: "shrunk" }];
}

// Shows the charts in a section. A canvas has a width only once it is laid out, so all are added first.
function fillCharts(sectionId, charts, axis) {
  const parent = byId(sectionId).querySelector(".charts");
  const frames = charts.map((chart) => make("div", make("h3", chart.title), make("canvas")));
  parent.replaceChildren(...frames);
  for (const [index, chart] of charts.entries()) {
    const canvas = frames[index].querySelector("canvas");
    canvas.setAttribute("role", "img");
    canvas.setAttribute("aria-label", chart.title);
    drawChart(canvas, chart, axis);
  }
}

function showCharts(scenario, resourceNames) {
  const axis = new TimeAxis(scenario.beganAt, scenario.endedAt);
  const cluster = { ...scenario.total, name: "" };
  const totals = usageCharts([cluster], scenario.totalUsage, resourceNames);
  fillCharts("cluster", [...backlogCharts(scenario.backlog), ...totals], axis);
  fillCharts("queues", usageCharts(scenario.queues, scenario.usage, resourceNames), axis);
  const flavors = scenario.flavors.length > 1 ? scenario.flavors : []; // a single one is the whole cluster again
  fillCharts("flavors", usageCharts(flavors, scenario.flavorUsage, resourceNames), axis);
}
