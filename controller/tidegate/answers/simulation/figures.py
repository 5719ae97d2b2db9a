"""A finished simulation as plain data. Times are in seconds, and amounts in whole units such as cores or bytes."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise

from tidegate.answers.simulation.engine import Meter, Simulator
from tidegate.answers.simulation.replay import size_of
from tidegate.answers.simulation.simulated_job import Event, SimulatedJob
from tidegate.answers.simulation.submission import SECOND
from tidegate.api.fields import Json
from tidegate.scheduling import QuotaNode

SIZES = (1, 2, 4, 8, 16)  # the smallest Job of each class
POINTS = 500  # the most in a curve that is thinned

_UNIT = 1000  # the scheduler counts in thousandths


def figures(name: str, simulation: Simulator, sizes: Sequence[int] = SIZES) -> Json:
    scheduler, jobs = simulation.state.scheduler, list(simulation.jobs.values())
    by_queue: dict[str, list[SimulatedJob]] = defaultdict(list)
    for job in jobs:
        by_queue[job.queue].append(job)
    queues = scheduler.queues
    nodes = [*queues.values(), *scheduler.cohorts.values()]
    backlog = _backlog(jobs)
    peak_at, peak = max(backlog.steps, key=lambda step: step[1], default=(0, 0))
    backlog.add(0, simulation.now)
    return {
        "name": name,
        "beganAt": simulation.began / SECOND,
        "endedAt": simulation.now / SECOND,
        "total": _tally(jobs) | {"resources": _resources(simulation, nodes, queues)},
        "queues": [
            {"name": key} | _tally(by_queue[key]) | {"resources": _resources(simulation, [queue], [key])}
            for key, queue in queues.items()
        ],
        "flavors": _by_flavor(simulation, nodes),
        "sizes": _by_size(jobs, sizes),
        "backlog": {
            "meanJobs": round(backlog.area / _span(simulation), 3),
            "maxJobs": peak,
            "maxAt": peak_at / SECOND,
            "overTime": [[at / SECOND, level] for at, level in _thinned(backlog.steps)],
        },
        "jobs": [_job(job) for job in jobs],
    }


def curves(simulation: Simulator) -> Json:
    """What the charts draw: usage by queue, by flavor and in all, and each Job's pods, as [seconds, amount] steps."""
    parts: dict[tuple[str, str], list[Meter]] = defaultdict(list)
    for (_, resource), meter in simulation.flavor_meters.items():
        parts["", resource].append(meter)
    pods = [[(at / SECOND, level) for at, level in simulation.charges[key].steps] for key in simulation.jobs]
    return {
        "usage": _usage(simulation.meters),
        "flavorUsage": _usage(simulation.flavor_meters),
        "totalUsage": _usage({key: _summed(meters) for key, meters in parts.items()}),
        "pods": pods,
    }


def _usage(meters: Mapping[tuple[str, str], Meter]) -> list[tuple[str, Json]]:
    usage: dict[str, Json] = defaultdict(dict)
    for (owner, resource), meter in meters.items():
        usage[owner][resource] = [(at / SECOND, level / _UNIT) for at, level in meter.steps]
    return list(usage.items())


def _meter(changes: Iterable[tuple[int, int]]) -> Meter:
    meter = Meter()
    for at, change in sorted(changes):
        meter.add(change, at)
    return meter


def _summed(meters: Sequence[Meter]) -> Meter:
    steps = (pair for meter in meters for pair in pairwise([(0, 0), *meter.steps]))
    return _meter((at, level - before) for (_, before), (at, level) in steps)


def _backlog(jobs: Sequence[SimulatedJob]) -> Meter:
    """How many Jobs wait: from their arrival, or an eviction, to their next start."""
    changes = [(job.submission.arrival, 1) for job in jobs if job.state != "Skipped"]
    signs = {"Started": -1, "Preempted": 1}
    changes += [(event.at, signs[event.what]) for job in jobs for event in job.events if event.what in signs]
    return _meter(changes)


