"""Where the API server is and who we are, found as kubectl finds it."""

import asyncio
import contextlib
import functools
import importlib
import importlib.util
import os
import ssl
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from tidegate.kube.errors import KubeError, NoCredentials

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


@dataclass
class _Settings:
    """The fields of kubernetes-asyncio's Configuration that its loaders fill in."""

    host: str = ""
    api_key: dict[str, str] = field(default_factory=dict)
    ssl_ca_cert: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    verify_ssl: bool = True
    tls_server_name: str | None = None
    proxy: str | None = None
    refused: bool = False  # ours: the API server has turned these secrets down

    def anonymous_tls(self) -> ssl.SSLContext:
        tls = ssl.create_default_context(cafile=self.ssl_ca_cert)
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many cluster CAs lack key identifiers; kubectl accepts them
        if not self.verify_ssl:
            tls.check_hostname = False
            tls.verify_mode = ssl.CERT_NONE
        return tls

    def identify(self, tls: ssl.SSLContext) -> str:
        """Put the client certificate, if any, into `tls`, and return the Authorization header, if any."""
        if self.cert_file:
            tls.load_cert_chain(self.cert_file, self.key_file)
        return self.api_key.get("BearerToken", "").strip()


async def find_credentials(kubeconfig: Path | None = None, context: str | None = None) -> Credentials:
    """From the given file, else $KUBECONFIG, else ~/.kube/config, else the pod's ServiceAccount."""
    candidates = [kubeconfig] if kubeconfig else _default_kubeconfigs()
    if files := [os.fspath(file) for file in candidates if os.access(file, os.F_OK)]:
        return await _load(f"kubeconfig {', '.join(files)}", _Kubeconfig(files, context).load)
    if kubeconfig:
        raise NoCredentials(f"kubeconfig {kubeconfig} does not exist")
    if os.environ.get("KUBERNETES_SERVICE_HOST") and not context:
        return await _load("the pod's ServiceAccount", _load_in_cluster)
    looked_at = ", ".join(map(str, candidates))
    raise NoCredentials(f"found no kubeconfig at {looked_at} and no cluster around us; pass --kubeconfig")


def _default_kubeconfigs() -> list[Path]:
    listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
    return [Path(name).expanduser() for name in listed.split(os.pathsep) if name]


async def _load(source: str, load: Callable[[_Settings], Awaitable[str]]) -> Credentials:
    """`load` fills in the settings, each time with current secrets, and returns the default namespace."""
    settings = _Settings()

    async def refresh() -> str:
        async with _blaming(source):
            settings.refused = authorization.refused
            await load(settings)
            return settings.identify(tls)

    async with _blaming(source):
        namespace = await load(settings)
        if not settings.host.startswith(("https://", "http://")):
            raise ValueError(f"the server must be an https:// address, not {settings.host!r}")
        tls = settings.anonymous_tls()
        authorization = Authorization(refresh, settings.identify(tls))
    return Credentials(
        settings.host, tls, authorization, settings.anonymous_tls, namespace, settings.tls_server_name, settings.proxy
    )


@contextlib.asynccontextmanager
async def _blaming(source: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(LOAD_TIMEOUT):
            yield
    except Exception as error:  # the loaders raise anything from AssertionError to YAMLError at a bad file
        cause = " ".join(str(error).split()) or type(error).__name__
        raise NoCredentials(f"cannot use {source}: {cause}") from error


@dataclass
class _Kubeconfig:
    files: list[str]
    context: str | None

    @functools.cached_property
    def _loader(self) -> Any:
        library = _loaders().kube_config
        try:
            merged = library.KubeConfigMerger(os.pathsep.join(self.files))
        except TypeError:
            raise ValueError("it is empty, or not a kubeconfig") from None
        # For kubectl the first file that names a context wins; the library would take the last.
        named = (file.get("current-context") for file in merged.config_files.values())
        context = self.context or next(filter(None, named), None)
        if context is None:
            raise ValueError("it has no current-context")
        return library.KubeConfigLoader(
            merged.config, context, config_base_path=None, config_persister=lambda _: merged.save_changes()
        )

    async def load(self, settings: _Settings) -> str:
        if settings.refused:  # the loader would keep an exec plugin's token until it expires
            vars(self._loader).pop("exec_plugin_expiry", None)
        await self._loader.load_and_set(settings)
        return str(self._loader.current_context["context"].get("namespace") or "default")


async def _load_in_cluster(settings: _Settings) -> str:
    _loaders().load_incluster_config(
        settings,
        try_refresh_token=False,
        token_filename=SERVICE_ACCOUNT / "token",
        cert_filename=SERVICE_ACCOUNT / "ca.crt",
    )
    return (SERVICE_ACCOUNT / "namespace").read_text().strip()


@functools.cache
def _loaders() -> Any:
    """`kubernetes_asyncio.config` alone.

    A plain import also loads every generated model of the Kubernetes API, which would double the controller's memory
    at rest. The loaders need none of them, so they are imported against an empty client package.
    """
    package = "kubernetes_asyncio"
    if package in sys.modules or (spec := importlib.util.find_spec(package)) is None:
        return importlib.import_module(f"{package}.config")
    client = ModuleType(f"{package}.client")
    vars(client).update(ApiClient=object, Configuration=_Settings)
    sys.modules.update({package: importlib.util.module_from_spec(spec), client.__name__: client})
    try:
        return importlib.import_module(f"{package}.config")
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]
