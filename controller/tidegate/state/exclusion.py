"""Reads what keeps pods off one another's nodes: host ports, and a required pod anti-affinity."""

from collections.abc import Iterator, Mapping

from tidegate.api.meta import Requirement
from tidegate.api.names import GROUP, HOSTNAME_LABEL
from tidegate.api.pod import PodAffinityTerm, PodSpec
from tidegate.api.workload import PodSet, Workload
from tidegate.scheduling import SHARE, WHOLE

# Operators add these labels as they make the pods, so a template cannot show them.
_ADDED_LABELS = (
    f"{GROUP}/",
    "batch.kubernetes.io/",
    "controller-uid",
    "job-name",
    "jobset.sigs.k8s.io/",
    "ray.io/",
    "training.kubeflow.org/",
)
_NAMESPACE_LABEL = "kubernetes.io/metadata.name"


def port_requests(spec: PodSpec) -> dict[str, int]:
    """The pod's host ports, as exclusive resources. Pods on different addresses can share a number."""
    requests: dict[str, int] = {}
    for address, number, protocol in sorted(spec.host_ports):
        port = f"host port {number}/{protocol}"
        if address:
            requests[f"{port} on {address}"] = WHOLE
            requests.setdefault(port, SHARE)
        else:
            requests[port] = WHOLE
    return requests


def anti_affinity_requests(workload: Workload, pods: PodSet) -> dict[str, int]:
    """The exclusive resources that keep these pods off the nodes of those that they avoid, or that avoid them."""
    namespace = workload.metadata.namespace
    requests = {}
    for term in _own_terms(pods, namespace):
        if term.topology_key == HOSTNAME_LABEL:
            requests[_resource_of(term, pods, namespace)] = WHOLE
    for other in workload.spec.pod_sets:
        if other is not pods and (_avoids(pods, other, namespace) or _avoids(other, pods, namespace)):
            # A resource can be shared by only one side, so that goes to the side with more pods.
            fewer, more = sorted((pods, other), key=lambda each: (each.count, each.name))
            name = f"anti-affinity between {fewer.name} and {more.name} of {workload.metadata.key}"
            requests[name] = WHOLE if pods is fewer else SHARE
    return requests


def labels_apart(pods: PodSet, namespace: str) -> tuple[str, ...]:
    """The node labels other than the hostname of which no two of these pods may share a value."""
    return tuple(sorted({term.topology_key for term in _own_terms(pods, namespace)} - {HOSTNAME_LABEL}))


def _own_terms(pods: PodSet, namespace: str) -> list[PodAffinityTerm]:
    """The terms by which the pods avoid one another."""
    return [term for term in pods.template.spec.anti_affinity_terms if _selects(term, pods, pods, namespace)]


def _avoids(pods: PodSet, other: PodSet, namespace: str) -> bool:
    """Whether the pods avoid the nodes of another pod set, by a term that the two do not share."""
    shared = _own_terms(other, namespace)
    for term in pods.template.spec.anti_affinity_terms:
        if term.topology_key != HOSTNAME_LABEL or (term in shared and _selects(term, pods, pods, namespace)):
            continue
        # Labels that an operator adds may tell the pod sets apart, so only the template's own count here.
        if _selects(term, pods, other, namespace, guessing=False):
            return True
    return False


def _selects(term: PodAffinityTerm, owner: PodSet, pods: PodSet, namespace: str, *, guessing: bool = True) -> bool:
    """Whether the owner's term selects these pods. When `guessing`, they have any added label that it asks for."""
    if term.label_selector is None or term.mismatch_label_keys or not _covers(term, namespace):
        return False
    labels = dict(pods.template.metadata.labels)
    tests = list(_tests(term, owner.template.metadata.labels))
    if guessing:
        labels = _guessed_labels(tests) | labels
    return all(test.matches(labels) for test in tests)


def _guessed_labels(tests: list[Requirement]) -> dict[str, str]:
    """The labels that an operator is taken to add: those that the tests ask about, with the values that they name."""
    about_added = [test for test in tests if test.key.startswith(_ADDED_LABELS)]
    labels: dict[str, str] = {}
    for test in about_added:
        if test.operator in ("In", "NotIn"):
            labels.setdefault(test.key, next(iter(test.values), ""))
    for test in about_added:
        if test.operator == "Exists":
            labels.setdefault(test.key, "")
    return labels


def _covers(term: PodAffinityTerm, namespace: str) -> bool:
    """Whether the term is about that namespace, as far as its name tells."""
    if term.namespace_selector is None:
        return namespace in (term.namespaces or (namespace,))
    return namespace in term.namespaces or term.namespace_selector.matches({_NAMESPACE_LABEL: namespace})


def _tests(term: PodAffinityTerm, own_labels: Mapping[str, str]) -> Iterator[Requirement]:
    assert term.label_selector
    copied = {key: own_labels[key] for key in term.match_label_keys if key in own_labels}
    for key, value in (term.label_selector.match_labels | copied).items():
        yield Requirement(key=key, operator="In", values=(value,))
    yield from term.label_selector.match_expressions


def _resource_of(term: PodAffinityTerm, pods: PodSet, namespace: str) -> str:
    """A name that is the same for all pods that avoid one another by this term, in whichever Workload."""
    tests = _tests(term, pods.template.metadata.labels)
    words = {f"{test.key} {test.operator} {'|'.join(test.values)}".strip() for test in tests}
    selector = ", ".join(sorted(each.replace(" In ", "=") for each in words))
    return f"anti-affinity to {selector or 'all pods'} in {namespace}"
