"""The warning for an object that has the queue label and will run outside quota all the same."""

from typing import Any

from tidegate.api.names import QUEUE_LABEL
from tidegate.api.paths import value_at

# These run pods whatever their spec looks like. Most have no template of them.
_RUNS_PODS = ("TrainJob", "LeaderWorkerSet", "SparkApplication", "ScheduledSparkApplication", "AppWrapper")
_MAKES_NO_PODS = (
    "CronJob",  # its Jobs get the label
    "Service",
    "Ingress",
    "HorizontalPodAutoscaler",
    "PodDisruptionBudget",
    "NetworkPolicy",
    "PodTemplate",
)
_SIGNS_OF_PODS = ("containers", "image", "podTemplate", "replicas", "resources")
_MOST_VALUES = 10_000


def outside_quota(kind: str, cause: str) -> str:
    return f"metadata.labels[{QUEUE_LABEL}]: {cause}, so this {kind} can run outside every quota"


def unqueued_kind_warning(data: dict[str, Any], cause: str) -> str | None:
    """The warning for an object of a kind that is not queued, unless it runs nothing or passes the label on."""
    kind = str(data.get("kind"))
    if not value_at(data, ("metadata", "labels", QUEUE_LABEL)) or kind in _MAKES_NO_PODS:
        return None
    if kind in _RUNS_PODS or _may_run_pods(data.get("spec")):
        return outside_quota(kind, cause)
    return None


def _may_run_pods(spec: Any) -> bool:
    """Whether a spec has a field that is typical of kinds that run pods, such as `containers`.

    Tools such as kustomize put a label on all of an application's objects, most of which need no warning.
    """
    unseen = [spec]
    for _ in range(_MOST_VALUES):
        if not unseen:
            return False
        value = unseen.pop()
        if isinstance(value, dict) and "accessModes" not in value:  # a claim's resources are storage
            if any(sign in value for sign in _SIGNS_OF_PODS):
                return True
            unseen += value.values()
        elif isinstance(value, list):
            unseen += value
    return True
