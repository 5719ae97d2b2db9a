"""Finds the Configuration that the controller runs with, since answers depend on it."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.configuration import Configuration, FairSharing
from tidegate.api.meta import Object
from tidegate.cli.errors import CommandError
from tidegate.kube.client import Client, Json
from tidegate.kube.errors import Forbidden
from tidegate.runtime.configuration import ConfigurationError, parse_configuration, read_configuration

_CHART_LABEL = {"labelSelector": "app.kubernetes.io/name=tidegate"}
_FILE = "configuration.yaml"


async def find_configuration(client: Client, file: Path | None, objects: Sequence[Object]) -> tuple[Configuration, str]:
    """With a note, if it had to be assumed."""
    if file:
        try:
            return read_configuration(file), ""
        except ConfigurationError as error:
            raise CommandError(str(error)) from None
    found = await _chart_config_maps(client)
    if len(found) == 1:
        with contextlib.suppress(ConfigurationError):
            return parse_configuration(found[0]["data"][_FILE], _FILE), ""
    fair = any(obj.status.fair_sharing for obj in objects if isinstance(obj, ClusterQueue))
    note = f"Assumed the controller's default settings{', with fair sharing' if fair else ''}; --config gives others."
    return Configuration(fair_sharing=FairSharing() if fair else None), note


async def _chart_config_maps(client: Client) -> list[Json]:
    for scope in (f"/namespaces/{Configuration().namespace}", ""):
        with contextlib.suppress(Forbidden):
            listed = await client.get(f"/api/v1{scope}/configmaps", params=_CHART_LABEL)
            if found := [item for item in listed["items"] if _FILE in item.get("data", {})]:
                return found
    return []
