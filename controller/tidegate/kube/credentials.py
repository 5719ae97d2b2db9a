"""Where the API server is and who we are, found as kubectl finds it."""

import asyncio
import contextlib
import functools
import os
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tidegate.kube.errors import KubeError, NoCredentials
from tidegate.kube.proxies import proxy_for
from tidegate.kube.tls import present_certificate, trusting

if TYPE_CHECKING:  # it is imported late, because it loads kubernetes-asyncio
    from tidegate.kube.kubeconfig import Kubeconfig

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
REFRESH_SECONDS = 60.0
LOAD_TIMEOUT = 120.0  # an exec plugin may wait for a person to log in


class Authorization:
    """The Authorization header, fetched again every minute and after the API server has refused it."""

    def __init__(self, fetch: Callable[[], Awaitable[str]], header: str | None = None) -> None:
        self.refused = False
        self._fetch = fetch
        self._header = header
        self._fresh_until = time.monotonic() + REFRESH_SECONDS
        self._first_fetch = asyncio.Lock()

    @classmethod
    def fixed(cls, header: str) -> Self:
        """Make one that never changes. With "", no header is sent."""

        async def fetch() -> str:
            return header

        return cls(fetch, header)

    async def header(self) -> str:
        if self._header is None:
            async with self._first_fetch:
                if self._header is None:
                    self._header = await self._fetch()
        elif time.monotonic() > self._fresh_until:
            # Meanwhile, and if this fails, requests go on with the old token, which is usually still good.
            self._fresh_until = time.monotonic() + REFRESH_SECONDS
            try:
                self._header = await self._fetch()
                self.refused = False
            except KubeError:
                self._fresh_until = time.monotonic() + REFRESH_SECONDS / 10
        return self._header

    def expire(self) -> None:
        """Note that the API server has refused the header, so that the next request fetches a new one."""
        self._fresh_until = 0.0
        self.refused = True


@dataclass(frozen=True, slots=True)
class Credentials:
    server: str
    tls: ssl.SSLContext
    authorization: Authorization
    anonymous_tls: Callable[[], ssl.SSLContext]  # without our client certificate, which would outrank a token
    namespace: str = "default"
    tls_server_name: str | None = None
    proxy: str | None = None
    impersonation: tuple[tuple[str, str], ...] = ()  # headers


async def find_credentials(kubeconfig: Path | None = None, context: str | None = None) -> Credentials:
    """Credentials from the given file, else $KUBECONFIG, else ~/.kube/config, else the pod's ServiceAccount."""
    files = _kubeconfig_files(kubeconfig, context)
    if files:
        return await _from_kubeconfig(files, context)
    return await _from_service_account()


async def find_cluster(kubeconfig: Path | None = None, context: str | None = None) -> Credentials:
    """Find the API server as `find_credentials` does, but take no token, certificate or impersonation with it."""
    files = _kubeconfig_files(kubeconfig, context)
    if files:
        async with _loading(_named(files)):
            found = _cluster_in(_read_kubeconfig(files, context))
    else:
        async with _loading("the cluster's CA"):
            found = _cluster_around_us()
    if not found.server.startswith("https://"):  # it may be `kubectl proxy`, which adds credentials of its own
        raise NoCredentials(f"will not send others' tokens to {found.server}, which has no TLS")
    return found


def _kubeconfig_files(kubeconfig: Path | None, context: str | None) -> list[Path]:
    """List the files to read. There are none if the cluster around this pod is meant."""
    candidates = [kubeconfig] if kubeconfig else _default_kubeconfigs()
    files = [file for file in candidates if os.access(file, os.F_OK)]
    if files:
        return files
    if kubeconfig:
        raise NoCredentials(f"kubeconfig {kubeconfig} does not exist")
    if os.environ.get("KUBERNETES_SERVICE_HOST") and not context:
        return []
    looked_at = ", ".join(map(str, candidates))
    raise NoCredentials(f"found no kubeconfig at {looked_at} and no cluster around us; pass --kubeconfig")


def _default_kubeconfigs() -> list[Path]:
    listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
    return [Path(name).expanduser() for name in listed.split(os.pathsep) if name]


async def _from_service_account() -> Credentials:
    """Read the pod's three files. The library is not loaded for that: it would stay in the controller's memory."""
    source = "the pod's ServiceAccount"

    async def token() -> str:
        async with _loading(source):
            return f"Bearer {(SERVICE_ACCOUNT / 'token').read_text().strip()}"

    async with _loading(source):
        cluster = _cluster_around_us()
        namespace = (SERVICE_ACCOUNT / "namespace").read_text().strip()
    return replace(cluster, authorization=Authorization(token, await token()), namespace=namespace)


def _cluster_around_us() -> Credentials:
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    port = os.environ.get("KUBERNETES_SERVICE_PORT") or "443"
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    tls = trusting((SERVICE_ACCOUNT / "ca.crt").read_bytes())
    return Credentials(server, tls, Authorization.fixed(""), lambda: tls)


def _named(files: list[Path]) -> str:
    return f"kubeconfig {', '.join(map(str, files))}"


def _read_kubeconfig(files: list[Path], context: str | None) -> "Kubeconfig":
    from tidegate.kube.kubeconfig import Kubeconfig

    return Kubeconfig(files, context)


def _cluster_in(config: "Kubeconfig") -> Credentials:
    """Return the way to the kubeconfig's cluster, without its user."""
    cluster = config.cluster
    proxy = proxy_for(cluster.server, cluster.proxy_url)
    anonymous_tls = functools.partial(trusting, config.authority, verify=not cluster.insecure_skip_tls_verify)
    return Credentials(
        server=cluster.server.rstrip("/"),
        tls=anonymous_tls(),
        authorization=Authorization.fixed(""),
        anonymous_tls=anonymous_tls,
        namespace=config.namespace,
        tls_server_name=cluster.tls_server_name or None,
        proxy=proxy,
    )


async def _from_kubeconfig(files: list[Path], context: str | None) -> Credentials:
    source = _named(files)
    async with _loading(source):
        config = _read_kubeconfig(files, context)
        cluster = _cluster_in(config)
        impersonation = config.impersonation()
        secrets = await config.secrets()
        present_certificate(cluster.tls, secrets.key_pair)

    async def refresh() -> str:
        nonlocal secrets
        if authorization.refused or secrets.expires < time.time() + REFRESH_SECONDS:
            async with _loading(source):
                secrets = await config.secrets()
                present_certificate(cluster.tls, secrets.key_pair)
        return secrets.header

    authorization = Authorization(refresh, secrets.header)
    return replace(cluster, authorization=authorization, impersonation=impersonation)


@contextlib.asynccontextmanager
async def _loading(source: str) -> AsyncIterator[None]:
    """Limit the time that loading takes, and turn any failure into `NoCredentials`."""
    try:
        async with asyncio.timeout(LOAD_TIMEOUT):
            yield
    except Exception as error:  # a bad file can raise anything from YAMLError to SSLError
        cause = " ".join(str(error).split()) or type(error).__name__
        raise NoCredentials(f"cannot use {source}: {cause}") from error
