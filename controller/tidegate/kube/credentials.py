"""Where the API server is and who we are, found as kubectl finds it."""

import asyncio
import contextlib
import functools
import os
import ssl
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from tidegate.kube.errors import KubeError, NoCredentials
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

    async def header(self) -> str:
        if self._header is None:
            async with self._first_fetch:
                if self._header is None:
                    self._header = await self._fetch()
        elif time.monotonic() > self._fresh_until:
            # Meanwhile, and if this fails, requests go on with the old token, which is usually still good.
            self._fresh_until = time.monotonic() + REFRESH_SECONDS
            try:
                self._header, self.refused = await self._fetch(), False
            except KubeError:
                self._fresh_until = time.monotonic() + REFRESH_SECONDS / 10
        return self._header

    def expire(self) -> None:
        self._fresh_until, self.refused = 0.0, True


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
    candidates = [kubeconfig] if kubeconfig else _default_kubeconfigs()
    if files := [file for file in candidates if os.access(file, os.F_OK)]:
        return await _from_kubeconfig(files, context)
    if kubeconfig:
        raise NoCredentials(f"kubeconfig {kubeconfig} does not exist")
    if os.environ.get("KUBERNETES_SERVICE_HOST") and not context:
        return await _from_service_account()
    looked_at = ", ".join(map(str, candidates))
    raise NoCredentials(f"found no kubeconfig at {looked_at} and no cluster around us; pass --kubeconfig")


def _default_kubeconfigs() -> list[Path]:
    listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
    return [Path(name).expanduser() for name in listed.split(os.pathsep) if name]


async def _from_service_account() -> Credentials:
    source = "the pod's ServiceAccount"

    async def token() -> str:
        async with _loading(source):
            return f"Bearer {(SERVICE_ACCOUNT / 'token').read_text().strip()}"

    async with _loading(source):
        host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT") or "443"
        server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
        tls = _tls((SERVICE_ACCOUNT / "ca.crt").read_bytes())
        namespace = (SERVICE_ACCOUNT / "namespace").read_text().strip()
    return Credentials(server, tls, Authorization(token, await token()), lambda: tls, namespace)


async def _from_kubeconfig(files: list[Path], context: str | None) -> Credentials:
    source = f"kubeconfig {', '.join(map(str, files))}"

    async with _loading(source):
        config = Kubeconfig(files, context)
        cluster, proxy, impersonation = config.cluster, config.proxy(), config.impersonation()
        anonymous = functools.partial(_tls, config.authority, verify=not cluster.insecure_skip_tls_verify)
        tls, secrets = anonymous(), await config.secrets()
        _present(tls, secrets.key_pair)

    async def refresh() -> str:
        nonlocal secrets
        if authorization.refused or secrets.expires < time.time() + REFRESH_SECONDS:
            async with _loading(source):
                secrets = await config.secrets()
                _present(tls, secrets.key_pair)
        return secrets.header

    authorization = Authorization(refresh, secrets.header)
    server, server_name = cluster.server.rstrip("/"), cluster.tls_server_name or None
    return Credentials(server, tls, authorization, anonymous, config.namespace, server_name, proxy, impersonation)


def _tls(authority: bytes, *, verify: bool = True) -> ssl.SSLContext:
    """A context that trusts these PEM certificates or, if there are none, the system's."""
    tls = ssl.create_default_context(cadata=authority.decode("ascii", "ignore") or None)
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many cluster CAs lack key identifiers; kubectl accepts them
    if not verify:
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
    return tls


def _present(tls: ssl.SSLContext, key_pair: bytes) -> None:
    """Use a client certificate, if there is one, for new connections."""
    if key_pair:
        with tempfile.TemporaryDirectory() as folder:  # `ssl` loads keys only from files
            (file := Path(folder, "client.pem")).write_bytes(key_pair)
            tls.load_cert_chain(file)


@contextlib.asynccontextmanager
async def _loading(source: str) -> AsyncIterator[None]:
    """Limit the time that loading takes, and turn any failure into `NoCredentials`."""
    try:
        async with asyncio.timeout(LOAD_TIMEOUT):
            yield
    except Exception as error:  # a bad file can raise anything from YAMLError to SSLError
        cause = " ".join(str(error).split()) or type(error).__name__
        raise NoCredentials(f"cannot use {source}: {cause}") from error
