// Starts the page, and switches between its scenarios.

const report = JSON.parse(byId("data").textContent);
const timeline = new Timeline();
let shownScenario;

function showScenario(scenario) {
  shownScenario = scenario;
  for (const tab of byId("tabs").children) {
    tab.setAttribute("aria-pressed", tab.textContent === scenario.name);
  }
  showFigures(scenario, report.resources);
  showCharts(scenario, report.resources);
  timeline.show(scenario);
}

function showTabs() {
  for (const scenario of report.scenarios) {
    const tab = make("button", scenario.name);
    tab.onclick = () => showScenario(scenario);
    byId("tabs").append(tab);
  }
  byId("tabs").hidden = false;
}

function redraw() {
  showCharts(shownScenario, report.resources);
  timeline.draw();
}

if (report.scenarios.length > 1) {
  showTabs();
  showComparison(report.scenarios, report.resources);
}
for (const note of report.notes) {
  byId("notes").append(make("p", note));
}
showScenario(report.scenarios[0]);
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
