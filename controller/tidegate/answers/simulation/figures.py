"""A finished simulation as plain data. Times are in seconds, and amounts in whole units such as cores or bytes."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from tidegate.answers.simulation.engine import Simulation
from tidegate.answers.simulation.life import Event, Life
from tidegate.answers.simulation.submission import SECOND
from tidegate.scheduling.quota import Node

Json = dict[str, Any]

_UNIT = 1000  # the scheduler counts in thousandths


def figures(name: str, simulation: Simulation) -> Json:
    scheduler, lives = simulation.state.scheduler, list(simulation.lives.values())
    by_queue: dict[str, list[Life]] = defaultdict(list)
    for life in lives:
        by_queue[life.queue].append(life)
    queues = scheduler.books.queues
    nodes = [*queues.values(), *scheduler.cohorts.values()]
    return {
        "name": name,
        "beganAt": simulation.began / SECOND,
        "endedAt": simulation.now / SECOND,
        "total": _tally(lives) | {"resources": _resources(simulation, nodes, queues)},
        "queues": [
            {"name": key} | _tally(by_queue[key]) | {"resources": _resources(simulation, [queue], [key])}
            for key, queue in queues.items()
        ],
        "jobs": [_job(life) for life in lives],
    }


def curves(simulation: Simulation) -> Json:
    """What the charts draw: each queue's usage and each Job's pods, as [seconds, amount] steps."""
    usage: dict[str, Json] = defaultdict(dict)
    for (queue, resource), meter in simulation.meters.items():
        usage[queue][resource] = [(at / SECOND, level / _UNIT) for at, level in meter.steps]
    pods = [[(at / SECOND, level) for at, level in simulation.charges[key].steps] for key in simulation.lives]
    return {"usage": list(usage.items()), "pods": pods}


def _tally(lives: Sequence[Life]) -> Json:
    states = Counter(life.state for life in lives)
    happenings = Counter(event.what for life in lives for event in life.events)
    started = [life for life in lives if life.events]
    finished = [life for life in started if life.state == "Finished"]
    lost = sum(life.pods.lost for life in started)
    useful = sum(life.pods.succeeded * life.submission.run for life in started)
    return {
        "jobs": len(lives) - states["Skipped"],
        "finished": len(finished),
        "timedOut": states["TimedOut"],
        "leftWaiting": states["Waiting"],
        "skipped": states["Skipped"],
        "waitSeconds": _spread(life.waited for life in started),
        "turnaroundSeconds": _spread(life.events[-1].at - life.submission.arrival for life in finished),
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


def _resources(simulation: Simulation, owners: Iterable[Node], queues: Iterable[str]) -> list[Json]:
    nominal: Counter[str] = Counter()
    for node in owners:
        for (_, resource), quota in node.quotas.items():
            nominal[resource] += quota.nominal
    span, found = simulation.now - simulation.began or 1, []
    for resource, amount in nominal.items():
        mean = sum(meter.area for queue in queues if (meter := simulation.meters.get((queue, resource)))) / span
        use = {"meanUsage": round(mean / _UNIT, 3), "utilisation": round(mean / amount, 4) if amount else None}
        found.append({"name": resource, "nominalQuota": amount / _UNIT} | use)
    return found


def _job(life: Life) -> Json:
    return {
        "name": life.key,
        "queue": life.queue,
        "state": life.state,
        **({"reason": life.reason} if life.reason else {}),
        "wantedPods": life.submission.job.size,
        "arrivedAt": life.submission.arrival / SECOND,
        "waitSeconds": life.waited / SECOND if life.events else None,
        "lostPodSeconds": life.pods.lost / SECOND,
        "events": [_event(event) for event in life.events],
    }


def _event(event: Event) -> Json:
    cause = {"for": event.for_job, "reason": event.reason} if event.for_job else {}
    return {"at": event.at / SECOND, "type": event.what, "pods": event.pods, **cause}
