"""A finished simulation as plain data. Times are in seconds, and amounts in whole units such as cores or bytes."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from tidegate.api.fields import Json
from tidegate.playback.clock import SECOND
from tidegate.playback.simulation.meter import Meter, highest
from tidegate.playback.simulation.replay import size_of
from tidegate.playback.simulation.simulator import SimulatedJob, Simulator
from tidegate.playback.work import full_size
from tidegate.playback.workload import Milestone
from tidegate.scheduling import QuotaNode

SIZES = (1, 2, 4, 8, 16)  # the smallest Job of each class
POINTS = 500  # the most in a curve that is thinned

_UNIT = 1000  # the scheduler counts in thousandths


def figures(name: str, simulation: Simulator, sizes: Sequence[int] = SIZES) -> Json:
    """All that `-o json` prints of one scenario."""
    scheduler = simulation.state.scheduler
    jobs = list(simulation.jobs.values())
    owners = [*scheduler.queues.values(), *scheduler.cohorts.values()]
    in_all = _use(simulation, _nominal_by_resource(owners), simulation.meters, scheduler.queues)
    return {
        "name": name,
        "beganAt": simulation.began / SECOND,
        "endedAt": simulation.ended / SECOND,
        "total": {**_tally(jobs), "resources": in_all},
        "queues": _by_queue(simulation),
        "flavors": _by_flavor(simulation, owners),
        "sizes": _by_size(jobs, sizes),
        "backlog": _backlog(simulation),
        "jobs": [_job(job) for job in jobs],
    }


def curves(simulation: Simulator) -> Json:
    """What the charts draw: usage by queue, by flavor and in all, and each Job's pods, as [seconds, amount] steps."""
    changes: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for (_, resource), meter in simulation.flavor_meters.items():
        changes[resource] += meter.changes()
    totals = {("", resource): Meter.of(each) for resource, each in changes.items()}
    return {
        "usage": _usage_curves(simulation.meters),
        "flavorUsage": _usage_curves(simulation.flavor_meters),
        "totalUsage": _usage_curves(totals),
        "pods": [_in_seconds(job.pods.steps) for job in simulation.jobs.values()],
    }


def _usage_curves(meters: Mapping[tuple[str, str], Meter]) -> list[tuple[str, Json]]:
    """For each queue or flavor, its name and a curve for each resource."""
    usage: dict[str, Json] = defaultdict(dict)
    for (owner, resource), meter in meters.items():
        usage[owner][resource] = [(at / SECOND, level / _UNIT) for at, level in meter.steps]
    return list(usage.items())


def _in_seconds(steps: Iterable[tuple[int, int]]) -> list[list[float]]:
    return [[at / SECOND, level] for at, level in steps]


def _backlog(simulation: Simulator) -> Json:
    """How many Jobs wait: from their arrival, or an eviction, to their next start."""
    changes = []
    for job in simulation.jobs.values():
        if job.state != "Skipped":
            changes.append((job.submission.arrival, +1))
        for milestone in job.milestones:
            if milestone.what == "Started":
                changes.append((milestone.at, -1))
            elif milestone.what == "Preempted":
                changes.append((milestone.at, +1))
    backlog = Meter.of(changes)
    peak_at, peak = highest(backlog.steps)
    backlog.add(0, simulation.ended)  # so that those left waiting count until the end
    return {
        "meanJobs": round(backlog.area / _span(simulation), 3),
        "maxJobs": peak,
        "maxAt": peak_at / SECOND,
        "overTime": _in_seconds(backlog.thinned(POINTS)),
    }


def _by_queue(simulation: Simulator) -> list[Json]:
    jobs: dict[str, list[SimulatedJob]] = defaultdict(list)
    for job in simulation.jobs.values():
        jobs[job.queued.queue].append(job)
    rows = []
    for name, queue in simulation.state.scheduler.queues.items():
        resources = _use(simulation, _nominal_by_resource([queue]), simulation.meters, [name])
        rows.append({"name": name, **_tally(jobs[name]), "resources": resources})
    return rows


def _by_flavor(simulation: Simulator, owners: Iterable[QuotaNode]) -> list[Json]:
    """A row for each flavor. A Job counts under each flavor of its last start."""
    nominal: dict[str, Counter[str]] = defaultdict(Counter)
    for owner in owners:
        for (flavor, resource), quota in owner.quotas.items():
            nominal[flavor][resource] += quota.nominal
    jobs: dict[str, list[SimulatedJob]] = defaultdict(list)
    for job in simulation.jobs.values():
        for flavor in job.flavors:
            jobs[flavor].append(job)
    rows = []
    for name, quotas in nominal.items():
        resources = _use(simulation, quotas, simulation.flavor_meters, [name])
        rows.append({"name": name, **_tally(jobs[name]), "resources": resources})
    return rows


