"""HTTP listeners, and the answers to the kubelet's probes.

They run on the event loop that does the work, so a loop that is blocked fails its probes by silence.
"""

import contextlib
import logging
import os
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass

import structlog
from aiohttp import web
from aiohttp.http import HttpProcessingError

from tidegate.api.settings import Address, Health

STALL_LIMIT = 120.0

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

log = structlog.get_logger()


def _quotes_no_request(record: logging.LogRecord) -> bool:
    """Keep aiohttp's report of a malformed request out of the log, since the header that it quotes may hold a token."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError)


_server_log = logging.getLogger(__name__)
_server_log.addFilter(_quotes_no_request)


class CannotListen(Exception):
    """The address is taken, or is not ours."""


@contextlib.asynccontextmanager
async def listening(what: str, handle: Handler, at: Address, tls: ssl.SSLContext | None = None) -> AsyncIterator[int]:
    """Serve for as long as the block lasts. Yields the port, which the system picks if `at` gives 0."""
    runner = web.ServerRunner(web.Server(handle, access_log=None, logger=_server_log), shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, at.host, at.port, ssl_context=tls, backlog=1024).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise CannotListen(f"cannot serve {what} on {at.host or ''}:{at.port}: {cause}") from None
        host, port = runner.addresses[0][:2]
        log.info("listening", serves=what, host=host, port=port)
        yield port
    finally:
        await runner.cleanup()


@dataclass(frozen=True)
class Probes:
    settings: Health
    waiting_for: Callable[[], str | None]
    stalled_for: Callable[[], float]

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        name = request.path.strip("/")
        if name == self.settings.readiness_endpoint_name.strip("/"):
            missing = self.waiting_for()
            if missing:
                return web.Response(status=503, text=f"waiting for {missing}\n")
            return web.Response(text="ok\n")
        if name == self.settings.liveness_endpoint_name.strip("/"):
            stalled = self.stalled_for()
            if stalled > STALL_LIMIT:
                return web.Response(status=503, text=f"work has gone unattended for {stalled:.0f} s\n")
            return web.Response(text="ok\n")
        return web.Response(status=404, text="no such probe\n")
