"""A job with the times that its annotations give. They are in milliseconds here."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tidegate.api.meta import Object
from tidegate.api.names import (
    ARRIVAL_SECONDS_ANNOTATION,
    RESIZE_SECONDS_ANNOTATION,
    RUN_SECONDS_ANNOTATION,
    STOP_SECONDS_ANNOTATION,
)
from tidegate.api.spelling import nearest
from tidegate.integrations.generic import GenericJob
from tidegate.playback.clock import MAX_SECONDS, SECOND
from tidegate.state.pods import longest_charged_stop

TIMINGS = (ARRIVAL_SECONDS_ANNOTATION, RUN_SECONDS_ANNOTATION, STOP_SECONDS_ANNOTATION, RESIZE_SECONDS_ANNOTATION)

_USUAL_GRACE = 30  # Kubernetes' default for terminationGracePeriodSeconds


class TimingError(ValueError):
    """An annotation that gives a time is missing or wrong. The message reads "field: cause"."""


class Submission(NamedTuple):
    key: str
    job: GenericJob
    arrival: int
    run: int  # of one pod, or of any other kind than Job at its full size
    stop: int = 0  # how long a pod takes to stop
    sources: Sequence[Object] = ()  # the objects that its owner sends; none for a job out of a history
    stall: int | None = None  # for how long a resize stalls it, if it says

    def charged_stop(self, stop_timeout: float | None) -> int:
        """How long a pod keeps its quota once it is told to stop, given the Configuration's `podStopTimeout`."""
        if not self.stop:
            return 0
        grace = self.job.pod_sets[self.job.elastic].template.spec.termination_grace_period_seconds
        if not isinstance(grace, int):
            grace = _USUAL_GRACE
        return min(self.stop, round(longest_charged_stop(max(0, grace), stop_timeout) * SECOND))


def submission(key: str, job: GenericJob, sources: Sequence[Object]) -> Submission:
    """Read the times of a job, which those objects make up. A pod template's annotation wins over the job's own."""
    times: dict[str, int] = {}
    for field, annotations in annotations_of(job).items():
        for name, text in annotations.items():
            if name in TIMINGS:
                times[name] = _milliseconds(f"{field}[{name}]", text)
            elif meant := _timing_meant_by(name):
                raise TimingError(f"{field}[{name}]: unknown annotation; did you mean {meant!r}?")
    if RUN_SECONDS_ANNOTATION not in times:
        cause = f"{RUN_SECONDS_ANNOTATION} is required, to say how long one pod runs"
        raise TimingError(f"spec.template.metadata.annotations: {cause}")
    arrival = times.get(ARRIVAL_SECONDS_ANNOTATION, 0)
    run = max(1, times[RUN_SECONDS_ANNOTATION])
    stop = times.get(STOP_SECONDS_ANNOTATION, 0)
    return Submission(key, job, arrival, run, stop, sources, times.get(RESIZE_SECONDS_ANNOTATION))


def annotations_of(job: GenericJob) -> dict[str, dict[str, str]]:
    """The job's own annotations and then its templates', by their paths."""
    found = {"metadata.annotations": job.metadata.annotations}
    for path, template in job.templates.items():
        found[f"{path}.metadata.annotations"] = template.metadata.annotations
    return found


def _timing_meant_by(name: str) -> str | None:
    """The annotation of ours that this one is a misspelling of, if any."""
    if "sec" not in name and "arriv" not in name:  # a quick way out, since `nearest` is slow
        return None
    ending = name.rpartition("/")[2]
    for known in TIMINGS:
        if known.endswith(f"/{ending}"):
            return known
    return nearest(name, TIMINGS, likeness=0.85)


def _milliseconds(field: str, text: str) -> int:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= MAX_SECONDS:
        raise TimingError(f"{field}: must be a number of seconds from 0 to 1e10, such as 90 or 0.5, not {text[:64]!r}")
    return round(seconds * SECOND)
