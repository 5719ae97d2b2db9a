"""A Workload's pod sets in the scheduler's terms."""

from dataclasses import replace
from functools import lru_cache

from tidegate.api import kinds
from tidegate.api.pod import PodSpec
from tidegate.api.validation import faults
from tidegate.api.workload import PodSet as PodSetSpec
from tidegate.api.workload import Workload
from tidegate.scheduling.demand import Placement, PodSet
from tidegate.state.catalog import Catalog
from tidegate.state.record import Shape
from tidegate.state.requests import limit_faults


def shape_of(workload: Workload, catalog: Catalog) -> Shape:
    namespace, specs = workload.metadata.namespace, workload.spec.pod_sets
    # A priority that waits for its class is no fault: the missing class is reported by name.
    ranked = replace(workload, spec=replace(workload.spec, priority=0)) if workload.spec.priority is None else workload
    if found := faults(ranked):
        # It may hold quota all the same, and is then charged what its admission says.
        return Shape(tuple(PodSet((), pods.count, pods.count) for pods in specs), f"It is invalid: {'; '.join(found)}")
    fault = next(filter(None, (_refusal(pods.template.spec, namespace, catalog) for pods in specs)), "")
    return _shared(Shape(tuple(_pod_set(pods, namespace, catalog) for pods in specs), fault))


@lru_cache(maxsize=4096)
def _shared(shape: Shape) -> Shape:
    return shape


def _refusal(spec: PodSpec, namespace: str, catalog: Catalog) -> str:
    if spec.runtime_class_name and spec.runtime_class_name not in catalog.all(kinds.RUNTIME_CLASS):
        return f"There is no RuntimeClass {spec.runtime_class_name}"
    limits = catalog.limits(namespace)
    found = "; ".join(limit_faults(spec, limits)) if limits else ""
    return found and f"A LimitRange would refuse its pods: {found}"


def _pod_set(pods: PodSetSpec, namespace: str, catalog: Catalog) -> PodSet:
    spec = pods.template.spec
    placement = Placement(
        tuple(sorted(spec.node_selector.items())),
        tuple(
            tuple((t.key, t.operator, t.values) for t in term.match_expressions) for term in spec.required_node_terms
        ),
        tuple((t.key, t.operator, t.value, t.effect) for t in spec.tolerations),
    )
    requests = tuple(sorted(catalog.pod_requests(namespace, pods.template).items()))
    return PodSet(requests, pods.count, pods.min_count or pods.count, placement)
