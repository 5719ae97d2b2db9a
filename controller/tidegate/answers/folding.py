"""Makes a long list of Jobs short: by choosing some, and by folding the Jobs of a sweep into one row."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain, islice

from tidegate.answers.estimates import Estimate
from tidegate.answers.summary import WITHOUT_QUOTA, JobSummary, unready_reason
from tidegate.api.meta import LabelSelector

FEWEST_FOLDED = 4
MOST_NAMED = 3
UNREADY = "unready"  # it can be asked for like a state


@dataclass(frozen=True, kw_only=True)
class JobFilter:
    """A Job must pass every test that is given, each by any of its values."""

    patterns: Sequence[str] = ()  # of its name, as in a shell
    queues: Sequence[str] = ()  # LocalQueues or ClusterQueues
    flavors: Sequence[str] = ()
    states: Sequence[str] = ()
    selector: LabelSelector | None = None

    def passes(self, job: JobSummary, labels: Mapping[str, str], other_names: Iterable[str]) -> bool:
        if self.patterns and not any(self._matches(key) for key in chain([job.job], other_names)):
            return False
        if self.queues and job.cluster_queue not in self.queues and job.local_queue not in self.queues:
            return False
        if self.flavors and not any(flavor in self.flavors for flavor in flavors_of([job])):
            return False
        is_wanted_as_unready = UNREADY in self.states and job.lacks_ready_pods
        if self.states and job.state not in self.states and not is_wanted_as_unready:
            return False
        return self.selector is None or self.selector.matches(labels)

    def _matches(self, key: str) -> bool:
        """Whether a pattern matches NAMESPACE/KIND/NAME: as a whole, without the namespace, or by the name alone."""
        _, _, without_namespace = key.partition("/")
        _, _, name = key.rpartition("/")
        return any(fnmatchcase(form, pattern) for form in (key, without_namespace, name) for pattern in self.patterns)


def fold(jobs: Iterable[JobSummary]) -> list[list[JobSummary]]:
    """Rows in the Jobs' order. Jobs of one series that fare alike share a row, at the place of the first."""
    keyed = [(_likeness(job), job) for job in jobs]
    sizes = Counter(key for key, _ in keyed)
    rows: dict[object, list[JobSummary]] = {}
    for key, job in keyed:
        if job.series and sizes[key] >= FEWEST_FOLDED:
            rows.setdefault(key, []).append(job)
        else:
            rows[job.workload] = [job]
    return list(rows.values())


def _likeness(job: JobSummary) -> tuple[object, ...]:
    """Return a value that is equal for Jobs that may share a row."""
    readiness = (unready_reason(job), job.ready == 0)
    return job.series, job.state, job.reason, readiness, job.cluster_queue, job.priority, job.wanted


def flavors_of(row: Sequence[JobSummary]) -> list[str]:
    """The flavors that a row's Jobs have or, while they wait, could get."""
    return sorted({flavor for job in row for flavor in job.flavors or job.possible_flavors})


def soonest(row: Sequence[JobSummary]) -> tuple[int | None, bool]:
    """The seconds until the first of a row's Jobs starts or, if they run, ends; and whether others come later."""
    estimates = [job.estimate or Estimate() for job in row]
    if row[0].state in WITHOUT_QUOTA:
        times = {estimate.start_in_seconds for estimate in estimates}
    else:
        times = {estimate.end_in_seconds for estimate in estimates}
    known = [seconds for seconds in times if seconds is not None]
    return min(known, default=None), len(times) > 1


def some_of(items: Sequence[str], more: str = "more") -> str:
    """The first few items, and how many `more` there are."""
    shown = ", ".join(items[:MOST_NAMED])
    if len(items) <= MOST_NAMED:
        return shown
    return f"{shown} and {len(items) - MOST_NAMED} {more}"


def some_jobs(jobs: Sequence[tuple[str, str]], namespace: str = "") -> str:
    """Words for many Jobs, given as (name, series), such as "train, 24 of sweep-* and 3 more"."""
    sizes = Counter(series for _, series in jobs)
    counts = Counter[str]()  # by the series, where that is large enough to fold, or else by the Job
    for name, series in jobs:
        is_folded = series and sizes[series] >= FEWEST_FOLDED
        counts[series if is_folded else name] += 1

    words = []
    unnamed = len(jobs)
    for name, count in islice(counts.items(), MOST_NAMED):
        short_name = name.removeprefix(f"{namespace}/")
        words.append(f"{count} of {short_name}" if count > 1 else short_name)
        unnamed -= count
    if unnamed:
        words.append(f"{unnamed} more")
    if len(words) <= 1:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"
