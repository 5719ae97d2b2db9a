"""When a Job is expected to start and to end, and what that rests on."""

from dataclasses import dataclass
from functools import cache

from tidegate.answers.durations import DurationSources
from tidegate.answers.readiness import makes_no_progress
from tidegate.answers.snapshot import Model
from tidegate.answers.spans import in_words
from tidegate.answers.stops import leaving_beside, stall_of, stalled_among
from tidegate.api.names import RUN_SECONDS_ANNOTATION
from tidegate.api.timestamps import from_seconds
from tidegate.scheduling import EFFORT, Basis, Forecast, Times, WorkloadInfo, about_nodes, never_fits

LATEST = 100 * 365 * 24 * 3600  # a time further ahead is not told

_SOURCES: dict[Basis, str] = {
    "progress": "progress so far",
    "run-seconds": RUN_SECONDS_ANNOTATION,
    "earlier-jobs": "what earlier Jobs of the same CronJob took",
    "limit": "time limits",
}


@dataclass(slots=True, kw_only=True)
class Estimate:
    """A time that cannot be told is None. So is the start of a Job that already has quota."""

    start: str | None = None
    start_in_seconds: int | None = None
    end: str | None = None
    end_in_seconds: int | None = None
    rests_on: tuple[Basis, ...] = ()  # where the durations behind these times come from
    message: str = ""  # all of it in words, or why there is no time


class Estimator:
    """Makes one forecast for each cohort tree that it is asked about. `trees` is how many share the effort."""

    def __init__(self, model: Model, trees: int = 1) -> None:
        self._model, self._effort = model, EFFORT // max(1, trees)
        self._durations = DurationSources(model)
        self._never_fits = cache(never_fits)
        self._forecasts: dict[object, Forecast] = {}
        self._stalls: dict[object, bool] = {}

    def of(self, key: str) -> Estimate | None:
        """None for a Workload that is not in line, can never fit, or is stopping."""
        model = self._model
        if (entry := model.scheduler.workloads.get(key)) is None or (entry.grant and not entry.grant.planned):
            return None
        queue, waits = model.scheduler.queues[entry.queue], not (entry.grant and entry.grant.held)
        if waits and model.visibility != "cluster":
            return Estimate(message=f"Its start cannot be estimated while {_hidden_part(model)} hidden from you")
        if waits and self._never_fits(entry.demand, queue):
            return None
        if waits and any(about_nodes(entry.demand, queue, "empty")):
            return Estimate(message="It cannot start on the present nodes, even once every Job on them has ended")
        if waits and self._has_stall(entry):
            return Estimate(message="Its start cannot be estimated while pods that were told to stop have not")
        if not waits and stall_of(model.context(key), model):
            return None
        if queue.tree not in self._forecasts:
            # With others hidden, a forecast would let it grow into quota that they wait for.
            effort = self._effort if model.visibility == "cluster" else 0
            self._forecasts[queue.tree] = model.scheduler.forecast(entry.queue, model.now, self._durations.of, effort)
        forecast = self._forecasts[queue.tree]
        times = forecast.times.get(key)
        if times is None or (times.start or 0) > model.now + LATEST:
            return Estimate(message=_no_start(forecast))
        if not waits and times.end is None and makes_no_progress(model.context(key)):
            return Estimate(message="Its end cannot be estimated, and it keeps its quota meanwhile")
        return _estimate(times, model.now, waits)

    def _has_stall(self, entry: WorkloadInfo) -> bool:
        """Whether a forecast of its tree would count on a stop that is not happening."""
        tree = self._model.scheduler.queues[entry.queue].tree
        if tree not in self._stalls:
            self._stalls[tree] = bool(stalled_among(leaving_beside(entry, self._model), self._model))
        return self._stalls[tree]


def _hidden_part(model: Model) -> str:
    return "part of the cluster is" if model.snapshot.has_every_job else "other Jobs are"


def _no_start(forecast: Forecast) -> str:
    if not forecast.is_whole:
        return "Its start is not estimated: too much happens before it for the forecast to reach it"
    if not forecast.unknown:
        return "It has no estimated start: it would still wait after all that runs has ended"
    unknown = f"Jobs that have neither a limit nor {RUN_SECONDS_ANNOTATION}, or whose pods do not run or do not stop"
    return f"Its start cannot be estimated: it waits for {unknown}"


def _estimate(times: Times, now: float, waits: bool) -> Estimate:
    estimate, sentences, bases = Estimate(), [], set(times.start_rests_on)
    if times.start is not None:
        estimate.start, estimate.start_in_seconds = from_seconds(times.start), max(0, round(times.start - now))
        soonest = "once other pods have stopped" if waits else "now"  # or it would have its quota already
        when = f"in {in_words(estimate.start_in_seconds)}" if estimate.start_in_seconds else soonest
        sentences.append(f"It should start {when}{_going_by(bases)}, if no other Job arrives")
        if times.unknown and estimate.start_in_seconds:
            jobs = "1 Job" if times.unknown == 1 else f"any of {times.unknown} Jobs"
            sentences.append(f"It may start sooner if {jobs} of unknown duration ends")
    if times.end is not None and times.end_rests_on and times.end < now + LATEST:
        estimate.end, estimate.end_in_seconds = from_seconds(times.end), max(0, round(times.end - now))
        when, new = in_words(estimate.end_in_seconds), {times.end_rests_on} - bases
        by_limit, bases = times.end_rests_on == "limit", bases | new
        sentences.append(f"Its limit ends it in {when}" if by_limit else f"It should end in {when}{_going_by(new)}")
    elif times.start is None:
        has_none = f"it has neither a limit nor {RUN_SECONDS_ANNOTATION}, or has outlasted that"
        sentences.append(f"Its end cannot be estimated: {'it will be preempted' if times.is_evicted else has_none}")
    estimate.rests_on, estimate.message = tuple(basis for basis in _SOURCES if basis in bases), ". ".join(sentences)
    return estimate


def _going_by(bases: set[Basis]) -> str:
    return f", going by {' and '.join(words for basis, words in _SOURCES.items() if basis in bases)}" if bases else ""
