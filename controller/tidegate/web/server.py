"""Serves the page on loopback, to the one user who has its token.

The token is sent in a header and never kept in a cookie, since a browser sends cookies to every port of a host, and
another user may listen on one. Other web sites cannot set that header, and are also refused by Host and Origin.
"""

import contextlib
import secrets
import socket
from collections.abc import AsyncIterator

from aiohttp import web
from aiohttp.typedefs import Handler

from tidegate.web.feed import Feed
from tidegate.web.site import page_app, running

HOST = "127.0.0.1"

_HOST_NAMES = (HOST, "localhost")  # with any port, so that a tunnel works


@contextlib.asynccontextmanager
async def serving(feed: Feed, listener: socket.socket) -> AsyncIterator[str]:
    """Serve on the socket, and yield the link that lets its holder in."""
    token = secrets.token_urlsafe(24)

    @contextlib.asynccontextmanager
    async def door(request: web.Request) -> AsyncIterator[Feed]:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, f"Bearer {token}".encode()):
            raise web.HTTPUnauthorized(text="Open the link that `tidegate web` printed.")
        yield feed

    app = page_app(door)
    app.middlewares.append(_only_as_loopback)
    async with running(app, listener):
        yield f"http://{HOST}:{listener.getsockname()[1]}/#/?token={token}"


@web.middleware
async def _only_as_loopback(request: web.Request, handler: Handler) -> web.StreamResponse:
    host = request.headers.get("Host", "")
    own_origin = f"http://{host}"
    if host.partition(":")[0] not in _HOST_NAMES or request.headers.get("Origin", own_origin) != own_origin:
        raise web.HTTPForbidden(text=f"This page answers only as {' or '.join(_HOST_NAMES)}, and to no other site.")
    return await handler(request)
