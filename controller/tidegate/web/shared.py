"""Serves the page to a team. It has no credentials: each request brings its viewer's Kubernetes token.

A token lives only as long as its request. The API server checks it anew with every question.
"""

import contextlib
import hashlib
import re
import socket
import ssl
from collections.abc import AsyncIterator

from aiohttp import web

from tidegate.answers.brief import short_user
from tidegate.kube.client import AnonymousClient, Client
from tidegate.web.feed import Feed
from tidegate.web.site import ANY_PREFIX, page_app, running
from tidegate.web.turns import page_turns
from tidegate.web.viewer import NoRightsError, TokenRefusedError, Viewer, name_of

HOME_HEADER = "Tidegate-Namespace"  # where the viewer may ask
MOST_SUGGESTIONS = 8
NAMES_REMEMBERED = 10_000

_TOKEN = re.compile(r"[\x21-\x7e]+")
# By these the page tells a viewer who has sent no token from one whose proxy has sent a bad one.
_NO_TOKEN = {"WWW-Authenticate": 'Bearer realm="tidegate"'}
_BAD_TOKEN = {"WWW-Authenticate": 'Bearer realm="tidegate", error="invalid_token"'}


@contextlib.asynccontextmanager
async def serving_shared(
    pool: AnonymousClient, listener: socket.socket, tls: ssl.SSLContext | None = None
) -> AsyncIterator[None]:
    """Serve on the socket for as long as the block lasts."""
    door = _Door(pool)
    routes = web.get("/healthz", _health), web.get(ANY_PREFIX + "api/viewer", door.introduce)
    app = page_app(door.feed_of, *routes, is_shared=True)
    async with running(app, listener, tls, drops_abandoned=True):
        yield


async def _health(_: web.Request) -> web.Response:
    """Answer a probe. It does not depend on the controller, since the page must stay up to tell of an outage."""
    return web.Response(text="ok\n")


class _Door:
    def __init__(self, pool: AnonymousClient) -> None:
        self._pool = pool
        self._names: dict[str, str] = {}  # by the token's digest. They count requests, and let nobody in
        self._viewers = page_turns()
        self._strangers = page_turns()  # by address, so that a flood of bad tokens holds up no known viewer

    async def introduce(self, request: web.Request) -> web.Response:
        """Tell the page who its viewer is, and in which namespace it can ask."""
        suggested = request.query.get("try", "").split(",")[:MOST_SUGGESTIONS]
        async with self._viewer_of(request) as viewer:
            home = await viewer.find_home(suggested)
        return web.json_response({"name": short_user(viewer.name), "home": home})

    @contextlib.asynccontextmanager
    async def feed_of(self, request: web.Request) -> AsyncIterator[Feed]:
        async with self._viewer_of(request) as viewer:
            try:
                yield viewer.feed(request.headers.get(HOME_HEADER, "default"))
            except NoRightsError:
                raise web.HTTPConflict(text=f"Name a namespace in which you have rights, in {HOME_HEADER}.") from None

    @contextlib.asynccontextmanager
    async def _viewer_of(self, request: web.Request) -> AsyncIterator[Viewer]:
        if _is_from_another_site(request):
            raise web.HTTPForbidden(text="This page answers no other site.")
        token = _token_of(request)
        digest = hashlib.sha256(token.encode()).hexdigest()
        client = self._pool.as_bearer(token)
        try:
            name = await self._name_of(client, digest, request.remote or "")
            with self._viewers.of(name or digest):
                yield Viewer(client, name)
        except TokenRefusedError:
            self._names.pop(digest, None)
            raise web.HTTPUnauthorized(text="The cluster does not accept this token.", headers=_BAD_TOKEN) from None

    async def _name_of(self, client: Client, digest: str, address: str) -> str:
        if digest not in self._names:
            with self._strangers.of(address):
                name = await name_of(client)
            if len(self._names) >= NAMES_REMEMBERED:
                oldest = next(iter(self._names))
                del self._names[oldest]
            self._names[digest] = name
        return self._names[digest]


def _token_of(request: web.Request) -> str:
    """Return the request's token. Authorization goes first: if a proxy sends both, it has the ID token."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token:
        token = request.headers.get("X-Forwarded-Access-Token", "")
    if not token:
        raise web.HTTPUnauthorized(text="Send a Kubernetes token.", headers=_NO_TOKEN)
    if not _TOKEN.fullmatch(token):
        raise web.HTTPUnauthorized(text="That is no token.", headers=_BAD_TOKEN)
    return token


def _is_from_another_site(request: web.Request) -> bool:
    """Whether another site's page has made the request, to which a proxy would add the viewer's token all the same."""
    relation = request.headers.get("Sec-Fetch-Site")
    if relation:
        return relation not in ("same-origin", "none")
    origin = request.headers.get("Origin")  # all that a browser tells over plain HTTP
    if origin is None:
        return False
    origin_host = origin.partition("://")[2]
    return origin_host not in (request.headers.get("Host"), request.headers.get("X-Forwarded-Host"))
