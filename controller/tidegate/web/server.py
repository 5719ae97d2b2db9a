"""Serves the page on loopback, to the one user who has its token.

The token is sent in a header and never kept in a cookie, since a browser sends cookies to every port of a host, and
another user may listen on one. Other web sites cannot set that header, and are also refused by Host and Origin.
"""

import contextlib
import secrets
import socket
from collections.abc import AsyncIterator
from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler

from tidegate.errors import CommandError, HiddenError, NotFoundError
from tidegate.kube.errors import KubeError
from tidegate.web.feed import Feed

HOST = "127.0.0.1"

_HOST_NAMES = (HOST, "localhost")  # with any port, so that a tunnel works
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@contextlib.asynccontextmanager
async def serving(feed: Feed, listener: socket.socket) -> AsyncIterator[str]:
    """Serve on the socket, and yield the link that lets its holder in."""
    site = _Site(feed)
    app = web.Application(middlewares=[site.guard, _refusals])
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/api/state", site.state)
    app.router.add_get("/api/{view:[a-z]+}", site.view)
    app.router.add_get("/{file:[^/]*}", site.file)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield f"http://{HOST}:{listener.getsockname()[1]}/#/?token={site.token}"
    finally:
        await runner.cleanup()


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Give each error of a view its HTTP status."""
    try:
        return await handler(request)
    except NotFoundError as error:
        raise web.HTTPNotFound(text=str(error)) from None
    except HiddenError as error:
        raise web.HTTPForbidden(text=str(error)) from None
    except CommandError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except KubeError as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from None


class _Site:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self.token = secrets.token_urlsafe(24)
        self._files = {each.name: each.read_bytes() for each in (files("tidegate.web") / "static").iterdir()}

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        own_origin = f"http://{host}"
        if host.partition(":")[0] not in _HOST_NAMES or request.headers.get("Origin", own_origin) != own_origin:
            raise web.HTTPForbidden(text=f"This page answers only as {' or '.join(_HOST_NAMES)}, and to no other site.")
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if "file" not in request.match_info and not secrets.compare_digest(given, f"Bearer {self.token}".encode()):
            raise web.HTTPUnauthorized(text="Open the link that `tidegate web` printed.")
        return await handler(request)

    async def file(self, request: web.Request) -> web.Response:
        """Serve a file of the page itself, which holds no data and so needs no token."""
        name = request.match_info["file"] or "index.html"
        if name not in self._files:
            raise web.HTTPNotFound
        return web.Response(body=self._files[name], content_type=_TYPES[name.rpartition(".")[2]], charset="utf-8")

    async def state(self, request: web.Request) -> web.Response:
        return web.json_response(await self._feed.state(request.query.get("seen", "")))

    async def view(self, request: web.Request) -> web.Response:
        return web.json_response(await self._feed.view(request.match_info["view"], request.query))
