"""Says why a LimitRange would refuse a pod. Its job would preempt others, and then hold quota without ever running."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from tidegate.api.core import LimitRangeItem
from tidegate.api.pod import Container, PodSpec
from tidegate.api.quantity import format_quantity, parse_quantity
from tidegate.state.pod_requests import (
    amounts,
    container_requests,
    default_requests,
    pod_total,
    requests_without_overhead,
)

_ONE = parse_quantity("1")


def limit_faults(spec: PodSpec, items: Sequence[LimitRangeItem]) -> Iterator[str]:
    defaults = default_requests(items)
    default_limits = _default_limits(items)

    def limits_of(container: Container) -> Counter[str]:
        return amounts({**default_limits, **container.resources.limits})

    containers = (*spec.init_containers, *spec.containers)
    zeros: dict[str, int] = {}  # a sum drops a limit of 0, but it is a limit
    for each in containers:
        zeros |= dict.fromkeys(limits_of(each), 0)
    own_limits = amounts(spec.resources.limits if spec.resources else {})
    pod_limits = Counter({**zeros, **pod_total(spec, limits_of), **own_limits})
    for item in items:
        if item.type == "Pod":
            yield from _faults("a pod", requests_without_overhead(spec, defaults), pod_limits, item)
        elif item.type == "Container":
            for each in containers:
                yield from _faults(f"container {each.name}", container_requests(each, defaults), limits_of(each), item)
    for each in containers:
        yield from _above_default_limits(each, container_requests(each, defaults), default_limits)


def _default_limits(items: Sequence[LimitRangeItem]) -> dict[str, str]:
    defaults: dict[str, str] = {}
    for item in items:
        if item.type == "Container":
            defaults = item.max | item.default | defaults
    return defaults


def _faults(who: str, requests: Counter[str], limits: Counter[str], item: LimitRangeItem) -> Iterator[str]:
    def requesting(name: str) -> str:
        return f"{who} requests {format_quantity(requests[name], name)} {name}"

    def limited(name: str) -> str:
        return f"{who} has a limit of {format_quantity(limits[name], name)} {name}"

    for name, least in item.min.items():
        if requests[name] < parse_quantity(least):
            yield f"{requesting(name)}, below the minimum of {least}"
        elif name in limits and limits[name] < parse_quantity(least):
            yield f"{limited(name)}, below the minimum of {least}"
    for name, most in item.max.items():
        if requests[name] > parse_quantity(most):
            yield f"{requesting(name)}, above the maximum of {most}"
        elif name not in limits:
            yield f"{who} sets no limit of {name}, and must set one of at most {most}"
        elif limits[name] > parse_quantity(most):
            yield f"{limited(name)}, above the maximum of {most}"
    for name, ratio in item.max_limit_request_ratio.items():
        if not (requests[name] and limits[name]):
            yield f"{who} must have a request of {name}, and a limit of at most {ratio} times that"
        elif limits[name] * _ONE > requests[name] * parse_quantity(ratio):
            yield f"{limited(name)}, which is more than {ratio} times its request"


def _above_default_limits(container: Container, requests: Counter[str], defaults: Mapping[str, str]) -> Iterator[str]:
    for name, default in defaults.items():
        if name not in container.resources.limits and requests[name] > parse_quantity(default):
            request = f"{format_quantity(requests[name], name)} {name}"
            yield f"container {container.name} requests {request} and sets no limit, but the default limit is {default}"
