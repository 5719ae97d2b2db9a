"""Who may read the metrics, as the real API server decides it."""

import asyncio
import contextlib
import uuid
from collections import Counter
from types import SimpleNamespace

import aiohttp
import pytest

from tests.runtime.test_metrics import busy_metrics, values
from tidegate.api.settings import Address
from tidegate.kube import access
from tidegate.kube.access import NEW_TOKENS_PER_SECOND, NEW_TOKENS_PER_SECOND_AND_SENDER, Authenticator, TooManyTokens
from tidegate.kube.errors import Unreachable
from tidegate.runtime import metrics_endpoint, rbac
from tidegate.runtime.metrics_endpoint import MetricsEndpoint, Readers
from tidegate.runtime.serving import listening

RBAC = "/apis/rbac.authorization.k8s.io/v1"


class Guarded:
    """An endpoint whose reviews are counted, on a clock that moves only when a test says so."""

    def __init__(self, plane):
        self.plane = plane
        self.name = f"reader-{uuid.uuid4().hex[:8]}"
        self.reviews = Counter()
        self.now = 1000.0
        self.is_cut_off = False
        self.port = None

    async def create(self, path, body, **options):
        if self.is_cut_off:
            raise Unreachable("no answer")
        self.reviews[path.rpartition("/")[2]] += 1
        return await self.plane.client.create(path, body, **options)

    async def token(self, *, may_read):
        client = self.plane.client
        accounts = f"/api/v1/namespaces/{self.name}/serviceaccounts"
        await client.create("/api/v1/namespaces", {"metadata": {"name": self.name}})
        await client.create(accounts, {"metadata": {"name": "prometheus"}})
        if may_read:
            await self.grant()
        return (await client.create(f"{accounts}/prometheus/token", {"spec": {}}))["status"]["token"]

    async def grant(self):
        """Grant the right to a group, which only the TokenReview tells of, and wait until it holds."""
        client = self.plane.client
        group = f"system:serviceaccounts:{self.name}"
        named = {"metadata": {"name": self.name}}
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": self.name}
        binding = named | {"roleRef": role, "subjects": [{"kind": "Group", "name": group}]}
        await client.create(f"{RBAC}/clusterroles", named | {"rules": rbac.METRICS_READER})
        await client.create(f"{RBAC}/clusterrolebindings", binding)
        asking = access.Authorizer(client, grants_last=0, refusals_last=0)
        member = access.User("any", (group,))
        await self.plane.processes.until(
            lambda: asking.allows(member, access.OnPath("get", "/metrics")), "kube-apiserver"
        )

    async def get(self, authorization):
        headers = {"Authorization": authorization} if authorization else {}
        async with aiohttp.request("GET", f"http://127.0.0.1:{self.port}/metrics", headers=headers) as answer:
            return answer.status, await answer.read()

    async def status(self, token):
        status, _ = await self.get(f"Bearer {token}")
        return status


@pytest.fixture
async def guarded(plane, monkeypatch):
    guarded = Guarded(plane)
    monkeypatch.setattr(access, "time", SimpleNamespace(monotonic=lambda: guarded.now))
    endpoint = MetricsEndpoint(busy_metrics(), Readers(guarded))
    async with listening("metrics", endpoint.handle, Address("127.0.0.1", 0)) as guarded.port:
        yield guarded


async def test_a_reader_gets_the_whole_text_however_it_is_cut(guarded, monkeypatch):
    monkeypatch.setattr(metrics_endpoint, "SENT_AT_ONCE", 100)
    status, text = await guarded.get(f"Bearer {await guarded.token(may_read=True)}")
    assert status == 200
    assert values(text, "kueue_local_queue_pending_workloads") == [1, 2]
    assert values(text, "tidegate_webhook_duration_seconds_count") == [1]


async def test_a_token_is_kept_for_a_minute_and_a_grant_for_five(guarded):
    token = await guarded.token(may_read=True)
    assert await asyncio.gather(*(guarded.status(token) for _ in range(20))) == [200] * 20
    for seconds, token_reviews, access_reviews in ((59, 1, 1), (2, 2, 1), (240, 3, 2)):
        guarded.now += seconds
        assert await guarded.status(token) == 200
        assert guarded.reviews == {"tokenreviews": token_reviews, "subjectaccessreviews": access_reviews}


async def test_a_refusal_names_the_account_and_is_kept_for_30_seconds(guarded):
    token = await guarded.token(may_read=False)
    status, text = await guarded.get(f"Bearer {token}")
    assert status == 403
    assert text.decode().startswith(f"system:serviceaccount:{guarded.name}:prometheus may not get")
    await guarded.grant()
    guarded.now += 29
    assert await guarded.status(token) == 403
    guarded.now += 2
    assert await guarded.status(token) == 200


@pytest.mark.parametrize("authorization", ["", "Bearer", "Basic YTpi", "Bearer two words", "Bearer é"])
async def test_what_is_no_bearer_token_is_refused_without_a_review(guarded, authorization):
    assert await guarded.get(authorization) == (401, b"send a bearer token\n")
    assert not guarded.reviews


async def test_a_flood_of_bad_tokens_makes_few_reviews_and_locks_out_no_regular_reader(guarded):
    token = await guarded.token(may_read=True)
    assert await guarded.status(token) == 200
    guarded.now += 61
    guarded.reviews.clear()
    statuses = Counter(await asyncio.gather(*(guarded.status(f"bad-{n}") for n in range(50))))
    assert statuses == {401: NEW_TOKENS_PER_SECOND_AND_SENDER, 429: 50 - NEW_TOKENS_PER_SECOND_AND_SENDER}
    assert guarded.reviews.total() == NEW_TOKENS_PER_SECOND_AND_SENDER
    assert await guarded.status(token) == 200


async def test_many_senders_together_get_a_bounded_number_of_reviews(guarded):
    authenticator = Authenticator(guarded, verdicts_last=60)
    for n in range(100):
        with contextlib.suppress(TooManyTokens):
            await authenticator.user_of(f"bad-{n}", sender=f"127.0.0.{n}")
    assert guarded.reviews.total() == NEW_TOKENS_PER_SECOND


async def test_bad_tokens_push_out_only_each_other(guarded, monkeypatch):
    monkeypatch.setattr(access, "TOKENS_KEPT", 2)
    good = await guarded.token(may_read=True)
    assert [await guarded.status(token) for token in (good, "a", "b", "c")] == [200, 401, 401, 401]
    guarded.now += 1
    guarded.reviews.clear()
    assert [await guarded.status(token) for token in (good, "b", "c")] == [200, 401, 401]
    assert not guarded.reviews
    assert await guarded.status("a") == 401
    assert guarded.reviews == {"tokenreviews": 1}


async def test_nobody_new_is_let_in_while_the_api_server_is_silent(guarded):
    token = await guarded.token(may_read=True)
    guarded.is_cut_off = True
    assert await guarded.status(token) == 503
    guarded.is_cut_off = False
    assert await guarded.status(token) == 200


async def test_no_token_is_logged_even_from_a_malformed_request(guarded, caplog, capsys):
    assert await guarded.status("secret") == 401
    assert await guarded.status("secret" * 2000) == 400
    guarded.is_cut_off = True
    assert await guarded.status("secret-too") == 503
    assert "secret" not in caplog.text + "".join(capsys.readouterr())
