"""The node can reach nothing outside and change nothing outside. These tests only read; they try neither."""

import json
import os

import pytest

from tests.chart.helm import run
from tests.node.machine import layout

pytestmark = pytest.mark.usefixtures("plane")


async def test_the_only_routes_lead_to_pods_and_services():
    routes = json.loads(await run("ip", "-json", "route"))
    assert {route["dst"] for route in routes} == {layout.POD_RANGE, layout.SERVICE_RANGE}


@pytest.mark.parametrize("path", ["/", "/proc/sys/kernel", "/proc/sys/vm", "/sys"])
def test_the_files_and_settings_of_the_machine_are_read_only(path):
    assert os.statvfs(path).f_flag & os.ST_RDONLY
