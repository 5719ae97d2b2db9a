"""Leader election on a Lease.

A Lease does not fence, so its holder stops trusting it `renew_deadline` after it sent the last renewal, while the
others wait `duration` from when they saw that renewal. Both count on their own monotonic clock.
"""

import asyncio
import contextlib
import math
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NoReturn

import structlog

from tidegate.api.fields import Json
from tidegate.kube.client import JSON_PATCH, Client
from tidegate.kube.errors import Conflict, KubeError, NotFound

log = structlog.get_logger()


class LeaseLost(KubeError):
    """Someone else may be leading by now, so nothing more may be written."""


@dataclass
class Lease:
    client: Client
    namespace: str
    name: str
    identity: str
    duration: float
    renew_deadline: float
    retry_period: float

    _valid_until: float = field(default=-math.inf, init=False)
    _seen: Json | None = field(default=None, init=False)
    _seen_at: float = field(default=0.0, init=False)

    def check(self) -> None:
        """Raise unless it is safe to write."""
        if time.monotonic() >= self._valid_until:
            raise self._lost(f"it was not renewed within {self.renew_deadline:g} s")

    async def acquire(self) -> None:
        """Wait until it is ours."""
        while True:
            try:
                lease = await self._read()
                if self._is_free(lease["spec"]):
                    return await self._claim(lease)
            except Conflict:
                pass  # another standby was quicker
            except KubeError as error:
                log.warning("cannot reach the Lease", error=str(error))
            await asyncio.sleep(self.retry_period / 2)  # this pause is most of a handover's time

    async def keep(self) -> NoReturn:
        """Renew it until it is lost."""
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._valid_until - time.monotonic()):
                    await asyncio.sleep(self.retry_period)
                    await self._renew()
            self.check()

    async def release(self) -> None:
        """Give it up, so that a standby leads at once. Call it only when no write is in flight."""
        if time.monotonic() >= self._valid_until:
            return
        self._valid_until = -math.inf
        # It tests the holder, not the version: a renewal that was cancelled may still land first.
        holder = {"path": "/spec/holderIdentity"}
        steps = [holder | {"op": "test", "value": self.identity}, holder | {"op": "remove"}]
        try:
            await self.client.request("PATCH", self._path, steps, content_type=JSON_PATCH, timeout=self._timeout)
        except KubeError as error:
            log.warning("cannot release the Lease, so the next leader waits for it to run out", error=str(error))

    async def _renew(self) -> None:
        try:
            lease = await self._read()
            self.check()
            holder = lease["spec"].get("holderIdentity")
            if holder != self.identity:
                self._valid_until = -math.inf
                raise self._lost(f"it is held by {holder or 'nobody'}")
            await self._claim(lease)
        except LeaseLost:
            raise
        except KubeError as error:
            log.warning("cannot renew the Lease", error=str(error))

    def _is_free(self, spec: Json) -> bool:
        holder = spec.get("holderIdentity")
        now = time.monotonic()
        if holder == self.identity or (not holder and self._was_released(spec)):
            return True
        if spec != self._seen:
            self._seen = spec
            self._seen_at = now
        return bool(now - self._seen_at >= spec.get("leaseDurationSeconds", self.duration))

    def _was_released(self, spec: Json) -> bool:
        """Whether a Lease without a holder is free.

        If we saw it held and it is now blank, it was deleted and made again, and its holder may still be writing.
        """
        return bool(spec) or self._seen is None

    async def _claim(self, lease: Json) -> None:
        spec = {"holderIdentity": self.identity, "leaseDurationSeconds": math.ceil(self.duration), "renewTime": _now()}
        if lease["spec"].get("holderIdentity") != self.identity:
            spec |= {"acquireTime": _now(), "leaseTransitions": lease["spec"].get("leaseTransitions", -1) + 1}
        body = {"metadata": {"resourceVersion": lease["metadata"]["resourceVersion"]}, "spec": spec}
        sent = time.monotonic()
        await self.client.patch(self._path, body, timeout=self._timeout)
        self._valid_until = sent + self.renew_deadline

    async def _read(self) -> Json:
        try:
            return await self.client.get(self._path, timeout=self._timeout)
        except NotFound:
            # Unlike a create, an apply can be allowed for one name alone.
            blank = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": self.name}}
            return await self.client.apply(self._path, blank, timeout=self._timeout)

    def _lost(self, why: str) -> LeaseLost:
        return LeaseLost(f"lost the Lease {self.namespace}/{self.name}: {why}")

    @property
    def _timeout(self) -> float:
        """A request's timeout: short enough that one that hangs leaves time for another."""
        return self.renew_deadline / 3

    @property
    def _path(self) -> str:
        return f"/apis/coordination.k8s.io/v1/namespaces/{self.namespace}/leases/{self.name}"


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
