"""The answer to Prometheus, and the check of who may have it."""

import asyncio
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass

import structlog
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from tidegate.kube.access import Authenticator, Authorizer, OnPath, TooManyTokens
from tidegate.kube.client import Client
from tidegate.kube.errors import KubeError
from tidegate.runtime.metrics import Metrics

PATH = "/metrics"
SENT_AT_ONCE = 2**18  # bytes, since encrypting them holds the event loop

_BEARER = re.compile(r"Bearer +([!-~]+)", re.IGNORECASE | re.ASCII)

log = structlog.get_logger()


class Readers:
    """Lets in those whom the API server allows to get /metrics. Verdicts are kept for as long as Kueue keeps them."""

    def __init__(self, client: Client) -> None:
        self._authenticator = Authenticator(client, verdicts_last=60)
        self._authorizer = Authorizer(client, grants_last=300, refusals_last=30)

    async def refusal(self, request: web.BaseRequest) -> web.Response | None:
        """The answer to a request that may not have the metrics, or None if it may."""
        bearer = _BEARER.fullmatch(request.headers.get("Authorization", ""))
        if bearer is None:
            return _unauthorized("send a bearer token")
        try:
            user = await self._authenticator.user_of(bearer[1], sender=request.remote or "")
            if user is None:
                return _unauthorized("the API server does not accept the token")
            if not await self._authorizer.allows(user, OnPath("get", PATH)):
                return web.Response(status=403, text=f"{user.name} may not get the non-resource URL {PATH}\n")
        except TooManyTokens:
            return web.Response(status=429, text="too many unknown tokens\n", headers={"Retry-After": "1"})
        except KubeError as error:
            log.warning("cannot check a reader of the metrics", error=str(error))
            return web.Response(status=503, text="the API server does not say who may read the metrics\n")
        return None


def _unauthorized(cause: str) -> web.Response:
    return web.Response(status=401, text=f"{cause}\n", headers={"WWW-Authenticate": "Bearer"})


@dataclass(frozen=True)
class MetricsEndpoint:
    metrics: Metrics
    readers: Readers | None  # None lets everybody in

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path != PATH:
            return web.Response(status=404, text=f"the metrics are at {PATH}\n")
        if self.readers:
            refusal = await self.readers.refusal(request)
            if refusal is not None:
                return refusal
        texts = await self.metrics.texts()
        length = sum(map(len, texts))
        headers = {"Content-Type": CONTENT_TYPE_LATEST, "Content-Length": str(length)}
        return web.Response(body=_in_pieces(texts), headers=headers)


async def _in_pieces(texts: list[bytearray]) -> AsyncIterator[bytes]:
    unrested = 0  # a rest after every small family would each time wait for a whole round
    for text in texts:
        for start in range(0, len(text), SENT_AT_ONCE):
            piece = bytes(text[start : start + SENT_AT_ONCE])
            yield piece
            unrested += len(piece)
            if unrested >= SENT_AT_ONCE:
                unrested = 0
                await asyncio.sleep(0)
