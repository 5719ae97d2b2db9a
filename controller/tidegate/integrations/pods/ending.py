"""When a pod, or the last pod of a group, has ended."""

from collections.abc import Iterable

from tidegate.api.meta import Unstructured
from tidegate.api.paths import EVERY, value_at, values_at
from tidegate.api.timestamps import latest


def last_end(pods: Iterable[Unstructured]) -> float:
    """When the last of these pods ended, or 0 if one of them does not say."""
    ends = [_end_of(pod) for pod in pods]
    if not ends or not all(ends):
        return 0
    return max(ends)


def _end_of(pod: Unstructured) -> float:
    """When its last container ended. A pod that was lost with its node, or never ran, has only its conditions."""
    if pod.status.get("phase") not in ("Succeeded", "Failed"):
        return 0
    containers = [
        *values_at(pod.status, ("initContainerStatuses", EVERY)),
        *values_at(pod.status, ("containerStatuses", EVERY)),
    ]
    finished = [value_at(container, ("state", "terminated", "finishedAt")) for container in containers]
    if finished and all(finished):
        return latest(finished)
    return latest(values_at(pod.status, ("conditions", EVERY, "lastTransitionTime")))
