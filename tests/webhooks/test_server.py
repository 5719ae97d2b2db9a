import asyncio
import json
import ssl
from datetime import UTC, datetime

import aiohttp
import pytest

from tidegate.api.settings import Address, Tls
from tidegate.runtime.serving import CannotListen, listening
from tidegate.runtime.serving_certificate import ServingCertificate
from tidegate.webhooks.certificates import PERIOD, KeyPair, Keyring
from tidegate.webhooks.registration import OTHER_JOBS, QUEUED_JOBS
from tidegate.webhooks.server import MAX_BODY, WebhookServer

HUGE = json.dumps({"request": {"uid": "abc-123", "object": "x" * MAX_BODY}}).encode()


class Served:
    def __init__(self):
        self.synced = asyncio.Event()
        self.keyring = Keyring.from_files({}).renewed("127.0.0.1", datetime.now(UTC) - PERIOD)
        self.server = WebhookServer(bytes.upper, self.synced, bytes.upper, bytes.upper)
        self.certificate = ServingCertificate(Tls())
        self.certificate.present(self.keyring.current)
        self.port = None

    async def post(self, path, body, trusted=None):
        tls = ssl.create_default_context(cadata=(trusted or self.keyring.trusted).decode())
        async with aiohttp.ClientSession() as session:
            answer = await session.post(f"https://127.0.0.1:{self.port}{path}", data=stream(body), ssl=tls)
            return answer.status, await answer.read()


async def stream(body):
    yield body


@pytest.fixture
async def served():
    served = Served()
    served.synced.set()
    tls = served.certificate.new_context()
    async with listening("webhooks", served.server.handle, Address("127.0.0.1", 0), tls) as served.port:
        yield served


async def test_a_review_waits_until_the_cache_is_synced(served):
    served.synced.clear()
    answer = asyncio.create_task(served.post(QUEUED_JOBS, b"review"))
    await asyncio.wait([answer], timeout=0.2)
    assert not answer.done()
    served.synced.set()
    assert await answer == (200, b"REVIEW")


async def test_other_paths_are_not_reviewed(served):
    status, text = await served.post("/", b"review")
    assert (status, QUEUED_JOBS.encode() in text) == (404, True)


async def test_too_large_a_review_is_denied_with_the_limit(served):
    response = json.loads((await served.post(QUEUED_JOBS, HUGE))[1])["response"]
    assert (response["uid"], response["allowed"]) == ("abc-123", False)
    assert "up to 8 MiB" in response["status"]["message"]


async def test_too_large_a_job_without_a_queue_is_an_error_that_the_api_server_ignores(served):
    assert (await served.post(OTHER_JOBS, HUGE))[0] == 413


async def test_a_client_that_has_not_heard_of_a_rotation_trusts_the_new_certificate(served):
    rotated = served.keyring.renewed("127.0.0.1", datetime.now(UTC))
    served.certificate.present(rotated.current)
    assert await served.post(QUEUED_JOBS, b"a") == (200, b"A")
    with pytest.raises(aiohttp.ClientConnectorCertificateError):
        await served.post(QUEUED_JOBS, b"a", trusted=served.keyring.current.certificate)


async def test_a_certificate_with_the_wrong_key_changes_nothing(served):
    with pytest.raises(ssl.SSLError):
        served.certificate.present(KeyPair(served.keyring.next.certificate, served.keyring.current.key))
    assert await served.post(QUEUED_JOBS, b"a", trusted=served.keyring.current.certificate) == (200, b"A")


async def test_a_port_that_is_taken_is_named(served):
    with pytest.raises(CannotListen, match=f"cannot serve metrics on 127.0.0.1:{served.port}: Address already in use"):
        async with listening("metrics", served.server.handle, Address("127.0.0.1", served.port)):
            pass
