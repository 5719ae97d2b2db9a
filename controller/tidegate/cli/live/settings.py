"""Finds the Configuration that the controller runs with, since answers depend on it."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.configuration import Configuration, FairSharing
from tidegate.api.fields import Json
from tidegate.api.meta import Object
from tidegate.api.names import CONFIGURATION_KEY, INSTALLED_SELECTOR
from tidegate.integrations.frameworks import Frameworks
from tidegate.kube.client import Client
from tidegate.kube.errors import Forbidden
from tidegate.manifests.configuration import ConfigurationError, parse_configuration, read_configuration


async def find_configuration(client: Client, file: Path | None, objects: Sequence[Object]) -> tuple[Configuration, str]:
    """The Configuration in the file, else in the chart's ConfigMap, else the defaults with a note that says so."""
    if file:
        return read_configuration(file), ""
    found = await _chart_config_maps(client)
    if len(found) == 1:
        with contextlib.suppress(ConfigurationError):
            return parse_configuration(found[0]["data"][CONFIGURATION_KEY], CONFIGURATION_KEY), ""
    if any(obj.status.fair_sharing for obj in objects if isinstance(obj, ClusterQueue)):
        note = "Assumed the controller's default settings, with fair sharing; --config gives others."
        return Configuration(fair_sharing=FairSharing()), note
    return Configuration(), "Assumed the controller's default settings; --config gives others."


async def find_frameworks(client: Client, file: Path | None) -> Frameworks:
    """The kinds that the controller queues."""
    configuration, _ = await find_configuration(client, file, ())
    return Frameworks(configuration.integrations)


async def _chart_config_maps(client: Client) -> list[Json]:
    searches = [
        (f"/namespaces/{Configuration().namespace}", ""),
        ("", ""),
        ("", "metadata.name=tidegate"),  # all that the role tidegate-cluster-viewer allows
    ]
    for scope, fields in searches:
        params = {"labelSelector": INSTALLED_SELECTOR, "fieldSelector": fields}
        with contextlib.suppress(Forbidden):
            listed = await client.get(f"/api/v1{scope}/configmaps", params=params)
            found = [item for item in listed["items"] if CONFIGURATION_KEY in item.get("data", {})]
            if found:
                return found
    return []
