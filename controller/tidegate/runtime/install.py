"""`tidegate run --install`: all that the chart sets up, for a controller on the same machine as its API server."""

import asyncio
import hashlib
import ipaddress
from base64 import b64encode
from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic_core import to_json

from tidegate.api.configuration import Configuration
from tidegate.api.crds import custom_resource_definitions
from tidegate.api.kinds import RESOURCE_FLAVOR
from tidegate.api.meta import ObjectMeta
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.kube.client import Client, Json
from tidegate.kube.errors import ApiError, KubeError, NotFound
from tidegate.runtime import rbac
from tidegate.webhooks import registration
from tidegate.webhooks.server import WebhookServer

NAME = "tidegate-local"
LOOPBACK = "127.0.0.1"

_METADATA = {"name": NAME, "labels": {"app.kubernetes.io/name": "tidegate"}}
_DIGEST = "tidegate.dev/digest"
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
        await asyncio.gather(self._apply_account(), *map(self._apply_crd, custom_resource_definitions()))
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
        flavor = RESOURCE_FLAVOR.manifest(ResourceFlavor(metadata=ObjectMeta(generate_name="probe-")))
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
                await self.admin.create(RESOURCE_FLAVOR.path(), flavor, params={"dryRun": "All"})
            except ApiError as error:
                cause = str(error)
            await asyncio.sleep(_POLL)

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

    async def _apply_crd(self, crd: Json) -> None:
        """Applying a large schema keeps the API server busy, so one that is already there is left alone."""
        path = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{crd['metadata']['name']}"
        digest = hashlib.sha256(to_json(crd)).hexdigest()
        try:
            stored = await self.admin.get(path)
        except NotFound:
            stored = {"metadata": {}}
        if stored["metadata"].get("annotations", {}).get(_DIGEST) != digest:
            annotations = crd["metadata"].get("annotations", {}) | {_DIGEST: digest}
            stored = await self.admin.apply(path, crd | {"metadata": crd["metadata"] | {"annotations": annotations}})
        deadline = asyncio.get_running_loop().time() + _PATIENCE
        while not _is_established(stored):
            if asyncio.get_running_loop().time() > deadline:
                raise InstallError(f"the API server does not serve {crd['metadata']['name']}: see its CRD's conditions")
            await asyncio.sleep(_POLL)
            stored = await self.admin.get(path)

    async def _token(self) -> str:
        answer = await self.admin.create(f"{self._account}/token", {"spec": {"expirationSeconds": 3600}})
        return str(answer["status"]["token"])

    @property
    def _account(self) -> str:
        return f"/api/v1/namespaces/{self.configuration.namespace}/serviceaccounts/{NAME}"


def _is_established(crd: Json) -> bool:
    conditions = crd.get("status", {}).get("conditions") or ()
    return any(c["type"] == "Established" and c["status"] == "True" for c in conditions)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
