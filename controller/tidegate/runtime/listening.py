"""An HTTP listener that lives as long as a `with` block."""

import contextlib
import os
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable

import structlog
from aiohttp import web

from tidegate.api.settings import Address

log = structlog.get_logger()

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


class CannotListen(Exception):
    """The address is taken, or is not ours."""


@contextlib.asynccontextmanager
async def listening(what: str, handle: Handler, at: Address, tls: ssl.SSLContext | None = None) -> AsyncIterator[int]:
    """Yields the port, which the system picks if `at` gives 0."""
    runner = web.ServerRunner(web.Server(handle, access_log=None), shutdown_timeout=1)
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
