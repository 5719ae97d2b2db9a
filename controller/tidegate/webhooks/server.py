"""The HTTP end of the webhooks: it takes a body of bounded size, and hands it to the reviewer."""

import asyncio
import re
from collections.abc import Callable

from aiohttp import web

from tidegate.api.crds import CONVERSION_PATH
from tidegate.webhooks.conversion import convert
from tidegate.webhooks.registration import OTHER_JOBS, QUEUED_JOBS, QUEUES, STARTING_JOBS, UNQUEUED

Review = Callable[[bytes], bytes]

# A review holds the old object and the new, and etcd takes 1.5 MiB for each.
MAX_BODY = 8 * 2**20

_UID = re.compile(rb'"uid"\s*:\s*"([-\w]+)"')
_TOO_LARGE = f"the object is too large for Tidegate, which reviews requests of up to {MAX_BODY // 2**20} MiB"


class WebhookServer:
    """Serves the reviews. `review` may amend an object, `verify` sees it last, and `warn` refuses nothing."""

    def __init__(self, review: Review, synced: asyncio.Event, verify: Review, warn: Review) -> None:
        self.answered = 0
        self._reviews = {QUEUED_JOBS: review, OTHER_JOBS: review, QUEUES: review, STARTING_JOBS: verify, UNQUEUED: warn}
        self._synced = synced

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.method != "POST" or request.path not in (*self._reviews, CONVERSION_PATH):
            return web.Response(status=404, text=f"POST an AdmissionReview to one of {', '.join(self._reviews)}")
        body = bytearray()
        async for piece in request.content.iter_any():
            body += piece
            if len(body) > MAX_BODY:
                return _refuse_as_too_large(request.path, body)
        if request.path == CONVERSION_PATH:  # it needs no state, and our own first list may be waiting for it
            return web.Response(body=convert(bytes(body)), content_type="application/json")
        await self._synced.wait()
        answer = self._reviews[request.path](bytes(body))
        self.answered += 1
        return web.Response(body=answer, content_type="application/json")


def _refuse_as_too_large(path: str, start: bytearray) -> web.Response:
    """Deny the write, which shows the user our words. A Job without a queue gets an error, which lets it through."""
    uid = _UID.search(start, endpos=1024)
    if uid is None or path in (OTHER_JOBS, UNQUEUED, CONVERSION_PATH):
        return web.Response(status=413, text=_TOO_LARGE)
    denial = {"uid": uid[1].decode(), "allowed": False, "status": {"code": 413, "message": _TOO_LARGE}}
    return web.json_response({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": denial})
