"""`tidegate run --install`: all that the chart sets up, for a controller on the same machine as its API server."""

import asyncio
import hashlib
import ipaddress
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import tidegate.api
from tidegate.api.configuration import Configuration
from tidegate.api.crds import custom_resource_definitions
from tidegate.api.kinds import KUEUE_KINDS, RESOURCE_FLAVOR
from tidegate.api.meta import ObjectMeta
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.kube.client import APPLY_PATCH, Client, Json
from tidegate.kube.errors import ApiError, KubeError, NotFound
from tidegate.runtime import rbac
from tidegate.webhooks import registration
from tidegate.webhooks.server import WebhookServer

NAME = "tidegate-local"
LOOPBACK = "127.0.0.1"

_METADATA = {"name": NAME, "labels": {"app.kubernetes.io/name": "tidegate"}}
_DIGEST = "tidegate.dev/digest"
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_RBAC = "rbac.authorization.k8s.io"
_PATIENCE = 15.0
_POLL = 0.02


class InstallError(KubeError):
    """This cluster is not one that `--install` can serve."""


@dataclass(frozen=True)
class Installer:
    """Every step may be repeated, since each start of the controller goes through all of them."""

    admin: Client
    configuration: Configuration

    async def prepare(self) -> Client:
        """Put the CRDs and the ServiceAccount in place, and return a client that acts as the latter."""
        if not _is_loopback(urlsplit(self.admin.server).hostname or ""):
            raise InstallError(
                f"--install needs an API server on this machine, and {self.admin.server} is not: use the Helm chart"
            )
        await asyncio.gather(self._apply_account(), self._apply_crds())
        return self.admin.with_token(self._token)

    async def register_webhooks(self, port: int, certificate: bytes) -> None:
        def reach(path: str) -> Json:
            return {"url": f"https://{LOOPBACK}:{port}{path}", "caBundle": b64encode(certificate).decode()}

        settings = self.configuration
        username = f"system:serviceaccount:{settings.namespace}:{NAME}"
        unlabelled = registration.unlabelled_operations(settings.manage_jobs_without_queue_name)
        objects = registration.webhook_configurations(
            _METADATA, reach, username, settings.namespace_selector_json, unlabelled
        )
        for collection, body in zip(registration.COLLECTIONS, objects, strict=True):
            await self.admin.apply(f"{collection}/{NAME}", body)

    async def wait_until_called(self, server: WebhookServer) -> None:
        """The API server takes a moment to act on a registration. One in a container never reaches us at all."""
        deadline = asyncio.get_running_loop().time() + _PATIENCE
        cause = "it made no call"
        while not server.answered:
            if asyncio.get_running_loop().time() > deadline:
                await asyncio.gather(*(self.admin.delete(f"{path}/{NAME}") for path in registration.COLLECTIONS))
                raise InstallError(
                    f"the API server does not reach our webhooks on {LOOPBACK}: {cause}. "
                    "If it runs in a container, as with kind or minikube, use the Helm chart"
                )
            try:
                await self._provoke_a_review()
            except ApiError as error:
                cause = str(error)
            await asyncio.sleep(_POLL)

    async def _provoke_a_review(self) -> None:
        """A dry run. It is an apply because, for a new CRD, the API server delays each create by two seconds."""
        flavor = RESOURCE_FLAVOR.manifest(ResourceFlavor(metadata=ObjectMeta(name=NAME)))
        path, params = RESOURCE_FLAVOR.path(name=NAME), {"dryRun": "All", "fieldManager": NAME}
        await self.admin.request("PATCH", path, flavor, params=params, content_type=APPLY_PATCH)

    async def _apply_account(self) -> None:
        namespace = self.configuration.namespace
        subject = {"kind": "ServiceAccount", "name": NAME, "namespace": namespace}
        binding = {"subjects": [subject], "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": NAME}}
        for path, kind, rest in (
            (f"/apis/{_RBAC}/v1/clusterroles/{NAME}", "ClusterRole", {"rules": rbac.CONTROLLER}),
            (f"/apis/{_RBAC}/v1/clusterrolebindings/{NAME}", "ClusterRoleBinding", binding),
        ):
            await self.admin.apply(path, {"apiVersion": f"{_RBAC}/v1", "kind": kind, "metadata": _METADATA, **rest})
        core = {"apiVersion": "v1"}
        await self.admin.apply(
            f"/api/v1/namespaces/{namespace}", core | {"kind": "Namespace", "metadata": {"name": namespace}}
        )
        await self.admin.apply(self._account, core | {"kind": "ServiceAccount", "metadata": _METADATA})

    async def _apply_crds(self) -> None:
        """Generating and applying the schemas would be much of a restart, so it is done only if they may differ."""
        digest = _digest_of_models()
        stored = await asyncio.gather(*(self._stored_crd(f"{kind.plural}.{kind.group}") for kind in KUEUE_KINDS))
        current = {crd["metadata"]["name"] for crd in stored if crd and _is_current(crd, digest)}
        if len(current) < len(stored):
            stale = [crd for crd in custom_resource_definitions() if crd["metadata"]["name"] not in current]
            await asyncio.gather(*(self._apply_crd(crd, digest) for crd in stale))

    async def _stored_crd(self, name: str) -> Json | None:
        try:
            return await self.admin.get(f"{_CRDS}/{name}")
        except NotFound:
            return None

    async def _apply_crd(self, crd: Json, digest: str) -> None:
        name = crd["metadata"]["name"]
        crd["metadata"].setdefault("annotations", {})[_DIGEST] = digest
        stored = await self.admin.apply(f"{_CRDS}/{name}", crd)
        deadline = asyncio.get_running_loop().time() + _PATIENCE
        while not _is_current(stored, digest):
            if asyncio.get_running_loop().time() > deadline:
                raise InstallError(f"the API server does not serve {name}: see the conditions of its CRD")
            await asyncio.sleep(_POLL)
            stored = await self.admin.get(f"{_CRDS}/{name}")

    async def _token(self) -> str:
        answer = await self.admin.create(f"{self._account}/token", {"spec": {"expirationSeconds": 3600}})
        return str(answer["status"]["token"])

    @property
    def _account(self) -> str:
        return f"/api/v1/namespaces/{self.configuration.namespace}/serviceaccounts/{NAME}"


def _digest_of_models() -> str:
    sources = sorted(Path(tidegate.api.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _is_current(crd: Json, digest: str) -> bool:
    conditions = crd.get("status", {}).get("conditions") or ()
    established = any(each["type"] == "Established" and each["status"] == "True" for each in conditions)
    return established and crd["metadata"].get("annotations", {}).get(_DIGEST) == digest


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
