"""The Node that a pod asks for: the labels that it selects, and plenty of every resource that it names."""

import hashlib

from tidegate.kube.client import Json

_PLENTY = "1M"
_CAPACITY = {"cpu": _PLENTY, "memory": "1Pi", "ephemeral-storage": "1Pi", "pods": _PLENTY, "nvidia.com/gpu": _PLENTY}
_HOSTNAME = "kubernetes.io/hostname"


def node_for(pod_spec: Json) -> Json:
    """Pods that ask for the same labels and resources get the same Node."""
    labels = _affinity_labels(pod_spec) | pod_spec.get("nodeSelector", {})
    extras = sorted(_resource_names(pod_spec) - _CAPACITY.keys())
    digest = hashlib.sha256(repr((sorted(labels.items()), extras)).encode()).hexdigest()[:8]
    name = f"simulated-{digest}" if labels or extras else "simulated"
    capacity = _CAPACITY | dict.fromkeys(extras, "1Ti")
    return {
        "metadata": {"name": name, "labels": {_HOSTNAME: name} | labels},
        "status": {"capacity": capacity, "allocatable": capacity, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def _affinity_labels(pod_spec: Json) -> dict[str, str]:
    """Labels that satisfy the first required term; any one term is enough."""
    affinity = pod_spec.get("affinity", {}).get("nodeAffinity", {})
    terms = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {}).get("nodeSelectorTerms") or [{}]
    return {
        test["key"]: test.get("values", ["true"])[0]
        for test in terms[0].get("matchExpressions", ())
        if test["operator"] in ("In", "Exists")
    }


def _resource_names(pod_spec: Json) -> set[str]:
    containers = pod_spec.get("containers", []) + pod_spec.get("initContainers", [])
    return {name for container in containers for name in container.get("resources", {}).get("requests", ())}
