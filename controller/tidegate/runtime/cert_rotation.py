"""Where the listeners' certificate comes from in a cluster, and how it stays current with no restart."""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn

import structlog

from tidegate.api.crds import CONVERSION_PATH, CONVERTED, CRDS, conversion
from tidegate.api.fields import Json
from tidegate.kube.client import Client
from tidegate.kube.errors import ApiError, Conflict, KubeError, NotFound
from tidegate.runtime.serving_certificate import ServingCertificate, UnusableTls
from tidegate.visibility.registration import API_SERVICES
from tidegate.webhooks import registration
from tidegate.webhooks.certificates import KeyPair, Keyring

log = structlog.get_logger()

CHECK_SECONDS = 10.0
TRUSTED_FILE = "ca.crt"  # what Prometheus verifies us by, under the name that cert-manager gives it too
_RETRY_SECONDS = 1.0
_STRATEGIC_MERGE = "application/strategic-merge-patch+json"


@dataclass(frozen=True)
class SharedCertificate:
    """A keyring in a Secret. Any replica makes or rotates it; the Secret's version settles a race."""

    client: Client
    namespace: str
    secret: str
    service: str  # the webhook configurations have this name too
    api_services: Sequence[str] = ()
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)

    async def fetch(self) -> KeyPair:
        """The pair to serve, once the API server has been told to trust it."""
        keyring = await self._keyring()
        bundle = b64encode(keyring.trusted).decode()
        hooks = []
        for collection in registration.COLLECTIONS:
            hooks += await self._set_ca_bundle(f"{collection}/{self.service}", bundle)
        for name in self.api_services:
            await self._set_api_service_bundle(f"{API_SERVICES}/{name}", bundle)
        if not hooks:
            return keyring.current
        service = hooks[0]["clientConfig"].get("service")
        try:
            for crd in CONVERTED:
                await self._set_conversion_webhook(f"{CRDS}/{crd}", service, bundle)
        except Conflict:
            pass  # another replica did the same work, or the next check will
        except ApiError as error:  # everything but v1beta1 works without it
            log.warning("cannot register the conversion webhook", error=str(error))
        return keyring.current

    async def _keyring(self) -> Keyring:
        path = f"/api/v1/namespaces/{self.namespace}/secrets/{self.secret}"
        try:
            secret = await self.client.get(path)
        except NotFound:
            blank = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": self.secret}}
            secret = await self.client.apply(path, blank)
        stored_files = {name: b64decode(data) for name, data in secret.get("data", {}).items()}
        stored = Keyring.from_files(stored_files)
        keyring = stored.renewed(f"{self.service}.{self.namespace}.svc", self.clock())
        if keyring != stored or stored_files.get(TRUSTED_FILE) != keyring.trusted:
            files = keyring.to_files() | {TRUSTED_FILE: keyring.trusted}
            data = {name: b64encode(content).decode() for name, content in files.items()}
            await self.client.patch(path, _unless_changed(secret) | {"data": data})
        if keyring != stored:
            log.info("issued a webhook certificate", secret=self.secret)
        return keyring

    async def _set_ca_bundle(self, path: str, bundle: str) -> list[Json]:
        """Make a configuration's webhooks trust the bundle, and return them."""
        stored = await self.client.get(path)
        stale = [hook["name"] for hook in stored.get("webhooks", ()) if hook["clientConfig"].get("caBundle") != bundle]
        if stale:
            changes = {"webhooks": [{"name": name, "clientConfig": {"caBundle": bundle}} for name in stale]}
            await self.client.request("PATCH", path, _unless_changed(stored) | changes, content_type=_STRATEGIC_MERGE)
        return list(stored.get("webhooks", ()))

    async def _set_api_service_bundle(self, path: str, bundle: str) -> None:
        """Make an APIService trust the bundle, if it leads to our Service. The webhooks do not wait for that."""
        try:
            stored = await self.client.get(path)
            service = stored["spec"].get("service") or {}
            is_ours = (service.get("namespace"), service.get("name")) == (self.namespace, self.service)
            if is_ours and stored["spec"].get("caBundle") != bundle:
                await self.client.patch(path, {"spec": {"caBundle": bundle}})
        except ApiError as error:
            log.warning("cannot have the visibility API trusted", error=str(error))

    async def _set_conversion_webhook(self, path: str, service: Json | None, bundle: str) -> None:
        """Point a CRD at the Service of the other webhooks, which `tidegate crds` may not have known."""
        stored = await self.client.get(path)
        current = stored["spec"]["conversion"].get("webhook", {}).get("clientConfig")
        wanted = {"service": (service or {}) | {"path": CONVERSION_PATH}, "caBundle": bundle}
        if service and current and current != wanted:
            spec = {"conversion": conversion(wanted | {"url": None})}
            await self.client.patch(path, _unless_changed(stored) | {"spec": spec})


@dataclass(frozen=True)
class MountedCertificate:
    """Files that something else, such as cert-manager, keeps current and trusted."""

    folder: Path

    async def fetch(self) -> KeyPair:
        return KeyPair((self.folder / "tls.crt").read_bytes(), (self.folder / "tls.key").read_bytes())


async def keep_current(certificate: ServingCertificate, fetch: Callable[[], Awaitable[KeyPair]]) -> NoReturn:
    """Keep presenting the latest certificate. After a failure the one before it stays."""
    while True:
        pause = CHECK_SECONDS if certificate.presenting else _RETRY_SECONDS
        try:
            certificate.present(await fetch())
            pause = CHECK_SECONDS
        except Conflict:
            pause = 0.1  # another replica did the same work
        except (KubeError, OSError, UnusableTls) as error:
            if isinstance(error, UnusableTls) and not certificate.presenting:
                raise  # the settings are at fault, and waiting will not mend them
            log.warning("cannot refresh the certificate", error=str(error))
        await asyncio.sleep(pause)


def _unless_changed(stored: Json) -> Json:
    return {"metadata": {"resourceVersion": stored["metadata"]["resourceVersion"]}}
