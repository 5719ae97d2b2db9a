"""The real API server calls a webhook through a Service, while replicas make and rotate its certificate."""

import asyncio
import contextlib
import json
import uuid
from base64 import b64decode
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from tidegate.api.configuration import Configuration
from tidegate.api.settings import Address, Tls
from tidegate.kube.errors import ApiError, Conflict
from tidegate.runtime import cert_rotation
from tidegate.runtime.cert_rotation import MountedCertificate, SharedCertificate, keep_current
from tidegate.runtime.process import supervised
from tidegate.runtime.serving import listening
from tidegate.runtime.serving_certificate import ServingCertificate, UnusableTls
from tidegate.webhooks import registration
from tidegate.webhooks.certificates import PERIOD, issue
from tidegate.webhooks.server import WebhookServer


def allow(body):
    review = json.loads(body)
    return json.dumps(review | {"response": {"uid": review["request"]["uid"], "allowed": True}}).encode()


async def until(holds):
    async with asyncio.timeout(30):
        while not holds():  # noqa: ASYNC110 - there is no event for these
            await asyncio.sleep(0.01)


@pytest.fixture
def certificate(monkeypatch):
    monkeypatch.setattr(cert_rotation, "CHECK_SECONDS", 0.02)
    return ServingCertificate(Tls())


@pytest.fixture
def server():
    synced = asyncio.Event()
    synced.set()
    return WebhookServer(allow, synced, allow, allow)


@pytest.fixture
async def shared(plane, server, certificate):
    """The certificate of webhooks that review the Jobs of one new namespace, and never reuse a connection."""
    client, name = plane.client, f"trust-{uuid.uuid4().hex[:8]}"

    async def handle(request):
        response = await server.handle(request)
        response.force_close()
        return response

    await client.create("/api/v1/namespaces", {"metadata": {"name": name}})
    service = {"metadata": {"name": name}, "spec": {"type": "ExternalName", "externalName": "localhost"}}
    await client.create(f"/api/v1/namespaces/{name}/services", service)
    async with listening("webhooks", handle, Address("127.0.0.1", 0), certificate.new_context()) as port:
        mutating, validating = registration.webhook_configurations(
            {"name": name},
            lambda path: {"service": {"name": name, "namespace": name, "port": port, "path": path}},
            "nobody",
            {"matchLabels": {"kubernetes.io/metadata.name": name}},
            registration.job_rules(Configuration()),
        )
        await client.create(registration.COLLECTIONS[0], mutating)
        await client.create(registration.COLLECTIONS[1], validating | {"webhooks": []})
        yield SharedCertificate(client, name, "keys", name)
        for collection in registration.COLLECTIONS:
            await client.delete(f"{collection}/{name}")


async def send_job(shared):
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox"}]}
    job = {"metadata": {"name": "a", "labels": {"kueue.x-k8s.io/queue-name": "a"}}, "spec": {"template": {"spec": pod}}}
    await shared.client.create(f"/apis/batch/v1/namespaces/{shared.namespace}/jobs", job, params={"dryRun": "All"})


async def test_replicas_that_start_together_agree_on_one_certificate(shared):
    outcomes = await asyncio.gather(*(shared.fetch() for _ in range(4)), return_exceptions=True)
    assert {each for each in outcomes if not isinstance(each, Conflict)} == {await shared.fetch()}


async def test_no_request_fails_while_the_certificate_rotates(shared, server, certificate):
    now = datetime.now(UTC) - PERIOD
    async with supervised("certificate", lambda: keep_current(certificate, replace(shared, clock=lambda: now).fetch)):
        await until(lambda: certificate.presenting)
        async with asyncio.timeout(30):
            while not server.answered:
                with contextlib.suppress(ApiError):
                    await send_job(shared)
        first, before, sent = certificate.presenting, server.answered, 0
        now = datetime.now(UTC)
        while certificate.presenting == first or sent < 50:
            await send_job(shared)
            sent += 1
    assert server.answered == before + sent


async def test_trust_that_was_wiped_is_put_back(shared):
    path = f"{registration.COLLECTIONS[0]}/{shared.service}"
    await shared.fetch()
    trusting = (await shared.client.get(path))["webhooks"]
    wiped = [hook | {"clientConfig": {"service": hook["clientConfig"]["service"]}} for hook in trusting]
    await shared.client.patch(path, {"webhooks": wiped})
    await shared.fetch()
    assert (await shared.client.get(path))["webhooks"] == trusting


async def test_the_secret_tells_prometheus_what_to_trust_through_the_next_rotation(shared):
    path = f"/api/v1/namespaces/{shared.namespace}/secrets/{shared.secret}"
    first = await shared.fetch()
    await shared.client.patch(path, {"data": {"ca.crt": None}})  # as an earlier release left it
    assert await shared.fetch() == first
    trusted = b64decode((await shared.client.get(path))["data"]["ca.crt"])
    second = await replace(shared, clock=lambda: datetime.now(UTC) + PERIOD).fetch()
    assert second != first
    assert first.certificate in trusted
    assert second.certificate in trusted


async def test_mounted_files_are_waited_for_and_followed(certificate, tmp_path, monkeypatch):
    monkeypatch.setattr(cert_rotation, "_RETRY_SECONDS", 0.02)
    async with supervised("certificate", lambda: keep_current(certificate, MountedCertificate(tmp_path).fetch)):
        for pair in (issue("a", datetime.now(UTC)), issue("a", datetime.now(UTC))):
            (tmp_path / "tls.crt").write_bytes(pair.certificate)
            await asyncio.sleep(0.05)  # the pair is incomplete, or does not match
            assert certificate.presenting != pair
            (tmp_path / "tls.key").write_bytes(pair.key)
            await until(lambda pair=pair: certificate.presenting == pair)


async def test_a_first_certificate_that_suits_no_cipher_suite_ends_the_start(shared):
    certificate = ServingCertificate(Tls(cipher_suites=["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"]))
    with pytest.raises(UnusableTls, match="has an ECDSA key"):
        await keep_current(certificate, shared.fetch)
