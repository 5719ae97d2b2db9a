"""A loopback proxy in front of the sandbox's API server, which makes chosen requests go wrong.

async with fault_proxy(plane, tmp_path) as proxy:
    rule = proxy.inject(refuse(503), "PATCH", r"/workloads/.*/status", times=2)
    ...  # run something with proxy.kubeconfig
    await rule.spent()
"""

import asyncio
import contextlib
import json
import re
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from email.utils import formatdate

import aiohttp
from aiohttp import web

from tidegate.sandbox.plane import free_ports, kubeconfig_for

PASSED_ON = ("Authorization", "Content-Type", "Accept", "User-Agent")


def status(code):
    return {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": f"injected {code}"}


def refuse(code, *, retry_after=None):
    """The request never reaches the API server, and is answered with this status."""
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}

    async def fault(proxy, request):
        return web.json_response(status(code), status=code, headers=headers)

    return fault


def send_event(change, obj):
    """A watch gets this one event, and ends."""

    async def fault(proxy, request):
        return web.Response(text=json.dumps({"type": change, "object": obj}) + "\n")

    return fault


expire = send_event("ERROR", status(410))  # how the API server tells a watch that its resourceVersion is too old


async def fall_silent(proxy, request):
    """The answer begins, and then nothing more comes."""
    await web.StreamResponse().prepare(request)
    await hang(proxy, request)


async def hang(proxy, request):
    """The connection stays open and nothing comes."""
    await asyncio.Event().wait()


async def lose_answer(proxy, request):
    """The API server carries out the request, and the connection drops before its answer."""
    async with await proxy.upstream(request) as answer:
        await answer.read()
    request.transport.abort()
    return web.Response()


async def forward(proxy, request):
    async with await proxy.upstream(request) as answer:
        response = web.StreamResponse(status=answer.status, headers={"Content-Type": answer.content_type})
        response.headers["Date"] = formatdate(time.time() + proxy.clock_ahead, usegmt=True)
        await response.prepare(request)
        async for piece in answer.content.iter_any():
            await response.write(piece)
        return response


@dataclass
class Rule:
    fault: Callable
    method: str
    path: str
    left: float
    hits: int = 0
    _spent: asyncio.Event = field(default_factory=asyncio.Event)

    def take(self, method, path):
        if self.left <= 0 or not re.fullmatch(self.method, method) or not re.search(self.path, path):
            return False
        self.left -= 1
        self.hits += 1
        if self.left == 0:
            self._spent.set()
        return True

    async def spent(self):
        await asyncio.wait_for(self._spent.wait(), 60)

    def lift(self):
        self.left = 0


class FaultProxy:
    def __init__(self, server, session, kubeconfig):
        self.kubeconfig = kubeconfig
        self.clock_ahead = 0  # seconds by which the API server's clock seems to be
        self.requests = []  # (method, path with query) of all that came, with WATCH as the method of a watch
        self._server, self._session = server, session
        self._rules, self._watches = [], set()

    def inject(self, fault, method=".*", path="", *, times=1):
        """The next `times` requests that match both regular expressions get the fault. A watch's method is WATCH."""
        self._rules.append(Rule(fault, method, path, times))
        return self._rules[-1]

    def cut_watches(self):
        for transport in self._watches:
            transport.abort()

    async def upstream(self, request):
        headers = {name: request.headers[name] for name in PASSED_ON if name in request.headers}
        url = self._server + request.raw_path
        return await self._session.request(request.method, url, headers=headers, data=await request.read() or None)

    async def handle(self, request):
        method, transport = "WATCH" if "watch" in request.query else request.method, request.transport
        self.requests.append((method, request.raw_path))
        fault = next((rule.fault for rule in self._rules if rule.take(method, request.raw_path)), forward)
        if method == "WATCH":
            self._watches.add(transport)
        try:
            return await fault(self, request)
        except (aiohttp.ClientError, ConnectionError):
            transport.abort()
            return web.Response()
        finally:
            self._watches.discard(transport)


@contextlib.asynccontextmanager
async def fault_proxy(plane, folder):
    """Callers keep their own identity; `proxy.kubeconfig` holds the administrator's."""
    certificate, (port,) = plane.folder / "apiserver.crt", free_ports(1)
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    serving.load_cert_chain(certificate, plane.folder / "apiserver.key")
    admin = json.loads(plane.kubeconfig.read_text())
    kubeconfig = folder / f"proxy-{port}.kubeconfig"
    cluster = admin["clusters"][0]["cluster"] | {"server": f"https://127.0.0.1:{port}"}
    kubeconfig.write_text(kubeconfig_for(cluster, admin["users"][0]["user"]))

    trust = ssl.create_default_context(cafile=certificate)
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
    connector = aiohttp.TCPConnector(ssl=trust, limit=0)
    async with aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout()) as session:
        proxy = FaultProxy(plane.client.server, session, kubeconfig)
        app = web.Application(client_max_size=2**23)
        app.router.add_route("*", "/{path:.*}", proxy.handle)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", port, ssl_context=serving).start()
            yield proxy
        finally:
            await runner.cleanup()