def _by_size(jobs: Sequence[SimulatedJob], sizes: Sequence[int]) -> list[Json]:
    """A row for each class of sizes that has any Job. `sizes` has the smallest size of each class."""
    smallest = sorted({1, *sizes})
    classes: dict[tuple[str, int], list[SimulatedJob]] = defaultdict(list)  # by unit, and index in `smallest`
    for job in jobs:
        if job.state != "Skipped":
            size, unit = _size(job)
            classes[unit, bisect_right(smallest, size) - 1].append(job)
    rows = []
    for (unit, index), members in sorted(classes.items()):
        rows.append({"name": _class_name(smallest, index, unit), **_tally(members)})
    return rows


def _size(job: SimulatedJob) -> tuple[int, str]:
    demand = job.queued.demand
    if demand is None:  # it was never queued, so its requests were never worked out
        return full_size(job.submission.job), "pod"
    return size_of((pods.wanted, pods.requests) for pods in demand.pod_sets)


def _class_name(smallest: Sequence[int], index: int, unit: str) -> str:
    """Such as "1 GPU", "2-3 GPUs" or "16+ GPUs"."""
    low = smallest[index]
    if index == len(smallest) - 1:
        return f"{low}+ {unit}s"
    high = smallest[index + 1] - 1
    if high > low:
        return f"{low}-{high} {unit}s"
    return f"1 {unit}" if low == 1 else f"{low} {unit}s"


def _span(simulation: Simulator) -> int:
    """The time over which means are taken. It is never 0."""
    return max(1, simulation.ended - simulation.began)


def _tally(jobs: Sequence[SimulatedJob]) -> Json:
    """The figures that every row has."""
    states = Counter(job.state for job in jobs)
    started = [job for job in jobs if job.played]
    finished = [job for job in started if job.state == "Finished"]
    happenings = Counter(milestone.what for job in started for milestone in job.milestones)
    return {
        "jobs": len(jobs) - states["Skipped"],
        "finished": len(finished),
        "timedOut": states["TimedOut"],
        "leftWaiting": states["Waiting"],
        "skipped": states["Skipped"],
        "waitSeconds": _spread(job.waited for job in started),
        "turnaroundSeconds": _spread(job.milestones[-1].at - job.submission.arrival for job in finished),
        "growths": happenings["Grew"],
        "shrinks": happenings["Shrunk"],
        "preemptions": happenings["Preempted"],
        "usefulPodSeconds": sum(job.useful for job in started) / SECOND,
        "lostPodSeconds": sum(job.lost for job in started) / SECOND,
    }


def _spread(times: Iterable[int]) -> Json | None:
    ordered = sorted(time / SECOND for time in times)
    if not ordered:
        return None
    return {
        "mean": round(sum(ordered) / len(ordered), 3),
        "median": _percentile(ordered, 50),
        "p95": _percentile(ordered, 95),
        "max": ordered[-1],
    }


def _percentile(ordered: Sequence[float], percent: int) -> float:
    nearest_rank = math.ceil(len(ordered) * percent / 100)
    return ordered[nearest_rank - 1]


def _nominal_by_resource(owners: Iterable[QuotaNode]) -> Counter[str]:
    nominal: Counter[str] = Counter()
    for owner in owners:
        for (_, resource), quota in owner.quotas.items():
            nominal[resource] += quota.nominal
    return nominal


def _use(
    simulation: Simulator, nominal: Mapping[str, int], meters: Mapping[tuple[str, str], Meter], users: Iterable[str]
) -> list[Json]:
    """For each resource, its nominal quota and how much of that these queues or flavors held on average."""
    rows = []
    for resource, quota in nominal.items():
        area = sum(meters[user, resource].area for user in users if (user, resource) in meters)
        mean = area / _span(simulation)
        rows.append(
            {
                "name": resource,
                "nominalQuota": quota / _UNIT,
                "meanUsage": round(mean / _UNIT, 3),
                "utilisation": round(mean / quota, 4) if quota else None,
                "used": area > 0,
            }
        )
    return rows


def _job(job: SimulatedJob) -> Json:
    row: Json = {"name": job.submission.key, "queue": job.queued.queue, "state": job.state}
    if job.reason:
        row["reason"] = job.reason
    row["wantedPods"] = full_size(job.submission.job)
    row["arrivedAt"] = job.submission.arrival / SECOND
    row["waitSeconds"] = job.waited / SECOND if job.played else None
    row["lostPodSeconds"] = job.lost / SECOND
    row["events"] = [_event(milestone) for milestone in job.milestones]
    return row


def _event(milestone: Milestone) -> Json:
    event: Json = {"at": milestone.at / SECOND, "type": milestone.what, "pods": milestone.pods}
    if milestone.for_job:
        event["for"] = milestone.for_job
        event["reason"] = milestone.reason
    return event
