"""The counters and histograms of one LocalQueue or cohort. They are kept together, so that they go in one step."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from tidegate.runtime.exposition import Family, Sample, labels

_BOUNDS = (1, *(2.5 * 2**n for n in range(13)))  # Kueue's
_BUCKET_LABELS = (*(labels(le=f"{bound:g}") for bound in _BOUNDS), labels(le="+Inf"))


def _count(name: str, text: str) -> Family:
    return Family(f"kueue_{name}_workloads_total", text, "counter")


def _wait(name: str, text: str) -> Family:
    return Family(f"kueue_local_queue_{name}_wait_time_seconds", text, "histogram")


RESERVED = _count("local_queue_quota_reserved", "Workloads given quota.")
ADMITTED = _count("local_queue_admitted", "Workloads admitted.")
EVICTED = _count("local_queue_evicted", "Workloads evicted.")
FINISHED = _count("local_queue_finished", "Workloads that have finished.")
ADMITTED_BELOW = _count("cohort_subtree_admitted", "Workloads admitted in the queues below.")
UNTIL_RESERVED = _wait("quota_reserved", "From being queued to getting quota.")
UNTIL_ADMITTED = _wait("admission", "From being queued to admission.")
UNTIL_READY = _wait("ready", "From being queued until the pods are ready.")
FOR_CHECKS = _wait("admission_checks", "From getting quota to admission, where there are admission checks.")
FOR_PODS = _wait("admitted_until_ready", "From admission until the pods are ready.")

COUNTERS = (RESERVED, ADMITTED, EVICTED, FINISHED, ADMITTED_BELOW)
HISTOGRAMS = (UNTIL_RESERVED, UNTIL_ADMITTED, UNTIL_READY, FOR_CHECKS, FOR_PODS)


@dataclass(slots=True)
class _Histogram:
    counts: list[int] = field(default_factory=lambda: [0] * len(_BUCKET_LABELS))  # each bucket's own
    total: float = 0.0


class Tally:
    """Series go by their family and their own labels, as `exposition.labels` writes them."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[Family, str]] = Counter()
        self._histograms: dict[tuple[Family, str], _Histogram] = defaultdict(_Histogram)

    def count(self, family: Family, own_labels: str) -> None:
        self._counts[family, own_labels] += 1

    def observe(self, family: Family, own_labels: str, seconds: float) -> None:
        histogram = self._histograms[family, own_labels]
        histogram.counts[bisect_left(_BOUNDS, seconds)] += 1
        histogram.total += seconds

    def samples(self, shared: str) -> Iterator[Sample]:
        for (family, own), count in self._counts.items():
            yield Sample(family, f"{shared},{own}", count)
        for (family, own), histogram in self._histograms.items():
            series = f"{shared},{own}"
            for bucket, count in zip(_BUCKET_LABELS, accumulate(histogram.counts), strict=True):
                yield Sample(family, f"{series},{bucket}", count, "_bucket")
            yield Sample(family, series, sum(histogram.counts), "_count")
            yield Sample(family, series, histogram.total, "_sum")