def _thinned(steps: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """At most about POINTS steps: the highest and the last in each equal stretch of time."""
    if len(steps) <= POINTS:
        return list(steps)
    stretch, kept = (steps[-1][0] - steps[0][0]) // (POINTS // 2) + 1, set()
    for _, group in groupby(steps, key=lambda step: (step[0] - steps[0][0]) // stretch):
        within = list(group)
        kept |= {max(within, key=lambda step: step[1]), within[-1]}
    return sorted(kept)


def _by_flavor(simulation: Simulator, owners: Iterable[QuotaNode]) -> list[Json]:
    """A Job counts under each flavor of its last start."""
    nominal: dict[str, Counter[str]] = defaultdict(Counter)
    for node in owners:
        for (flavor, resource), quota in node.quotas.items():
            nominal[flavor][resource] += quota.nominal
    jobs: dict[str, list[SimulatedJob]] = defaultdict(list)
    for job in simulation.jobs.values():
        for flavor in {flavor for flavor, _ in job.unit | job.base}:
            jobs[flavor].append(job)
    return [
        {"name": name} | _tally(jobs[name]) | {"resources": _use(simulation, quotas, simulation.flavor_meters, [name])}
        for name, quotas in nominal.items()
    ]


def _by_size(jobs: Sequence[SimulatedJob], sizes: Sequence[int]) -> list[Json]:
    least = sorted({1, *sizes})
    classes: dict[tuple[str, int], list[SimulatedJob]] = defaultdict(list)
    for job in jobs:
        if job.state != "Skipped":
            size, unit = size_of((pods.wanted, pods.requests) for pods in job.pod_sets)
            classes[unit, bisect_right(least, size) - 1].append(job)
    rows = []
    for (unit, index), members in sorted(classes.items()):
        low, high = least[index], least[index + 1] - 1 if index + 1 < len(least) else None
        span = f"{low}+" if high is None else f"{low}-{high}" if high > low else str(low)
        rows.append({"name": f"{span} {unit}{'s' * (span != '1')}"} | _tally(members))
    return rows


def _span(simulation: Simulator) -> int:
    return simulation.now - simulation.began or 1


def _tally(jobs: Sequence[SimulatedJob]) -> Json:
    states = Counter(job.state for job in jobs)
    happenings = Counter(event.what for job in jobs for event in job.events)
    started = [job for job in jobs if job.events]
    finished = [job for job in started if job.state == "Finished"]
    lost = sum(job.pods.lost for job in started)
    useful = sum(job.pods.succeeded * job.submission.run for job in started)
    return {
        "jobs": len(jobs) - states["Skipped"],
        "finished": len(finished),
        "timedOut": states["TimedOut"],
        "leftWaiting": states["Waiting"],
        "skipped": states["Skipped"],
        "waitSeconds": _spread(job.waited for job in started),
        "turnaroundSeconds": _spread(job.events[-1].at - job.submission.arrival for job in finished),
        "growths": happenings["Grew"],
        "shrinks": happenings["Shrunk"],
        "preemptions": happenings["Preempted"],
        "usefulPodSeconds": useful / SECOND,
        "lostPodSeconds": lost / SECOND,
    }


def _spread(times: Iterable[int]) -> Json | None:
    ordered = sorted(time / SECOND for time in times)
    if not ordered:
        return None
    median, p95 = (ordered[math.ceil(len(ordered) * percent / 100) - 1] for percent in (50, 95))
    return {"mean": round(sum(ordered) / len(ordered), 3), "median": median, "p95": p95, "max": ordered[-1]}


def _resources(simulation: Simulator, owners: Iterable[QuotaNode], queues: Iterable[str]) -> list[Json]:
    nominal: Counter[str] = Counter()
    for node in owners:
        for (_, resource), quota in node.quotas.items():
            nominal[resource] += quota.nominal
    return _use(simulation, nominal, simulation.meters, queues)


def _use(
    simulation: Simulator, nominal: Mapping[str, int], meters: Mapping[tuple[str, str], Meter], users: Iterable[str]
) -> list[Json]:
    found = []
    for resource, amount in nominal.items():
        mean = sum(meter.area for user in users if (meter := meters.get((user, resource)))) / _span(simulation)
        use = {"meanUsage": round(mean / _UNIT, 3), "utilisation": round(mean / amount, 4) if amount else None}
        found.append({"name": resource, "nominalQuota": amount / _UNIT} | use)
    return found


def _job(job: SimulatedJob) -> Json:
    return {
        "name": job.key,
        "queue": job.queue,
        "state": job.state,
        **({"reason": job.reason} if job.reason else {}),
        "wantedPods": job.submission.size,
        "arrivedAt": job.submission.arrival / SECOND,
        "waitSeconds": job.waited / SECOND if job.events else None,
        "lostPodSeconds": job.pods.lost / SECOND,
        "events": [_event(event) for event in job.events],
    }


def _event(event: Event) -> Json:
    cause = {"for": event.for_job, "reason": event.reason} if event.for_job else {}
    return {"at": event.at / SECOND, "type": event.what, "pods": event.pods, **cause}
