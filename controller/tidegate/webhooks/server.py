"""The HTTPS end of the webhooks: it takes a body of bounded size, and hands it to the reviewer."""

import asyncio
import re
import ssl
import tempfile
from collections.abc import Callable

from aiohttp import web

from tidegate.webhooks.certificates import KeyPair
from tidegate.webhooks.registration import OTHER_JOBS, QUEUED_JOBS, QUEUES

# A review holds the old object and the new, and etcd takes 1.5 MiB for each.
MAX_BODY = 8 * 2**20

_PATHS = frozenset({QUEUED_JOBS, OTHER_JOBS, QUEUES})
_UID = re.compile(rb'"uid"\s*:\s*"([-\w]+)"')
_TOO_LARGE = f"the object is too large for Tidegate, which reviews requests of up to {MAX_BODY // 2**20} MiB"


class WebhookServer:
    def __init__(self, review: Callable[[bytes], bytes], synced: asyncio.Event, minimum_tls: ssl.TLSVersion) -> None:
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.minimum_version = minimum_tls
        self.presenting: KeyPair | None = None
        self.answered = 0
        self._review = review
        self._synced = synced

    def present(self, pair: KeyPair) -> None:
        """Use this certificate for new connections. A bad one raises `ssl.SSLError` and changes nothing."""
        if pair == self.presenting:
            return
        with tempfile.NamedTemporaryFile() as file:  # `ssl` loads keys only from files
            file.write(pair.certificate + b"\n" + pair.key)
            file.flush()
            for context in (ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self.tls):
                context.load_cert_chain(file.name, password="")
        self.presenting = pair

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.method != "POST" or request.path not in _PATHS:
            return web.Response(status=404, text=f"POST an AdmissionReview to one of {', '.join(sorted(_PATHS))}")
        body = bytearray()
        async for piece in request.content.iter_any():
            body += piece
            if len(body) > MAX_BODY:
                return _refuse_as_too_large(request.path, body)
        await self._synced.wait()
        answer = self._review(bytes(body))
        self.answered += 1
        return web.Response(body=answer, content_type="application/json")


def _refuse_as_too_large(path: str, start: bytearray) -> web.Response:
    """Only a denial shows the user our words. But unlike an error, it would block a Job without a queue."""
    uid = _UID.search(start, endpos=1024)
    if uid is None or path == OTHER_JOBS:
        return web.Response(status=413, text=_TOO_LARGE)
    denial = {"uid": uid[1].decode(), "allowed": False, "status": {"code": 413, "message": _TOO_LARGE}}
    return web.json_response({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": denial})
