"""Reads a job's pause before a growth, and keeps what it has learned in the Workload's status."""

import math
from dataclasses import replace

from tidegate.api.timestamps import from_seconds, seconds_of
from tidegate.api.workload import Growth, WorkloadStatus
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling import NO_PAUSE, SHORTEST_PAUSE, GrowthPause


def pause_of(context: ReconcileContext) -> GrowthPause:
    job = context.job
    if job is None or not job.resizable:
        return NO_PAUSE
    if not job.has_ranks:
        return GrowthPause(job.grow_after or 0)
    least = SHORTEST_PAUSE if job.grow_after is None else job.grow_after
    stored = context.status.growth or Growth()
    grew_at = seconds_of(stored.last_at) or math.inf
    taken_back_at = seconds_of(stored.taken_back_at) or math.inf
    resized_at = seconds_of(stored.resized_at) or -math.inf
    return GrowthPause(least, True, stored.pause_seconds or 0, grew_at, taken_back_at, resized_at)


def with_pause(status: WorkloadStatus, pause: GrowthPause) -> WorkloadStatus:
    if not pause.learns:
        return status
    growth = Growth(
        pause_seconds=pause.learned or None,
        last_at=stored_time(pause.grew_at),
        taken_back_at=stored_time(pause.taken_back_at),
        resized_at=stored_time(pause.resized_at),
    )
    return replace(status, growth=None if growth == Growth() else growth)


def stored_time(moment: float) -> str | None:
    """The timestamp for a time of the scheduler, which has infinity for none."""
    return from_seconds(moment) if math.isfinite(moment) else None
