"""A Workload's size, which is a count of pods for each pod set, and the sizes that it can have."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# Two sizes of one Workload differ only in its elastic pod set, so `<` says which is smaller.
Counts = tuple[int, ...]

NO_PODS: Counts = ()  # of a Workload that is evicted, or has yet to start. It is false, and below every size


def pods_in(counts: Counts, pod_set: int) -> int:
    return counts[pod_set] if counts else 0


def with_pods(counts: Counts, pod_set: int, pods: int) -> Counts:
    """The counts with another number of pods in one pod set."""
    return (*counts[:pod_set], pods, *counts[pod_set + 1 :])


def fewest(first: Counts, second: Counts) -> Counts:
    """The lower count of each pod set, or NO_PODS if either is that."""
    return tuple(map(min, first, second))


def rounded_to_a_step(pods: int, steps: Sequence[int]) -> int:
    """The highest of the steps that is no more than that many pods, or 0. With no steps, any count will do."""
    if not steps:
        return pods
    within = bisect_left(steps, pods + 1)
    return steps[within - 1] if within else 0


@dataclass(slots=True)
class Sizes:
    """The sizes that a Workload can have, the smallest first. Every search for a size goes through them."""

    counts: Counts  # any one size, for the pod sets that are fixed
    elastic: int  # the index of the pod set that is not
    steps: Sequence[int]  # the counts that it can have
    most: int  # which cuts the last step short, as when a Job of 2, 4 or 8 pods has work left for 7

    @classmethod
    def between(cls, counts: Counts, elastic: int, least: int, most: int, steps: Sequence[int]) -> "Sizes":
        """The sizes within these bounds. With no `steps`, every count is one. If there are any, one reaches `most`."""
        if not steps:
            return cls(counts, elastic, range(least, most + 1), most)
        first = bisect_left(steps, least)
        last = bisect_left(steps, most)
        return cls(counts, elastic, steps[first : last + 1], most)

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: int) -> Counts:
        return with_pods(self.counts, self.elastic, min(self.steps[index], self.most))

    def at_least(self, pods: int) -> "Sizes":
        """Those with that many elastic pods, or more."""
        first = bisect_left(self.steps, pods) if pods <= self.most else len(self)
        return Sizes(self.counts, self.elastic, self.steps[first:], self.most)

    def at_most(self, pods: int) -> "Sizes":
        """Those with that many elastic pods, or fewer."""
        end = bisect_left(self.steps, pods + 1) if pods < self.most else len(self)
        return Sizes(self.counts, self.elastic, self.steps[:end], self.most)

    def above(self, counts: Counts) -> "Sizes":
        return self.at_least(pods_in(counts, self.elastic) + 1)

    def below(self, counts: Counts) -> "Sizes":
        return self.at_most(pods_in(counts, self.elastic) - 1)

    def rounded_down(self, pods: int) -> Counts:
        """The largest size with at most that many elastic pods, or else the smallest. There must be one."""
        within = self.at_most(pods)
        return within[-1] if within else self[0]

    def largest(self, test: Callable[[Counts], bool]) -> Counts | None:
        """The largest size that passes a test which all smaller ones pass too."""
        passing = bisect_left(range(len(self)), True, key=lambda index: not test(self[index]))
        return self[passing - 1] if passing else None

    def smallest(self, test: Callable[[Counts], bool]) -> Counts | None:
        """The smallest size that passes a test which all larger ones pass too."""
        failing = bisect_left(range(len(self)), True, key=lambda index: test(self[index]))
        return self[failing] if failing < len(self) else None
