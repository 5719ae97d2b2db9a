"""Runs a kubeconfig's exec plugin.

kubernetes-asyncio's runner is not used, because it captures the plugin's stderr, so that a prompt to log in is never
seen. It also ignores `interactiveMode`, `provideClusterInfo` and `installHint`.
"""

import asyncio
import json
import math
import os
import shutil
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from tidegate.api.fields import Json
from tidegate.api.timestamps import to_seconds


class Secrets(NamedTuple):
    """What proves who we are."""

    header: str = ""  # for Authorization
    key_pair: bytes = b""  # a client certificate and its key, in PEM
    expires: float = 0.0  # until then there is no need to get them again


class _CamelCase(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, defer_build=True)


class _Variable(_CamelCase):
    name: str
    value: str = ""


class _CredentialStatus(_CamelCase):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: str | None = None


class _ExecCredential(_CamelCase):
    api_version: str
    status: _CredentialStatus


class ExecPlugin(_CamelCase):
    """The `exec` section of a kubeconfig's user."""

    api_version: str
    command: str
    args: list[str] = []
    env: list[_Variable] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = "IfAvailable"

    async def run(self, folder: Path, cluster_info: Json) -> Secrets:
        """Ask the plugin for secrets. A relative command is looked for in `folder`, which is the kubeconfig's.

        The plugin shares our stderr, and our stdin if that is a terminal, so that it can prompt.
        """
        interactive = self.interactive_mode != "Never" and os.isatty(0)
        if self.interactive_mode == "Always" and not interactive:
            raise self._fault("has interactiveMode: Always, and stdin is not a terminal")
        env = self._environment(interactive, cluster_info)
        command = str(folder / self.command) if os.sep in self.command else self.command
        program = shutil.which(command, path=env.get("PATH"))
        if program is None:
            raise self._fault(f"is not installed, or not executable. {self.install_hint}")
        stdin = None if interactive else asyncio.subprocess.DEVNULL
        process = await asyncio.create_subprocess_exec(
            program, *self.args, env=env, stdin=stdin, stdout=asyncio.subprocess.PIPE
        )
        try:
            output, _ = await process.communicate()
        finally:
            if process.returncode is None:  # we were cancelled
                process.kill()
        if process.returncode:
            raise self._fault(f"ended with status {process.returncode}")
        return self._secrets_in(output)

    def _environment(self, interactive: bool, cluster_info: Json) -> dict[str, str]:
        spec: Json = {"interactive": interactive}
        if self.provide_cluster_info:
            spec["cluster"] = cluster_info
        request = json.dumps({"apiVersion": self.api_version, "kind": "ExecCredential", "spec": spec}, default=str)
        own = {variable.name: variable.value for variable in self.env}
        return os.environ | own | {"KUBERNETES_EXEC_INFO": request}

    def _secrets_in(self, output: bytes) -> Secrets:
        """Parse what the plugin printed. The error does not quote that, since it may hold a secret."""
        unusable = self._fault(
            f"did not print an ExecCredential of {self.api_version} with a token, or a certificate and its key"
        )
        try:
            credential = _ExecCredential.model_validate_json(output)
        except ValidationError:
            raise unusable from None
        status = credential.status
        header = f"Bearer {status.token.strip()}" if status.token else ""
        key_pair = ""
        if status.client_certificate_data and status.client_key_data:
            key_pair = f"{status.client_certificate_data}\n{status.client_key_data}"
        if credential.api_version != self.api_version or not (header or key_pair):
            raise unusable
        expires = to_seconds(status.expiration_timestamp) if status.expiration_timestamp else math.inf
        return Secrets(header, key_pair.encode(), expires)

    def _fault(self, cause: str) -> ValueError:
        return ValueError(f"the plugin {self.command} {cause}")
