"""The page's paths, files and headers, which are the same for one user and for a team."""

import contextlib
import logging
import socket
import ssl
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from importlib.resources import files
from urllib.parse import quote

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from tidegate.errors import CommandError, HiddenError, NotFoundError
from tidegate.kube.errors import KubeError
from tidegate.kube.turns import FloodError
from tidegate.web.feed import Feed

Door = Callable[[web.Request], AbstractAsyncContextManager[Feed]]
"""Lends a request its feed, or refuses it with an HTTP error."""

ANY_PREFIX = "/{prefix:(?:.*/)?}"  # a proxy need not strip the path under which it shows the page
LONGEST_HEADER = 64 * 1024  # an OIDC token lists every group of its user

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


def _without_quotes(record: logging.LogRecord) -> bool:
    """Cut aiohttp's report of an error down to its kind and place, since its text may quote a token."""
    error = record.exc_info[1] if record.exc_info else None
    if error is None:
        return True
    place = "".join(traceback.format_tb(error.__traceback__))
    record.msg = f"a request has failed with {type(error).__name__}:\n{place}"
    record.args = ()
    record.exc_info = None
    return not isinstance(error, HttpProcessingError)  # a malformed request is no fault of ours


_server_log = logging.getLogger(__name__)
_server_log.addFilter(_without_quotes)


def page_app(door: Door, *routes: web.RouteDef, is_shared: bool = False) -> web.Application:
    """Make the application. The given routes go before the page's own."""
    site = _Site(door, is_shared)
    app = web.Application(middlewares=[_refusals])
    app.on_response_prepare.append(_add_headers)
    app.add_routes(routes)
    app.router.add_get(ANY_PREFIX + "api/state", site.state)
    app.router.add_get(ANY_PREFIX + "api/{view:[a-z]+}", site.view)
    app.router.add_get(ANY_PREFIX + "{file:[^/]*}", site.file)
    return app


@contextlib.asynccontextmanager
async def running(
    app: web.Application, listener: socket.socket, tls: ssl.SSLContext | None = None, *, drops_abandoned: bool = False
) -> AsyncIterator[None]:
    """Serve for as long as the block lasts. With `drops_abandoned`, work ends when its browser hangs up."""
    runner = web.AppRunner(
        app,
        access_log=None,
        logger=_server_log,
        max_field_size=LONGEST_HEADER,
        handler_cancellation=drops_abandoned,
        shutdown_timeout=0.1,
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener, ssl_context=tls).start()
        yield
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
    except FloodError as error:
        raise web.HTTPTooManyRequests(text=str(error), headers={"Retry-After": "1"}) from None
    except KubeError as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from None


class _Site:
    def __init__(self, door: Door, is_shared: bool) -> None:
        self._door = door
        self._files = {each.name: each.read_bytes() for each in (files("tidegate.web") / "static").iterdir()}
        if is_shared:
            self._files["mode.js"] = b"export const IS_SHARED = true;\n"

    async def file(self, request: web.Request) -> web.Response:
        """Serve a file of the page itself, which holds no data and so needs no token."""
        name = request.match_info["file"] or "index.html"
        if name in self._files:
            return web.Response(body=self._files[name], content_type=_TYPES[name.rpartition(".")[2]], charset="utf-8")
        if "." in name:
            raise web.HTTPNotFound
        raise web.HTTPFound(f"./{quote(name, safe='')}/")  # a prefix needs its slash, as the page's links are relative

    async def state(self, request: web.Request) -> web.Response:
        async with self._door(request) as feed:
            return web.json_response(await feed.state(request.query.get("seen", "")))

    async def view(self, request: web.Request) -> web.Response:
        async with self._door(request) as feed:
            return web.json_response(await feed.view(request.match_info["view"], request.query))
