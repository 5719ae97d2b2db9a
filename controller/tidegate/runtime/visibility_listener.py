"""The port of the visibility API, which follows the authority that signs the API server's client certificate."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NoReturn

import structlog

from tidegate.api.settings import Address
from tidegate.kube.client import Client
from tidegate.kube.errors import KubeError
from tidegate.runtime.process import supervised
from tidegate.runtime.serving import listening
from tidegate.runtime.serving_certificate import ServingCertificate
from tidegate.visibility.front_proxy import FrontProxy
from tidegate.visibility.server import VisibilityServer

CHECK_SECONDS = 10.0

log = structlog.get_logger()


class VisibilityListener:
    def __init__(self, server: VisibilityServer, certificate: ServingCertificate, client: Client, at: Address) -> None:
        self._server = server
        self._certificate = certificate
        self._client = client
        self._at = at
        self._open = AsyncExitStack()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[int]:
        """Serve for as long as the block lasts, and yield the port."""
        try:
            await self._listen(await self._front_proxy())
            async with supervised("front-proxy", self._follow):
                yield self._at.port
        finally:
            await self._open.aclose()
            self._server.close()

    async def _follow(self) -> NoReturn:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            latest = await self._front_proxy()
            if latest != self._server.front_proxy:
                await self._listen(latest)

    async def _listen(self, front_proxy: FrontProxy) -> None:
        """Listen afresh. That also ends the connections that an earlier authority has vouched for."""
        await self._open.aclose()
        tls = self._certificate.new_context()
        try:
            front_proxy.require_in(tls)
        except (ValueError, ssl.SSLError):
            log.warning("no question is answered, as the API server has no usable --requestheader-client-ca-file")
        self._server.front_proxy = front_proxy
        port = await self._open.enter_async_context(listening("visibility", self._server.handle, self._at, tls))
        self._at = self._at._replace(port=port)

    async def _front_proxy(self) -> FrontProxy:
        """Read how the API server makes itself known. After a failure, what was known stays."""
        try:
            return await FrontProxy.of_cluster(self._client)
        except (KubeError, ValueError) as error:
            log.warning("cannot read how the API server makes itself known", error=str(error))
            return self._server.front_proxy
