"""Reads kubeconfig files as kubectl does, and gets a user's current token or certificate.

Importing kubernetes-asyncio loads every model of the Kubernetes API, which takes longer than most commands do. So it
is imported only for an `auth-provider`, whose protocols it implements.
"""

import asyncio
import base64
import ipaddress
import json
import math
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple, TypeVar
from urllib.parse import quote, urlsplit

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from tidegate.api.codec import describe_error
from tidegate.api.fields import Json
from tidegate.api.timestamps import to_seconds

T = TypeVar("T", bound=BaseModel)

_AUTH_PROVIDERS = ("oidc", "gcp")
_EXEC_EXTENSION = "client.authentication.k8s.io/exec"


class _Section(BaseModel):
    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"), coerce_numbers_to_str=True, defer_build=True
    )


class _Context(_Section):
    cluster: str
    user: str = ""
    namespace: str = ""


class _Cluster(_Section):
    server: str
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    extensions: list[Json] = []


class _Variable(_Section):
    name: str
    value: str


class _Plugin(_Section):
    model_config = ConfigDict(alias_generator=to_camel)

    api_version: str
    command: str
    args: list[str] = []
    env: list[_Variable] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = "IfAvailable"


class _User(_Section):
    token: str = ""
    token_file: str = Field(default="", alias="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    exec: _Plugin | None = None
    auth_provider: Json = {}
    as_user: str = Field(default="", alias="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class Secrets(NamedTuple):
    """What proves who we are."""

    header: str = ""  # for Authorization
    key_pair: bytes = b""  # a client certificate and its key, in PEM
    expires: float = 0.0  # until then there is no need to get them again


@dataclass(frozen=True)
class _File:
    path: Path
    data: Json

    def content(self, name: str, encoded: str = "") -> bytes:
        """The value of a pair of fields: in base64, or else in a file whose name is relative to this one."""
        return base64.b64decode(encoded) if encoded or not name else (self.path.parent / name).read_bytes()


def _read(path: Path) -> _File:
    with path.open("rb") as stream:  # given bytes, PyYAML's errors would quote the line, which may hold a token
        return _File(path.absolute(), yaml.safe_load(stream) or {})


class Kubeconfig:
    """One context of some files. The first file that sets a value, or defines a name, wins."""

    def __init__(self, paths: list[Path], context: str | None) -> None:
        self._files = list(map(_read, paths))
        if not all(isinstance(file.data, dict) for file in self._files) or not any(f.data for f in self._files):
            raise ValueError("it is empty, or not a kubeconfig")
        context = context or next(filter(None, (file.data.get("current-context") for file in self._files)), None)
        if not context:
            raise ValueError("it has no current-context")
        chosen = self._entry("context", str(context), _Context)[0]
        self.namespace = chosen.namespace or "default"
        self.cluster, file, _ = self._entry("cluster", chosen.cluster, _Cluster)
        if not self.cluster.server.startswith(("https://", "http://")):
            raise ValueError(f"the server must be an https:// address, not {self.cluster.server!r}")
        self.authority = file.content(self.cluster.certificate_authority, self.cluster.certificate_authority_data)
        self._user, self._user_file, self._raw_user = self._entry("user", chosen.user, _User)

    def _entry(self, kind: str, name: str, model: type[T]) -> tuple[T, _File, Json]:
        """A named context, cluster or user: its model, its file, and its data in that file."""
        for file in self._files:
            entries = file.data.get(f"{kind}s") or []
            if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
                raise ValueError(f"{kind}s must be a list of objects")
            for entry in entries:
                if str(entry.get("name")) == name:
                    try:
                        return model.model_validate(_without_nulls(entry.get(kind) or {})), file, entry.get(kind, {})
                    except ValidationError as error:
                        raise ValueError(f"{kind} {name!r}: {describe_error(error)}") from None
        if model is _User:  # kubectl goes on anonymously
            return model(), self._files[0], {}
        raise ValueError(f"it has no {kind} {name!r}")

    def proxy(self) -> str | None:
        proxy = self.cluster.proxy_url or proxy_from_environment(self.cluster.server)
        if proxy and (scheme := urlsplit(proxy).scheme) not in ("http", "https"):
            source = "proxy-url" if self.cluster.proxy_url else "the environment"
            raise ValueError(f"{source} names a {scheme} proxy, and only http and https proxies are supported")
        return proxy

    def impersonation(self) -> tuple[tuple[str, str], ...]:
        """The headers that `as` and its like ask for."""
        user = self._user
        headers = [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
        headers += [("Impersonate-Group", group) for group in user.as_groups]
        for key, values in user.as_user_extra.items():
            headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
        if headers and not user.as_user:
            raise ValueError("as-groups, as-uid and as-user-extra need `as` too")
        return (("Impersonate-User", user.as_user), *headers) if user.as_user else ()

    async def secrets(self) -> Secrets:
        """The user's secrets as they are now. As in kubectl, a plugin is run only if there are no others."""
        user, file = self._user, self._user_file
        certificate = file.content(user.client_certificate, user.client_certificate_data)
        key_pair = certificate and certificate + b"\n" + file.content(user.client_key, user.client_key_data)
        header = await self._provider_header() if user.auth_provider else self._static_header()
        return await self._run(user.exec) if user.exec and not header and not key_pair else Secrets(header, key_pair)

    def _static_header(self) -> str:
        user, token = self._user, self._user.token
        with suppress(*[OSError] if token else []):
            token = self._user_file.content(user.token_file).decode() or token
        if token:
            return f"Bearer {token.strip()}"
        return user.username and f"Basic {base64.b64encode(f'{user.username}:{user.password}'.encode()).decode()}"

    async def _provider_header(self) -> str:
        """The token of an auth-provider. One that had to be refreshed is saved in the user's file."""
        if (name := self._user.auth_provider.get("name")) not in _AUTH_PROVIDERS:
            raise ValueError(f"the auth-provider {name!r} is not supported; use an exec plugin")
        from kubernetes_asyncio.config.kube_config import KubeConfigLoader

        file = self._user_file
        alone = {
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
            "clusters": [{"name": "only", "cluster": {"server": "unused"}}],
            "users": [{"name": "only", "user": {"auth-provider": self._raw_user["auth-provider"]}}],
        }
        loader = KubeConfigLoader(
            alone, "only", config_persister=lambda _: file.path.write_text(yaml.safe_dump(file.data))
        )
        await loader.load_and_set(SimpleNamespace(api_key={}))
        return loader.token

    async def _run(self, plugin: _Plugin) -> Secrets:
        """Run an exec plugin. It shares our stderr, and our stdin if that is a terminal, so that it can prompt."""
        interactive = plugin.interactive_mode != "Never" and os.isatty(0)
        if plugin.interactive_mode == "Always" and not interactive:
            raise ValueError(f"the plugin {plugin.command} has interactiveMode: Always, and stdin is not a terminal")
        spec = {"interactive": interactive} | ({"cluster": self._cluster_info()} if plugin.provide_cluster_info else {})
        request = json.dumps({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}, default=str)
        env = os.environ | {each.name: each.value for each in plugin.env} | {"KUBERNETES_EXEC_INFO": request}
        command = str(self._user_file.path.parent / plugin.command) if os.sep in plugin.command else plugin.command
        if not (program := shutil.which(command, path=env.get("PATH"))):
            raise ValueError(f"the plugin {plugin.command} is not installed, or not executable. {plugin.install_hint}")
        stdin = None if interactive else asyncio.subprocess.DEVNULL
        process = await asyncio.create_subprocess_exec(
            program, *plugin.args, env=env, stdin=stdin, stdout=asyncio.subprocess.PIPE
        )
        try:
            output = (await process.communicate())[0]
        finally:
            if process.returncode is None:  # we were cancelled
                process.kill()
        if process.returncode:
            raise ValueError(f"the plugin {plugin.command} ended with status {process.returncode}")
        return _secrets_in(output, plugin)

    def _cluster_info(self) -> Json:
        info = self.cluster.model_dump(
            by_alias=True,
            exclude_defaults=True,
            include={"server", "tls_server_name", "insecure_skip_tls_verify", "proxy_url"},
        )
        if self.authority:
            info["certificate-authority-data"] = base64.b64encode(self.authority).decode()
        for extension in self.cluster.extensions:
            if extension.get("name") == _EXEC_EXTENSION:
                info["config"] = extension.get("extension")
        return info


def _secrets_in(output: bytes, plugin: _Plugin) -> Secrets:
    """Parse a plugin's ExecCredential. Errors do not quote it, since it may hold a secret."""
    answer = None
    with suppress(ValueError):
        answer = _without_nulls(json.loads(output))
    match answer:
        case {"apiVersion": plugin.api_version, "status": dict(status)}:
            token, expiry = status.get("token"), status.get("expirationTimestamp")
            pair = status.get("clientCertificateData", ""), status.get("clientKeyData", "")
            if token or all(pair):
                header, key_pair = f"Bearer {token.strip()}" if token else "", "\n".join(pair) if all(pair) else ""
                return Secrets(header, key_pair.encode(), to_seconds(expiry) if expiry else math.inf)
    wanted = f"an ExecCredential of {plugin.api_version} with a token, or a certificate and its key"
    raise ValueError(f"the plugin {plugin.command} did not print {wanted}")


def _without_nulls(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    return {key: _without_nulls(value) for key, value in data.items() if value is not None}


def proxy_from_environment(server: str) -> str | None:
    """The proxy that HTTPS_PROXY or HTTP_PROXY gives for a server, unless NO_PROXY covers it or it is on loopback."""

    def variable(name: str) -> str:
        return os.environ.get(name.upper()) or os.environ.get(name, "")

    url = urlsplit(server)
    host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    rules = ["127.0.0.0/8", "::1", *variable("no_proxy").lower().replace(",", " ").split()]
    proxy = variable(f"{url.scheme}_proxy")
    if not proxy or host == "localhost" or any(_covers(rule, host, port) for rule in rules):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(rule: str, host: str, port: int) -> bool:
    """Whether an entry of NO_PROXY, which is `*`, a network or a domain with an optional port, applies."""
    rule = rule.removesuffix(f":{port}").strip("[]")
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(rule, strict=False)
    return rule in ("*", host) or host.endswith("." + rule.lstrip("*."))
