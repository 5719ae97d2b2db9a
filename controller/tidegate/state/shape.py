"""Reads a Workload's pod sets in the scheduler's terms, and says why their pods could not be created."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from tidegate.api import kinds
from tidegate.api.pod import PodSpec
from tidegate.api.validation import faults
from tidegate.api.workload import PodSet as PodSetSpec
from tidegate.api.workload import Workload
from tidegate.lifecycle.excess import expected_requests
from tidegate.scheduling import (
    PodSet,
)
from tidegate.state.catalog import Catalog
from tidegate.state.limit_ranges import limit_faults
from tidegate.state.placement import placement_of
from tidegate.state.pod_requests import requests_above_limits


class Shape(NamedTuple):
    """A Workload's pod sets in the scheduler's terms, and why they cannot run, if that is so."""

    pod_sets: tuple[PodSet, ...]
    fault: str = ""


# One object for all equal shapes, as most Workloads ask for the same as many others.
_shared_shape: Callable[[Shape], Shape] = lru_cache(4096)(lambda shape: shape)


def shape_of(workload: Workload, catalog: Catalog) -> Shape:
    """Read the Workload's pod sets, and check that their pods could be created."""
    specs = workload.spec.pod_sets
    invalid = _validation_faults(workload)
    if invalid:
        # It may hold quota all the same, and is then charged what its admission says.
        without_requests = tuple(PodSet((), pods.count, pods.count) for pods in specs)
        return Shape(without_requests, f"It is invalid: {invalid}")
    fault = _first_refusal(workload, catalog)
    pod_sets = tuple(_pod_set(workload, pods, catalog) for pods in specs)
    return _shared_shape(Shape(pod_sets, fault))


def _validation_faults(workload: Workload) -> str:
    if workload.spec.priority is None:
        # A priority that waits for its class is no fault: the missing class is reported by name.
        workload = replace(workload, spec=replace(workload.spec, priority=0))
    return "; ".join(faults(workload))


def _first_refusal(workload: Workload, catalog: Catalog) -> str:
    for pods in workload.spec.pod_sets:
        refusal = _refusal(pods.template.spec, workload.metadata.namespace, catalog)
        if refusal:
            return refusal
    return ""


def _refusal(spec: PodSpec, namespace: str, catalog: Catalog) -> str:
    """Why the API server would refuse these pods, or ""."""
    runtime_class = catalog.all(kinds.RUNTIME_CLASS).get(spec.runtime_class_name)
    if spec.runtime_class_name and runtime_class is None:
        return f"There is no RuntimeClass {spec.runtime_class_name}"
    if runtime_class:
        for key, value in runtime_class.scheduling.node_selector.items():
            if spec.node_selector.get(key, value) != value:
                return f"Its pods select {key}={spec.node_selector[key]}, but their RuntimeClass needs {key}={value}"
    above = "; ".join(requests_above_limits(spec))
    if above:
        return f"The API server would refuse its pods: {above}"
    limits = catalog.limits(namespace)
    if limits:
        breaches = "; ".join(limit_faults(spec, limits))
        if breaches:
            return f"A LimitRange would refuse its pods: {breaches}"
    return ""


def _pod_set(workload: Workload, pods: PodSetSpec, catalog: Catalog) -> PodSet:
    requests = expected_requests(workload, pods, catalog)
    placement = placement_of(workload, pods, catalog)
    return PodSet(tuple(sorted(requests.items())), pods.count, pods.min_count or pods.count, placement)
