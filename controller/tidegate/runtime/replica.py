"""One replica, from start to stop. What is started last is stopped first."""

import asyncio
import gc
import socket
import time
import uuid
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import structlog

from tidegate.api.configuration import Configuration
from tidegate.api.settings import Address, parse_address
from tidegate.kube.client import Client
from tidegate.kube.lease import Lease
from tidegate.runtime.cert_rotation import MountedCertificate, SharedCertificate, keep_current
from tidegate.runtime.controller import Controller
from tidegate.runtime.install import LOOPBACK, Installer
from tidegate.runtime.leftovers import release_leftovers
from tidegate.runtime.metrics import Metrics
from tidegate.runtime.metrics_endpoint import MetricsEndpoint, Readers
from tidegate.runtime.process import supervised
from tidegate.runtime.serving import Probes, listening
from tidegate.runtime.serving_certificate import ServingCertificate
from tidegate.runtime.visibility_listener import VisibilityListener
from tidegate.visibility.registration import API_SERVICE_NAMES
from tidegate.visibility.server import VisibilityServer
from tidegate.webhooks.certificates import issue
from tidegate.webhooks.reviews import Reviewer
from tidegate.webhooks.server import WebhookServer

log = structlog.get_logger()

_FREE_LOOPBACK_PORT = Address(LOOPBACK, 0)


async def run_in_cluster(client: Client, configuration: Configuration) -> None:
    """Run as the chart does: as one of several replicas, of which all serve webhooks and one leads."""
    async with AsyncExitStack() as stack:
        replica = Replica(stack, client, configuration, await _username(client))
        await replica.start(
            probes=parse_address(configuration.health.health_probe_bind_address),
            metrics=parse_address(configuration.metrics.bind_address),
            secure_metrics=configuration.metrics.secure,
        )
        await replica.keep_certificate()
        if configuration.serves_visibility:
            settings = configuration.visibility_server
            await replica.serve_visibility(Address(settings.bind_address or None, settings.bind_port))
        await replica.serve_webhooks(Address(configuration.webhook.host or None, configuration.webhook.port))
        if configuration.leader_election.leader_elect:
            await replica.win_election()
        await replica.lead()
        await _ready()


async def run_installed(admin: Client, configuration: Configuration) -> None:
    """Set everything up on a local API server, and run there alone."""
    installer = Installer(admin, configuration)
    client = await installer.prepare()
    async with AsyncExitStack() as stack:
        replica = Replica(stack, client, configuration, await _username(client))
        pair = issue(LOOPBACK, datetime.now(UTC), also=installer.service_host)
        replica.certificate.present(pair)
        port = await replica.serve_webhooks(_FREE_LOOPBACK_PORT)
        await installer.register_webhooks(port, pair.certificate)
        # The watches start after that, since it changes the CRDs, and a change to a CRD ends the watches of its kind.
        await replica.start(probes=_FREE_LOOPBACK_PORT, metrics=_FREE_LOOPBACK_PORT, secure_metrics=False)
        if configuration.serves_visibility:
            port = await replica.serve_visibility(_FREE_LOOPBACK_PORT)
            stack.push_async_callback(installer.remove_api_services)
            await installer.register_api_services(port, pair.certificate)
        else:
            await installer.remove_api_services()
        await replica.lead()
        await installer.wait_until_called(replica.webhooks)
        await _ready()


