"""Reads where a pod set may run, in the scheduler's terms."""

from collections import Counter

from tidegate.api import kinds
from tidegate.api.core import RuntimeClass
from tidegate.api.pod import PodSpec
from tidegate.api.workload import PodSet, Workload
from tidegate.lifecycle.excess import extra_requests
from tidegate.scheduling import NAME_FIELD, NodeTest, Placement, TopologyRequest
from tidegate.state.catalog import Catalog
from tidegate.state.exclusion import anti_affinity_requests, labels_apart, port_requests
from tidegate.state.pod_requests import charged, zero_requests

_NO_RUNTIME_CLASS = RuntimeClass()


def placement_of(workload: Workload, pods: PodSet, catalog: Catalog) -> Placement:
    spec = pods.template.spec
    namespace = workload.metadata.namespace
    added = catalog.all(kinds.RUNTIME_CLASS).get(spec.runtime_class_name, _NO_RUNTIME_CLASS).scheduling
    requests = catalog.node_requests(namespace, pods.template)
    exclusive = port_requests(spec) | anti_affinity_requests(workload, pods)
    is_as_charged = not exclusive and requests == charged(requests, catalog.configuration.resources)
    on_node = None
    if not is_as_charged:
        amounts = Counter(requests | exclusive) + Counter(_added_on_node(workload, pods, catalog))
        on_node = tuple(sorted(amounts.items()))
    topology = None if catalog.ignores_nodes else _request_of(pods)
    return Placement(
        selector=tuple(sorted((spec.node_selector | added.node_selector).items())),
        affinity=_node_terms(spec),
        tolerations=tuple((t.key, t.operator, t.value, t.effect) for t in (*spec.tolerations, *added.tolerations)),
        topology=topology,
        on_node=on_node,
        zero_requests=zero_requests(spec, requests),
        apart=() if topology and topology.slices else labels_apart(pods, namespace),
    )


def _added_on_node(workload: Workload, pods: PodSet, catalog: Catalog) -> dict[str, int]:
    """What the pods are known to request beyond their template, without what only the quota counts."""
    outputs: set[str] = set()
    for rule in catalog.configuration.resources.transformations:
        outputs.update(rule.outputs)
    extra = extra_requests(workload.status, pods.name)
    return {resource: amount for resource, amount in extra.items() if resource not in outputs}


def _node_terms(spec: PodSpec) -> tuple[tuple[NodeTest, ...], ...]:
    """The required node affinity. A `nodeName` takes its place, and leaves one node."""
    if spec.node_name:
        return (((NAME_FIELD, "In", (spec.node_name,)),),)
    terms = []
    for term in spec.required_node_terms:
        tests = (*term.match_expressions, *term.match_fields)
        terms.append(tuple((test.key, test.operator, test.values) for test in tests))
    return tuple(terms)


def _request_of(pods: PodSet) -> TopologyRequest | None:
    request = pods.requested_topology
    if request is None:
        return None
    level = request.required or request.preferred or ""
    return TopologyRequest(level, bool(request.required), request.slices, request.pod_set_group_name or "")
