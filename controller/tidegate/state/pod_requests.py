"""What one pod is charged: the request that kube-scheduler would count, after the Configuration's rules."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from tidegate.api.configuration import Resources as ResourceRules
from tidegate.api.core import LimitRangeItem
from tidegate.api.pod import Container, PodSpec
from tidegate.api.quantity import parse_quantity
from tidegate.api.validation.templates import resource_lists

Amounts = dict[str, int]

_ONE = parse_quantity("1")


def effective_requests(spec: PodSpec, limits: Sequence[LimitRangeItem], class_overhead: Mapping[str, str]) -> Amounts:
    requests = requests_without_overhead(spec, default_requests(limits))
    return dict(requests + amounts(spec.overhead or class_overhead))


def pod_total(spec: PodSpec, amounts_of: Callable[[Container], Counter[str]]) -> Counter[str]:
    """The most that the containers which run at one time have together."""
    steady: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.init_containers:
        own = amounts_of(container)
        peak |= steady + own
        if container.restart_policy == "Always":  # a sidecar runs beside all that start after it
            steady += own
    for container in spec.containers:
        steady += amounts_of(container)
    return steady | peak


def requests_without_overhead(spec: PodSpec, defaults: Mapping[str, str]) -> Counter[str]:
    requests = pod_total(spec, lambda container: container_requests(container, defaults))
    if spec.resources:
        stand_ins = {name: limit for name, limit in spec.resources.limits.items() if _limit_stands_in(spec, name)}
        for name, amount in amounts(stand_ins | spec.resources.requests).items():
            requests[name] = amount
    return requests


def _limit_stands_in(spec: PodSpec, resource: str) -> bool:
    """Whether a pod-level limit stands in for a missing pod-level request. Hugepages cannot be overcommitted."""
    containers = (*spec.init_containers, *spec.containers)
    asked = any(resource in c.resources.requests or resource in c.resources.limits for c in containers)
    return not asked or resource.startswith("hugepages-")


def container_requests(container: Container, defaults: Mapping[str, str]) -> Counter[str]:
    return amounts({**defaults, **container.resources.limits, **container.resources.requests})


def default_requests(limits: Sequence[LimitRangeItem]) -> dict[str, str]:
    defaults: dict[str, str] = {}
    for item in limits:
        if item.type == "Container":
            defaults = item.min | item.max | item.default | item.default_request | defaults
    return defaults


def amounts(quantities: Mapping[str, str]) -> Counter[str]:
    return Counter({name: parse_quantity(quantity) for name, quantity in quantities.items()})


def zero_requests(spec: PodSpec, requests: Amounts) -> tuple[str, ...]:
    """The resources that the pod names, and of which these effective requests have none."""
    named: set[str] = set()
    for _, listed in resource_lists("", spec):
        named.update(listed)
    return tuple(sorted(named - requests.keys()))


def requests_above_limits(spec: PodSpec) -> Iterator[str]:
    """The requests that are above their own limits. The API server takes no such pod, but most CRDs do."""
    owners = [(f"container {each.name}", each.resources) for each in (*spec.init_containers, *spec.containers)]
    if spec.resources:
        owners.append(("the pod", spec.resources))
    for who, resources in owners:
        for name, limit in resources.limits.items():
            if name in resources.requests and parse_quantity(resources.requests[name]) > parse_quantity(limit):
                yield f"{who} requests {resources.requests[name]} {name}, above its limit of {limit}"


def charged(requests: Amounts, rules: ResourceRules) -> Amounts:
    """The requests without the excluded resources, and with the Configuration's transformations applied."""
    kept = {name: amount for name, amount in requests.items() if not name.startswith(rules.exclude_resource_prefixes)}
    result = Counter(kept)
    for rule in rules.transformations:
        amount = kept.get(rule.input)
        if not amount:
            continue
        factor = requests.get(rule.multiply_by, _ONE)
        for name, rate in rule.outputs.items():
            result[name] += -(-amount * factor * rate // _ONE**2)  # all three are in thousandths; rounded up
        if rule.strategy == "Replace":
            result[rule.input] -= amount
    return dict(+result)