class Replica:
    """The steps of a start. Each leaves what it started on the stack, which stops it."""

    def __init__(self, stack: AsyncExitStack, client: Client, configuration: Configuration, username: str) -> None:
        self._keep = stack.enter_async_context
        self._at_exit = stack.push_async_callback
        self._client = client
        self._configuration = configuration
        self._metrics = Metrics()
        self._controller = Controller(client, configuration, self._metrics)
        self._reviewer = Reviewer(self._controller.state, username)
        self._serving = False
        self.certificate = ServingCertificate(configuration.tls)
        self.webhooks = WebhookServer(
            self._review,
            self._controller.synced,
            partial(self._review, final=True),
            self._reviewer.warn,
        )

    async def start(self, probes: Address | None, metrics: Address | None, *, secure_metrics: bool) -> None:
        system = self._configuration.selected_system_namespaces
        if system:
            log.warning("system namespaces are left alone, although managedJobsNamespaceSelector matches", names=system)
        if probes:
            answers = Probes(self._configuration.health, self._waiting_for, self._controller.stalled_for)
            await self._keep(listening("probes", answers.handle, probes))
        if metrics:
            await self._serve_metrics(metrics, secure=secure_metrics)
        await self._keep(supervised("watch", self._controller.watch))

    async def _serve_metrics(self, at: Address, *, secure: bool) -> None:
        readers = None
        tls = None
        if secure:
            readers = Readers(self._client.separate())
            tls = self.certificate.new_context()
        await self._keep(listening("metrics", MetricsEndpoint(self._metrics, readers).handle, at, tls))
        await self._keep(supervised("lag", self._metrics.time_the_loop))

    async def keep_certificate(self) -> None:
        settings = self._configuration.internal_cert_management
        source: SharedCertificate | MountedCertificate
        if settings.enable:
            source = SharedCertificate(
                self._client.separate(),
                self._configuration.namespace,
                settings.webhook_secret_name,
                settings.webhook_service_name,
                API_SERVICE_NAMES if self._configuration.serves_visibility else (),
            )
        else:
            source = MountedCertificate(Path(self._configuration.webhook.cert_dir))
        await self._keep(supervised("certificate", lambda: keep_current(self.certificate, source.fetch)))

    async def serve_webhooks(self, at: Address) -> int:
        port = await self._keep(listening("webhooks", self.webhooks.handle, at, self.certificate.new_context()))
        self._serving = True
        return port

    async def serve_visibility(self, at: Address) -> int:
        client = self._client.separate()
        server = VisibilityServer(self._controller, self._controller.synced, client)
        return await self._keep(VisibilityListener(server, self.certificate, client, at).serving())

    async def win_election(self) -> None:
        settings = self._configuration.leader_election
        lease = Lease(
            self._client.separate(),
            settings.resource_namespace or self._configuration.namespace,
            settings.resource_name,
            f"{socket.gethostname()}_{uuid.uuid4().hex[:8]}",
            settings.lease_duration,
            settings.renew_deadline,
            settings.retry_period,
        )
        self._client.before_write = lease.check
        self._metrics.role = "follower"
        await self._fill_cache()
        log.info("standing by", identity=lease.identity)
        await lease.acquire()
        self._at_exit(lease.release)
        await self._keep(supervised("lease", lease.keep))
        self._metrics.role = "leader"

    async def lead(self) -> None:
        await self._fill_cache()
        await self._keep(supervised("lead", self._controller.lead))
        await self._controller.leading.wait()
        frameworks = self._controller.state.catalog.frameworks
        await self._keep(supervised("leftovers", partial(release_leftovers, self._client, frameworks)))

    async def _fill_cache(self) -> None:
        await self._controller.synced.wait()
        gc.freeze()  # most of what exists now will stay, so no collection need look at it again

    def _review(self, body: bytes, final: bool = False) -> bytes:
        started = time.perf_counter()
        answer = self._reviewer.review(body, final)
        self._metrics.reviewed(time.perf_counter() - started)
        return answer

    def _waiting_for(self) -> str | None:
        if not (self._serving and self.certificate.presenting):
            return "the webhook certificate"
        if not self._controller.synced.is_set():
            return "the first list of the cluster's objects"
        return None


async def _username(client: Client) -> str:
    answer = await client.create("/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return str(answer["status"]["userInfo"]["username"])


async def _ready() -> None:
    """Log "ready", and wait until cancelled."""
    log.info("ready")
    await asyncio.Event().wait()
