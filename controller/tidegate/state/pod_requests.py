"""What one pod is charged: the request that kube-scheduler would count, after the Configuration's rules."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from tidegate.api.configuration import Resources as ResourceRules
from tidegate.api.core import LimitRangeItem
from tidegate.api.pod import Container, PodSpec
from tidegate.api.quantity import format_quantity, parse_quantity
from tidegate.api.validation.templates import resource_lists

Amounts = dict[str, int]


def effective_requests(spec: PodSpec, limits: Sequence[LimitRangeItem], class_overhead: Mapping[str, str]) -> Amounts:
    requests = _without_overhead(spec, _default_requests(limits))
    return dict(requests + _amounts(spec.overhead or class_overhead))


def _without_overhead(spec: PodSpec, defaults: Mapping[str, str]) -> Counter[str]:
    steady: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.init_containers:
        own = _container_requests(container, defaults)
        peak |= steady + own
        if container.restart_policy == "Always":  # a sidecar runs beside all that start after it
            steady += own
    for container in spec.containers:
        steady += _container_requests(container, defaults)
    requests = steady | peak
    if spec.resources:
        stand_ins = {name: limit for name, limit in spec.resources.limits.items() if _limit_stands_in(spec, name)}
        for name, amount in _amounts(stand_ins | spec.resources.requests).items():
            requests[name] = amount
    return requests


def _limit_stands_in(spec: PodSpec, resource: str) -> bool:
    """Whether a pod-level limit stands in for a missing pod-level request. Hugepages cannot be overcommitted."""
    containers = (*spec.init_containers, *spec.containers)
    asked = any(resource in c.resources.requests or resource in c.resources.limits for c in containers)
    return not asked or resource.startswith("hugepages-")


def _container_requests(container: Container, defaults: Mapping[str, str]) -> Counter[str]:
    return _amounts({**defaults, **container.resources.limits, **container.resources.requests})


def _default_requests(limits: Sequence[LimitRangeItem]) -> dict[str, str]:
    defaults: dict[str, str] = {}
    for item in limits:
        if item.type == "Container":
            defaults = item.min | item.max | item.default | item.default_request | defaults
    return defaults


def _amounts(quantities: Mapping[str, str]) -> Counter[str]:
    return Counter({name: parse_quantity(quantity) for name, quantity in quantities.items()})


def zero_requests(spec: PodSpec, requests: Amounts) -> tuple[str, ...]:
    """The resources that the pod names, and of which these effective requests have none."""
    named = {resource for _, amounts in resource_lists("", spec) for resource in amounts}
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


def limit_faults(spec: PodSpec, limits: Sequence[LimitRangeItem]) -> Iterator[str]:
    """Why the API server would refuse the pods, which would then hold quota without ever running."""
    defaults = _default_requests(limits)
    for item in limits:
        if item.type == "Pod":
            yield from _out_of_range("a pod", _without_overhead(spec, defaults), item)
        elif item.type == "Container":
            for container in (*spec.init_containers, *spec.containers):
                yield from _out_of_range(f"container {container.name}", _container_requests(container, defaults), item)
                yield from _faulty_limits(container, item)


def _faulty_limits(container: Container, item: LimitRangeItem) -> Iterator[str]:
    who, requests, limits = f"container {container.name}", container.resources.requests, container.resources.limits
    for name, most in item.max.items():
        if name in limits and parse_quantity(limits[name]) > parse_quantity(most):
            yield f"{who} has a limit of {limits[name]} {name}, above the maximum of {most}"
    for name, default in item.default.items():
        if name in requests and name not in limits and parse_quantity(requests[name]) > parse_quantity(default):
            yield f"{who} requests {requests[name]} {name} and sets no limit, but the default limit is {default}"


def _out_of_range(who: str, requests: Counter[str], item: LimitRangeItem) -> Iterator[str]:
    for bounds, side, sign in ((item.max, "above the maximum", 1), (item.min, "below the minimum", -1)):
        for name, bound in bounds.items():
            if (requests[name] - parse_quantity(bound)) * sign > 0:
                yield f"{who} requests {format_quantity(requests[name], name)} {name}, {side} of {bound}"


def charged(requests: Amounts, rules: ResourceRules) -> Amounts:
    kept = {name: amount for name, amount in requests.items() if not name.startswith(rules.exclude_resource_prefixes)}
    result = Counter(kept)
    for rule in rules.transformations:
        if amount := kept.get(rule.input):
            factor = requests.get(rule.multiply_by, 1000)
            result.update({name: -(-amount * factor * rate // 1000**2) for name, rate in rule.outputs.items()})
            if rule.strategy == "Replace":
                result[rule.input] -= amount
    return dict(+result)
