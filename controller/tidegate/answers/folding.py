"""Makes a long list of Jobs short: by choosing some, and by folding the Jobs of a sweep into one row."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from tidegate.answers.brief import unready_reason
from tidegate.answers.unnamed import is_unnamed, together
from tidegate.api.visibility.jobs import WITHOUT_QUOTA, Estimate, JobSummary

FEWEST_FOLDED = 4
MOST_NAMED = 3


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
    of_others = [name for name, _ in jobs if is_unnamed(name)]
    named = [(name, series) for name, series in jobs if not is_unnamed(name)]
    sizes = Counter(series for _, series in named)
    counts = Counter[str]()  # by the series, where that is large enough to fold, or else by the Job
    for name, series in named:
        is_folded = series and sizes[series] >= FEWEST_FOLDED
        counts[series if is_folded else name] += 1

    words = []
    left_out = len(named)
    for name, count in islice(counts.items(), MOST_NAMED):
        short_name = name.removeprefix(f"{namespace}/")
        words.append(f"{count} of {short_name}" if count > 1 else short_name)
        left_out -= count
    if left_out:
        words.append(f"{left_out} more")
    if of_others:
        words.append(together(of_others))
    if len(words) <= 1:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"
