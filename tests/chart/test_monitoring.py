import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from tests.chart.helm import CHART, run
from tests.runtime.test_metrics import busy_metrics, samples, scrape

ALERTS = CHART / "monitoring" / "alerts.yaml"
PANELS = json.loads((CHART / "monitoring" / "dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]

needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on the PATH")


async def test_the_alerts_and_the_dashboard_use_only_metrics_that_exist():
    rules = [rule["expr"] for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]]
    used = set(re.findall(r"\b(?:kueue|tidegate)_\w+", " ".join(rules + QUERIES)))
    assert used
    exposed = samples(await scrape(busy_metrics()))
    assert used <= {sample.name for sample in exposed}


@needs_promtool
async def test_the_alerts_fire_when_they_should():
    assert "SUCCESS" in await run("promtool", "test", "rules", Path(__file__).with_name("alert_cases.yaml"))


@needs_promtool
async def test_the_dashboards_queries_parse(tmp_path):
    rules = [{"record": f"q{n}", "expr": re.sub(r"\$__\w+", "5m", query)} for n, query in enumerate(QUERIES)]
    (tmp_path / "rules.yaml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"{len(QUERIES)} rules found" in await run("promtool", "check", "rules", tmp_path / "rules.yaml")


@needs_promtool
async def test_the_metrics_follow_prometheus_conventions():
    assert await run("promtool", "check", "metrics", given=await scrape(busy_metrics())) == ""
