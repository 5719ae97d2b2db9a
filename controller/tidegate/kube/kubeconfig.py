"""Reads kubeconfig files with kubernetes-asyncio's loader, amended where that differs from kubectl.

Import this module only when there is a kubeconfig to read: the library loads every model of the Kubernetes API.
"""

import base64
import ssl
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
import yaml
from kubernetes_asyncio.config.kube_config import ConfigNode, FileOrData, KubeConfigLoader
from kubernetes_asyncio.config.openid import OpenIDRequestor
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tidegate.api.codec import describe_error
from tidegate.api.fields import Json
from tidegate.kube.exec_plugin import ExecPlugin, Secrets
from tidegate.kube.tls import trusting

T = TypeVar("T", bound=BaseModel)

_AUTH_PROVIDERS = ("oidc", "gcp")
_EXEC_EXTENSION = "client.authentication.k8s.io/exec"


class _KebabCase(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"), coerce_numbers_to_str=True)


class _Cluster(_KebabCase):
    """A cluster's settings. The loader checks no types: to it, `insecure-skip-tls-verify: "false"` is true."""

    server: str
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    extensions: list[Json] = []


class _User(_KebabCase):
    """The settings of a user that are not left to the loader."""

    exec: ExecPlugin | None = None
    as_user: str = Field(default="", alias="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class Kubeconfig(KubeConfigLoader):
    """One context of some kubeconfig files. The loader finds its entries, and gets tokens and passwords."""

    _cluster: Any
    _user: Any
    _current_context: Any

    def __init__(self, paths: list[Path], context: str | None) -> None:
        merged = _merged(paths)
        context = context or merged.get("current-context")
        if not context:
            raise ValueError("it has no current-context")
        if not any(entry["name"] == context for entry in merged["contexts"]):
            raise ValueError(f"it has no context {context!r}")  # the loader would call the file invalid
        # Without a base path, the loader takes a path as relative to the file that names it.
        super().__init__(
            ConfigNode("kubeconfig", merged), context, config_base_path=None, config_persister=self._save_tokens
        )
        self._user = self._user or ConfigNode("user", {}, "")  # kubectl goes on anonymously
        self._user_settings = _validated(_User, self._user)
        self.cluster = _validated(_Cluster, self._cluster)
        if not self.cluster.server.startswith(("https://", "http://")):
            raise ValueError(f"the server must be an https:// address, not {self.cluster.server!r}")
        if self._user.safe_get("auth-provider") and self.provider not in _AUTH_PROVIDERS:
            raise ValueError(f"the auth-provider {self.provider!r} is not supported; use an exec plugin")
        self.namespace = str(self._current_context["context"].safe_get("namespace") or "default")
        self.authority = _pem(self._cluster, "certificate-authority")

    def impersonation(self) -> tuple[tuple[str, str], ...]:
        """The headers that `as`, `as-uid`, `as-groups` and `as-user-extra` ask for."""
        user = self._user_settings
        if not user.as_user:
            if user.as_uid or user.as_groups or user.as_user_extra:
                raise ValueError("as-groups, as-uid and as-user-extra need `as` too")
            return ()
        headers = [("Impersonate-User", user.as_user)]
        if user.as_uid:
            headers.append(("Impersonate-Uid", user.as_uid))
        headers += [("Impersonate-Group", group) for group in user.as_groups]
        for key, values in user.as_user_extra.items():
            headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
        return tuple(headers)

    async def secrets(self) -> Secrets:
        """The user's secrets as they are now. As in kubectl, a plugin is run only if there are no others."""
        self.token = ""
        await self._load_authentication()
        key_pair = _pem(self._user, "client-certificate")
        if key_pair:
            key_pair += b"\n" + _pem(self._user, "client-key")
        plugin = self._user_settings.exec
        if plugin and not self.token and not key_pair:
            return await plugin.run(Path(self._user.path).parent, self._cluster_info())
        return Secrets(self.token.strip(), key_pair)

    def _cluster_info(self) -> Json:
        """What a plugin with `provideClusterInfo` is told."""
        info = self.cluster.model_dump(by_alias=True, exclude_defaults=True, exclude={"extensions"})
        if self.authority:
            info["certificate-authority-data"] = base64.b64encode(self.authority).decode()
        for extension in self.cluster.extensions:
            if extension.get("name") == _EXEC_EXTENSION:
                info["config"] = extension.get("extension")
        return info

    def _save_tokens(self, _merged_config: Json) -> None:
        """Write an auth-provider's refreshed tokens to the user's file, and leave the rest as it is by now."""
        path = Path(self._user.path)
        config = _read(path)
        for entry in config["users"]:
            if str(entry["name"]) == str(self._current_context["context"]["user"]):
                entry["user"]["auth-provider"] = self._user["auth-provider"].value
        path.write_text(yaml.safe_dump(config))

    # The rest overrides steps of the loader.

    async def load_from_exec_plugin(self) -> bool:
        """Run no plugin yet. `secrets` does, once it knows that there is nothing else."""
        return False

    def _load_user_token(self) -> bool:
        """Prefer a `tokenFile` that exists to a `token`, as kubectl does: only the file can be renewed."""
        if "tokenFile" in self._user and (Path(self._user.path).parent / self._user["tokenFile"]).is_file():
            self._user.value.pop("token", None)
        return super()._load_user_token()

    async def _refresh_oidc(self, provider: Any) -> None:
        """Refresh the tokens. The loader would send the refresh token without checking the issuer's certificate."""
        config = provider["config"]
        issuer = _CheckedIssuer(
            config["client-id"],
            config.safe_get("client-secret") or "",
            config["idp-issuer-url"],
            trusting(_pem(config, "idp-certificate-authority")),
        )
        answer = await issuer.refresh_token(config["refresh-token"])
        config.value["id-token"] = answer["id_token"]
        config.value["refresh-token"] = answer.get("refresh_token") or config["refresh-token"]
        self._save_tokens(self._config.value)


class _CheckedIssuer(OpenIDRequestor):
    """Asks an OIDC issuer for tokens, with a TLS context in the place of its `ssl_ca_cert`."""

    _ssl_ca_cert: ssl.SSLContext

    def _get_connector(self) -> aiohttp.TCPConnector:
        return aiohttp.TCPConnector(ssl=self._ssl_ca_cert)


def _merged(paths: list[Path]) -> Json:
    """Merge files as kubectl does: the first that sets a value, or defines a name, wins.

    The library's merger takes the last current-context, fails on an empty file, and quotes secrets in its errors.
    """
    files = {path.absolute(): _read(path) for path in paths}
    if not all(isinstance(config, dict) for config in files.values()) or not any(files.values()):
        raise ValueError("it is empty, or not a kubeconfig")
    merged: Json = {f"{kind}s": _entries(files, kind) for kind in ("context", "cluster", "user")}
    for config in files.values():
        if config.get("current-context"):
            merged.setdefault("current-context", str(config["current-context"]))
    return merged


def _entries(files: dict[Path, Json], kind: str) -> list[ConfigNode]:
    """The contexts, clusters or users of all the files, each with the path of its own."""
    by_name: dict[str, ConfigNode] = {}
    for path, config in files.items():
        entries = config.get(f"{kind}s") or []
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise ValueError(f"{kind}s must be a list of objects")
        for entry in entries:
            name = str(entry.get("name"))
            settings = _without_blanks(entry.get(kind) or {})
            if not isinstance(settings, dict):
                raise ValueError(f"{kind} {name!r}: must be an object")
            if kind == "context":  # YAML reads a name such as 2024 as a number
                settings = {field: str(value) for field, value in settings.items()}
            by_name.setdefault(name, ConfigNode(repr(name), {"name": name, kind: settings}, str(path)))
    return list(by_name.values())


def _read(path: Path) -> Any:
    with path.open("rb") as stream:  # given bytes, PyYAML's errors would quote the line, which may hold a token
        return yaml.safe_load(stream) or {}


def _without_blanks(data: Any) -> Any:
    """Drop the fields that are null or empty. To kubectl they are not set, but to the loader they are."""
    if not isinstance(data, dict):
        return data
    return {key: _without_blanks(value) for key, value in data.items() if value not in (None, "")}


def _validated(model: type[T], section: ConfigNode) -> T:
    try:
        return model.model_validate(section.value)
    except ValidationError as error:
        raise ValueError(f"{section.name}: {describe_error(error)}") from None


def _pem(section: Any, field: str) -> bytes:
    """The content of the file that `field` names, or of `field`-data.

    It is not asked for as a file, since the loader would keep a private key in a temporary one until we exit.
    """
    source = FileOrData(section, field, file_base_path=Path(section.path).parent)
    return base64.b64decode(source.as_data() or "")
