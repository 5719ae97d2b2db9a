"""When a Job is expected to start and to end, and what that rests on."""

from collections.abc import Set

from tidegate.answers.durations import DurationSources
from tidegate.answers.readiness import makes_no_progress
from tidegate.answers.snapshot import Model
from tidegate.answers.spans import in_words
from tidegate.answers.stops import leaving_beside, stall_of, stalled_among
from tidegate.api.names import RUN_SECONDS_ANNOTATION
from tidegate.api.timestamps import from_seconds
from tidegate.api.visibility.jobs import Basis, Estimate
from tidegate.playback.forecast import EFFORT, Forecast, Times, forecast
from tidegate.scheduling.view import TreeName, WorkloadView

LATEST = 100 * 365 * 24 * 3600  # a time further ahead is not told

_SOURCES: dict[Basis, str] = {
    "progress": "progress so far",
    "run-seconds": RUN_SECONDS_ANNOTATION,
    "earlier-jobs": "what earlier Jobs of the same CronJob took",
    "limit": "time limits",
}


class Estimator:
    """Makes one forecast for each cohort tree that it is asked about. `trees` is how many share the effort."""

    def __init__(self, model: Model, trees: int = 1) -> None:
        self._model = model
        self._effort = EFFORT // max(1, trees)
        if model.visibility != "cluster":
            self._effort = 0  # a forecast would let a Job grow into quota that hidden ones wait for
        self._durations = DurationSources(model)
        self._stalls: dict[TreeName, bool] = {}

    def of(self, key: str) -> Estimate | None:
        """Estimate a Workload's times. None is for one that is not in line, can never fit, or is stopping."""
        entry = self._model.view.workload(key)
        if entry is None or (entry.grant and not entry.planned_pods):
            return None
        if entry.held_pods:
            return self._of_running(entry)
        return self._of_waiting(entry)

    def _of_running(self, entry: WorkloadView) -> Estimate | None:
        context = self._model.context(entry.key)
        if stall_of(context, self._model):
            return None
        times = self._forecast(entry).times[entry.key]
        if times.end is None and makes_no_progress(context):
            return Estimate(message="Its end cannot be estimated, and it keeps its quota meanwhile")
        return _estimate(times, self._model.now, waits=False)

    def _of_waiting(self, entry: WorkloadView) -> Estimate | None:
        model = self._model
        if model.visibility != "cluster":
            hidden = "part of the cluster is" if model.snapshot.has_every_job else "other Jobs are"
            return Estimate(message=f"Its start cannot be estimated while {hidden} hidden from you")
        if model.view.never_fits(entry.key):
            return None
        if model.view.never_fits_nodes(entry.key):
            return Estimate(message="It cannot start on the present nodes, even once every Job on them has ended")
        if self._has_stall(entry):
            return Estimate(message="Its start cannot be estimated while pods that were told to stop have not")
        found = self._forecast(entry)
        times = found.times.get(entry.key)
        if times is None or (times.start or 0) > model.now + LATEST:
            return Estimate(message=_why_no_start(found))
        return _estimate(times, model.now, waits=True)

    def _forecast(self, entry: WorkloadView) -> Forecast:
        model = self._model
        asked = self._tree_of(entry), self._effort
        if asked not in model.forecasts:
            model.forecasts[asked] = forecast(
                model.view, entry.queue, self._durations.of, model.catalog.checks_on, self._effort
            )
        return model.forecasts[asked]

    def _has_stall(self, entry: WorkloadView) -> bool:
        """Whether a forecast of its tree would count on a stop that is not happening."""
        tree = self._tree_of(entry)
        if tree not in self._stalls:
            self._stalls[tree] = bool(stalled_among(leaving_beside(entry, self._model), self._model))
        return self._stalls[tree]

    def _tree_of(self, entry: WorkloadView) -> TreeName:
        return self._model.view.queue(entry.queue).tree


def _why_no_start(found: Forecast) -> str:
    if not found.is_whole:
        return "Its start is not estimated: too much happens before it for the forecast to reach it"
    if not found.unknown:
        return "It has no estimated start: it would still wait after all that runs has ended"
    unknown = f"Jobs that have neither a limit nor {RUN_SECONDS_ANNOTATION}, or whose pods do not run or do not stop"
    return f"Its start cannot be estimated: it waits for {unknown}"


def _estimate(times: Times, now: float, *, waits: bool) -> Estimate:
    """Put a Workload's times into figures and words."""
    estimate = Estimate()
    sentences = []
    bases = set(times.start_rests_on)
    if times.start is not None:
        estimate.start = from_seconds(times.start)
        estimate.start_in_seconds = max(0, round(times.start - now))
        sentences += _about_start(times, estimate.start_in_seconds, waits=waits)
    if times.end is not None and times.end_rests_on and times.end < now + LATEST:
        estimate.end = from_seconds(times.end)
        estimate.end_in_seconds = max(0, round(times.end - now))
        when = in_words(estimate.end_in_seconds)
        if times.end_rests_on == "limit":
            sentences.append(f"Its limit ends it in {when}")
        else:
            not_yet_named = {times.end_rests_on} - bases
            sentences.append(f"It should end in {when}{_going_by(not_yet_named)}")
        bases.add(times.end_rests_on)
    elif times.start is None:
        sentences.append(f"Its end cannot be estimated: {_why_no_end(times)}")
    estimate.rests_on = tuple(basis for basis in _SOURCES if basis in bases)
    estimate.message = ". ".join(sentences)
    return estimate


def _about_start(times: Times, in_seconds: int, *, waits: bool) -> list[str]:
    if in_seconds:
        when = f"in {in_words(in_seconds)}"
    elif waits:
        when = "once other pods have stopped"  # or else it would have its quota already
    else:
        when = "now"
    sentences = [f"It should start {when}{_going_by(times.start_rests_on)}, if no other Job arrives"]
    if times.unknown and in_seconds:
        jobs = "1 Job" if times.unknown == 1 else f"any of {times.unknown} Jobs"
        sentences.append(f"It may start sooner if {jobs} of unknown duration ends")
    return sentences


def _why_no_end(times: Times) -> str:
    if times.is_evicted:
        return "it will be preempted"
    return f"it has neither a limit nor {RUN_SECONDS_ANNOTATION}, or has outlasted that"


def _going_by(bases: Set[Basis]) -> str:
    """A clause that names these sources, or "" if there are none."""
    if not bases:
        return ""
    sources = [words for basis, words in _SOURCES.items() if basis in bases]
    return f", going by {' and '.join(sources)}"
