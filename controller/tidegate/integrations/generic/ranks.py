"""Reads a pod's number from its labels, so that pods with neighbouring numbers get neighbouring places.

A pod set's `topologyRequest` names the labels. A Workload that somebody else made may not, so the usual ones stand in.
"""

from tidegate.api import names
from tidegate.api.fields import INT32_MAX, read_count
from tidegate.api.meta import ObjectMeta
from tidegate.api.topology import TopologyRequest
from tidegate.api.workload import PodSet

# The first of these that a pod has is its index. A LeaderWorkerSet's pods also have a StatefulSet's.
_INDEX_LABELS = (
    "leaderworkerset.sigs.k8s.io/worker-index",
    "training.kubeflow.org/replica-index",
    "batch.kubernetes.io/job-completion-index",
    "apps.kubernetes.io/pod-index",
    f"{names.GROUP}/pod-group-pod-index",
)
_SUB_GROUP_INDEX_LABEL = "jobset.sigs.k8s.io/job-index"
_SUB_GROUP_COUNT_LABEL = "jobset.sigs.k8s.io/replicatedjob-replicas"


def index_of(pod: ObjectMeta, request: TopologyRequest | None) -> int | None:
    """The index in the pod's labels, or None if it has none."""
    named_by_request = request.pod_index_label if request else None
    named_by_pod = pod.annotations.get(f"{names.GROUP}/pod-group-pod-index-label")
    for key in (named_by_request, named_by_pod, *_INDEX_LABELS):
        if key in pod.labels:
            return read_count(pod.labels[key])
    return None


def rank_of(pod: ObjectMeta, pods: PodSet, first_index: int) -> int:
    """The pod's number within its pod set, from 0. One without an index comes last."""
    request = pods.topology_request or TopologyRequest()
    index = index_of(pod, request)
    if index is None:
        return INT32_MAX
    sub_group = read_count(pod.labels.get(request.sub_group_index_label or _SUB_GROUP_INDEX_LABEL)) or 0
    sub_groups = request.sub_group_count or read_count(pod.labels.get(_SUB_GROUP_COUNT_LABEL)) or 1
    offset = read_count(pod.annotations.get(f"{names.GROUP}/pod-index-offset"))
    if offset is None:
        offset = first_index
    return sub_group * (pods.count // sub_groups) + index - offset
