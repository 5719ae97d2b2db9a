"""Makes a long list of Jobs short: by choosing some, and by folding the Jobs of a sweep into one row."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain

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

    def passes(self, job: JobSummary, labels: Mapping[str, str], other_names: Iterable[str] = ()) -> bool:
        keys = chain([job.job], other_names)
        names = (name for key in keys for name in (key, key.partition("/")[2], key.rpartition("/")[2]))
        return (
            (not self.patterns or any(fnmatchcase(name, pattern) for name in names for pattern in self.patterns))
            and (not self.queues or job.cluster_queue in self.queues or job.local_queue in self.queues)
            and (not self.flavors or any(name in self.flavors for name in flavors_of([job])))
            and (not self.states or job.state in self.states or (UNREADY in self.states and job.lacks_ready_pods))
            and (self.selector is None or self.selector.matches(labels))
        )


def fold(jobs: Iterable[JobSummary]) -> list[list[JobSummary]]:
    """Rows in the Jobs' order. Jobs of one series that fare alike share a row, at the place of the first."""
    keyed = [(_likeness(job), job) for job in jobs]
    sizes = Counter(key for key, _ in keyed)
    rows: dict[object, list[JobSummary]] = {}
    for key, job in keyed:
        rows.setdefault(key if job.series and sizes[key] >= FEWEST_FOLDED else job.workload, []).append(job)
    return list(rows.values())


def _likeness(job: JobSummary) -> tuple[object, ...]:
    readiness = unready_reason(job), job.ready == 0
    return job.series, job.state, job.reason, readiness, job.cluster_queue, job.priority, job.wanted


def flavors_of(row: Sequence[JobSummary]) -> list[str]:
    """The flavors that a row's Jobs have or, while they wait, could get."""
    return sorted({flavor for job in row for flavor in job.flavors or job.possible_flavors})


def soonest(row: Sequence[JobSummary]) -> tuple[int | None, bool]:
    """The seconds until the first of a row's Jobs starts or, if they run, ends; and whether others come later."""
    estimates = [job.estimate or Estimate() for job in row]
    times = {each.start_in_seconds if row[0].state in WITHOUT_QUOTA else each.end_in_seconds for each in estimates}
    return min((each for each in times if each is not None), default=None), len(times) > 1


def some_of(items: Sequence[str], more: str = "more") -> str:
    """The first few items, and how many `more` there are."""
    shown = ", ".join(items[:MOST_NAMED])
    return f"{shown} and {len(items) - MOST_NAMED} {more}" if len(items) > MOST_NAMED else shown


def some_jobs(jobs: Sequence[tuple[str, str]], namespace: str = "") -> str:
    """Words for many Jobs, given as (name, series), such as "train, 24 of sweep-* and 3 more"."""
    sizes = Counter(series for _, series in jobs)
    counts = Counter(series if series and sizes[series] >= FEWEST_FOLDED else name for name, series in jobs)
    named = [(name.removeprefix(f"{namespace}/"), count) for name, count in counts.items()][:MOST_NAMED]
    more = len(jobs) - sum(count for _, count in named)
    words = [f"{count} of {name}" if count > 1 else name for name, count in named] + [f"{more} more"] * bool(more)
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
