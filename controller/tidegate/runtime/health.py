"""What the kubelet and Prometheus ask a replica.

The answers come from the event loop that does the work, so a loop that is blocked fails its probes by silence.
"""

from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from tidegate.api.process_settings import Health
from tidegate.runtime.metrics import Metrics

STALL_LIMIT = 120.0


@dataclass(frozen=True)
class Probes:
    settings: Health
    waiting_for: Callable[[], str | None]
    stalled_for: Callable[[], float]

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        name = request.path.strip("/")
        if name == self.settings.readiness_endpoint_name.strip("/"):
            missing = self.waiting_for()
            return _verdict(missing and f"waiting for {missing}")
        if name == self.settings.liveness_endpoint_name.strip("/"):
            stalled = self.stalled_for()
            return _verdict(f"work has gone unattended for {stalled:.0f} s" if stalled > STALL_LIMIT else None)
        return web.Response(status=404, text="no such probe\n")


@dataclass(frozen=True)
class Scrapes:
    metrics: Metrics

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path != "/metrics":
            return web.Response(status=404, text="the metrics are at /metrics\n")
        return web.Response(body=self.metrics.exposition(), headers={"Content-Type": CONTENT_TYPE_LATEST})


def _verdict(fault: str | None) -> web.Response:
    return web.Response(status=503 if fault else 200, text=f"{fault or 'ok'}\n")
