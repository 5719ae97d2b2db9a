"""`tidegate run --install`: all that the chart sets up, for a controller on the same machine as its API server."""

import asyncio
import contextlib
import hashlib
import ipaddress
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import tidegate.api
from tidegate.api.configuration import Configuration
from tidegate.api.crds import CONVERSION_PATH, CONVERTED, CRDS, conversion, custom_resource_definitions
from tidegate.api.fields import Json
from tidegate.api.kinds import CUSTOM_KINDS, JOB, RESOURCE_FLAVOR
from tidegate.api.names import GROUP, INSTALLED_LABELS, INSTALLED_SELECTOR
from tidegate.integrations.frameworks import Frameworks
from tidegate.kube.client import APPLY_PATCH, Client
from tidegate.kube.errors import ApiError, KubeError, NotFound
from tidegate.runtime import rbac
from tidegate.visibility.registration import API_SERVICES, api_services
from tidegate.webhooks import registration
from tidegate.webhooks.server import WebhookServer

NAME = "tidegate-local"
LOOPBACK = "127.0.0.1"

_METADATA = {"name": NAME, "labels": INSTALLED_LABELS}
_DIGEST = "tidegate.dev/digest"
_RBAC = "rbac.authorization.k8s.io"
_PATIENCE = 15.0
_BRIEFLY = 2.0
_POLL = 0.02


class InstallError(KubeError):
    """This cluster is not one that `--install` can serve."""


@dataclass(frozen=True)
class Installer:
    """Applies the CRDs, the ServiceAccount and the webhooks. Each start does, so every step can be repeated."""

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
        objects = registration.webhook_configurations(
            _METADATA, reach, username, settings.namespace_selector_json, registration.job_rules(settings)
        )
        for collection, body in zip(registration.COLLECTIONS, objects, strict=True):
            await self.admin.apply(f"{collection}/{NAME}", body)
        await self._set_conversion_webhook(reach(CONVERSION_PATH))

    @property
    def service_host(self) -> str:
        """The name that the API server expects in the certificate behind an APIService."""
        return f"{NAME}.{self.configuration.namespace}.svc"

    async def register_api_services(self, port: int, certificate: bytes) -> None:
        """Register the visibility API. An APIService takes no URL, but its Service may be a name for this machine."""
        namespace = self.configuration.namespace
        spec = {"type": "ExternalName", "externalName": LOOPBACK}
        service = {"apiVersion": "v1", "kind": "Service", "metadata": _METADATA, "spec": spec}
        await self.admin.apply(f"/api/v1/namespaces/{namespace}/services/{NAME}", service)
        reach = {"service": {"namespace": namespace, "name": NAME, "port": port}}
        for body in api_services(_METADATA, reach | {"caBundle": b64encode(certificate).decode()}):
            await self.admin.apply(f"{API_SERVICES}/{body['metadata']['name']}", body)

    async def remove_api_services(self) -> None:
        """Delete our APIServices, since no namespace can be deleted while one of them is down."""
        with contextlib.suppress(KubeError):  # the API server may have stopped first
            await self.admin.delete(API_SERVICES, params={"labelSelector": INSTALLED_SELECTOR}, timeout=_BRIEFLY)

    async def _set_conversion_webhook(self, client_config: Json) -> None:
        """Point the CRDs at our webhook, by a patch: an apply could not remove the Service that the chart gave them."""
        patch = {"spec": {"conversion": conversion(client_config | {"service": None})}}
        for crd in CONVERTED:
            with contextlib.suppress(NotFound):
                await self.admin.patch(f"{CRDS}/{crd}", patch)

    async def wait_until_called(self, server: WebhookServer) -> None:
        """Wait until the API server calls our webhooks, which one in a container never does."""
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
        """Apply a flavor as a dry run. A create would be delayed by two seconds while its CRD is new."""
        flavor = {"apiVersion": RESOURCE_FLAVOR.api_version, "kind": RESOURCE_FLAVOR.kind, "metadata": _METADATA}
        path = RESOURCE_FLAVOR.path(name=NAME)
        params = {"dryRun": "All", "fieldManager": NAME}
        await self.admin.request("PATCH", path, flavor, params=params, content_type=APPLY_PATCH)

    async def _apply_account(self) -> None:
        namespace = self.configuration.namespace
        rules = [*rbac.CONTROLLER, *rbac.VISIBILITY_SERVER]
        for integration in Frameworks(self.configuration.integrations).enabled:
            if integration.kind is not JOB:
                rules += rbac.kind_rules(integration)["controller"]
        subject = {"kind": "ServiceAccount", "name": NAME, "namespace": namespace}
        binding = {"subjects": [subject], "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": NAME}}
        for path, kind, rest in (
            (f"/apis/{_RBAC}/v1/clusterroles/{NAME}", "ClusterRole", {"rules": rules}),
            (f"/apis/{_RBAC}/v1/clusterrolebindings/{NAME}", "ClusterRoleBinding", binding),
        ):
            await self.admin.apply(path, {"apiVersion": f"{_RBAC}/v1", "kind": kind, "metadata": _METADATA, **rest})
        core = {"apiVersion": "v1"}
        await self.admin.apply(
            f"/api/v1/namespaces/{namespace}", core | {"kind": "Namespace", "metadata": {"name": namespace}}
        )
        await self.admin.apply(self._account, core | {"kind": "ServiceAccount", "metadata": _METADATA})

    async def _apply_crds(self) -> None:
        """Apply the CRDs unless all are current: generating their schemas would be much of a restart's time."""
        digest = _digest_of_models()
        if await self._serves(digest):
            return
        nowhere = {"url": f"https://{LOOPBACK}:1"}  # until we have a port
        await self._set_conversion_webhook(nowhere)
        crds = custom_resource_definitions(nowhere)
        for crd in crds:
            crd["metadata"].setdefault("annotations", {})[_DIGEST] = digest
        await asyncio.gather(*(self.admin.apply(f"{CRDS}/{crd['metadata']['name']}", crd) for crd in crds))
        deadline = asyncio.get_running_loop().time() + _PATIENCE
        while not await self._serves(digest):
            if asyncio.get_running_loop().time() > deadline:
                raise InstallError(f"the API server does not serve the kinds of {GROUP}: see their CRDs' conditions")
            await asyncio.sleep(_POLL)

    async def _serves(self, digest: str) -> bool:
        try:
            crds = [await self.admin.get(f"{CRDS}/{kind.plural}.{GROUP}") for kind in CUSTOM_KINDS]
        except NotFound:
            return False
        return all(_is_current(crd, digest) for crd in crds)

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
