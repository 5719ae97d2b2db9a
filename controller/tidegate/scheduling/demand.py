"""What a Workload asks for. Equal demands are one shape: when the first does not fit, the rest are skipped."""

from typing import NamedTuple

Slot = tuple[str, str]  # (flavor, resource)
Usage = dict[Slot, int]  # in thousandths, like every amount in this package
Counts = tuple[int, ...]  # pods, one number for each pod set
NodeTest = tuple[str, str, tuple[str, ...]]  # (label, operator, values)


class Placement(NamedTuple):
    """Where a pod may run."""

    selector: tuple[tuple[str, str], ...] = ()
    affinity: tuple[tuple[NodeTest, ...], ...] = ()  # a node must pass every test of any one term
    tolerations: tuple[tuple[str, str, str, str], ...] = ()  # (key, operator, value, effect)


class PodSet(NamedTuple):
    requests: tuple[tuple[str, int], ...]  # of one pod, by resource name, without zeros
    wanted: int
    minimum: int
    placement: Placement = Placement()


class Demand(NamedTuple):
    pod_sets: tuple[PodSet, ...]
    priority: int = 0
    resizable: bool = False  # only with a single pod set

    @property
    def slack(self) -> int:
        """How many pods it can do without."""
        return sum(pods.wanted - pods.minimum for pods in self.pod_sets)

    def counts(self, fewer: int) -> Counts:
        """The wanted counts less `fewer` pods of the slack, which the pod sets give up in proportion."""
        slack = self.slack or 1
        return tuple(pods.wanted - (pods.wanted - pods.minimum) * fewer // slack for pods in self.pod_sets)


def scaled(unit: Usage, times: int) -> Usage:
    return {slot: amount * times for slot, amount in unit.items()}


def units_to_cover(amount: int, unit: int) -> int:
    return -(-amount // unit)
