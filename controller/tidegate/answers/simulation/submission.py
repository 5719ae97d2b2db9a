"""A Job with the times that its annotations give. Virtual time is in whole milliseconds, so that ties are exact."""

import math
from typing import NamedTuple

from tidegate.api.job import Job
from tidegate.api.names import ARRIVAL_SECONDS_ANNOTATION, RUN_SECONDS_ANNOTATION, STOP_SECONDS_ANNOTATION
from tidegate.api.spelling import nearest
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import GenericJob
from tidegate.scheduling import SECOND as SECOND
from tidegate.state.pods import OVERDUE_AFTER

MAX_SECONDS = 10**10
TIMINGS = (ARRIVAL_SECONDS_ANNOTATION, RUN_SECONDS_ANNOTATION, STOP_SECONDS_ANNOTATION)

_USUAL_GRACE = 30
_ON_JOB, _ON_PODS = "metadata.annotations", "spec.template.metadata.annotations"


class TimingError(ValueError):
    """It reads "field: cause"."""


class Submission(NamedTuple):
    key: str
    job: GenericJob
    arrival: int
    run: int  # of one pod
    stop: int  # no longer than the controller would wait

    @property
    def is_elastic(self) -> bool:
        """Whether it has a minimum, for a pod set that runs any pod."""
        return bool(self.job.minimum and self._pods_that_run(self.job.elastic))

    @property
    def size(self) -> int:
        """The pods that share its work: those of the elastic pod set, or without one all."""
        if self.is_elastic:
            return self._pods_that_run(self.job.elastic)
        return sum(map(self._pods_that_run, range(len(self.job.pod_sets))))

    def _pods_that_run(self, pod_set: int) -> int:
        wanted = self.job.pod_sets[pod_set].wanted
        return min(wanted, self.job.work_left(wanted, pod_set))


def submission(key: str, source: Job | GenericJob) -> Submission:
    job = BatchJob(source) if isinstance(source, Job) else source
    times: dict[str, int] = {}
    for field, annotations in annotations_of(job).items():
        for name, text in annotations.items():
            if name in TIMINGS:
                times[name] = _milliseconds(f"{field}[{name}]", text)
            elif meant := _misspelt(name):
                raise TimingError(f"{field}[{name}]: unknown annotation; did you mean {meant!r}?")
    if RUN_SECONDS_ANNOTATION not in times:
        raise TimingError(f"{_ON_PODS}: {RUN_SECONDS_ANNOTATION} is required, to say how long one pod runs")
    arrival, run, stop = (times.get(name, 0) for name in TIMINGS)
    grace = job.pod_sets[job.elastic].template.spec.termination_grace_period_seconds
    given_up = ((max(0, grace) if isinstance(grace, int) else _USUAL_GRACE) + OVERDUE_AFTER) * SECOND
    return Submission(key, job, arrival, max(1, run), min(stop, round(given_up)))


def annotations_of(job: GenericJob) -> dict[str, dict[str, str]]:
    """The job's own annotations and then its templates', by their paths."""
    templates = {f"{path}.{_ON_JOB}": template.metadata.annotations for path, template in job.templates.items()}
    return {_ON_JOB: job.metadata.annotations} | templates


def _misspelt(name: str) -> str | None:
    if "sec" not in name and "arriv" not in name:
        return None
    same_ending = (known for known in TIMINGS if known.partition("/")[2] == name.rpartition("/")[2])
    return next(same_ending, None) or nearest(name, TIMINGS, likeness=0.85)


def _milliseconds(field: str, text: str) -> int:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= MAX_SECONDS:
        raise TimingError(f"{field}: must be a number of seconds from 0 to 1e10, such as 90 or 0.5, not {text[:64]!r}")
    return round(seconds * SECOND)
