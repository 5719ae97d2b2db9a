"""Times the scheduler alone, with no API server. `make bench` runs it."""

import argparse
import gc
import random
import resource
import time
from collections.abc import Callable
from itertools import product
from statistics import mean

from tidegate.api.cluster_queue import Preemption
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.playback.clock import SECOND, run_length
from tidegate.playback.forecast import EFFORT, Expectation, forecast
from tidegate.playback.work import FixedTime
from tidegate.playback.workload import Script
from tidegate.runtime.process import COLLECTOR_THRESHOLDS
from tidegate.scheduling import (
    Admit,
    Demand,
    FlavorGroup,
    PodSet,
    Policy,
    Preempt,
    QueueRules,
    Quota,
    Scheduler,
    WorkloadInfo,
)
from tidegate.scheduling.view import View, WorkloadView

CPU = 1000
GIB = 1000 * 2**30
GROUP = FlavorGroup(("cpu", "memory"), {"any": ResourceFlavorSpec()})
FAIR = Policy(("LessThanOrEqualToFinalShare", "LessThanInitialShare"))
PREEMPTING = Preemption(within_cluster_queue="LowerPriority", reclaim_within_cohort="Any")
SHAPES = [
    Demand((PodSet((("cpu", cpu * CPU), ("memory", 2 * cpu * GIB)), wanted, minimum),), priority, wanted > minimum)
    for cpu in (1, 2, 4)
    for wanted, minimum in ((1, 1), (2, 2), (4, 4), (8, 2))
    for priority in range(3)
]


class Cluster:
    """Queues of 64 cpu, and Workloads of 36 shapes."""

    def __init__(
        self, queues: int, cohort_size: int, waiting: int, *, contested: bool = False, preempting: bool = True
    ) -> None:
        self.chance = random.Random(1)
        self.scheduler = Scheduler(FAIR if contested else Policy())
        quotas = {("any", "cpu"): Quota(64 * CPU), ("any", "memory"): Quota(256 * GIB)}
        preemption = PREEMPTING if contested and preempting else Preemption()
        rules = {
            f"q{n}": QueueRules(cohort=f"c{n // cohort_size}", groups=(GROUP,), quotas=quotas, preemption=preemption)
            for n in range(queues)
        }
        self.scheduler.configure(rules, {})
        self.queues = list(rules)
        self.running: list[str] = []
        self.arrivals = 0
        self.longest_step = 0.0
        for _ in range(waiting):
            self.arrive()
        gc.collect()
        gc.freeze()  # as the controller does after its first list

    def arrive(self, queue: str = "") -> None:
        self.arrivals += 1
        queue = queue or self.chance.choice(self.queues)
        demand = self.chance.choice(SHAPES)
        self.scheduler.put(WorkloadInfo(f"w{self.arrivals}", queue, demand, self.arrivals, self.arrivals))

    def finish(self) -> None:
        index = self.chance.randrange(len(self.running))
        self.running[index], self.running[-1] = self.running[-1], self.running[index]
        self.scheduler.remove(self.running.pop())

    def settle(self) -> int:
        """Decide until nothing is left to decide, with pods that stop at once. Returns the admissions."""
        admissions = 0
        victims = []
        began = time.perf_counter()
        for decision in self.scheduler.decide(self.arrivals):
            self.longest_step = max(self.longest_step, time.perf_counter() - began)
            if isinstance(decision, Admit):
                admissions += 1
                self.running.append(decision.key)
            elif isinstance(decision, Preempt):
                victims.append(decision.key)
            began = time.perf_counter()
        for key in dict.fromkeys(victims):
            old = self.scheduler.workloads[key]
            grant = None
            if old.granted.planned:
                grant = old.granted._replace(held=old.granted.planned, freed_for="")
            self.scheduler.put(WorkloadInfo(key, old.queue, old.demand, old.queued_at, old.waiting_since, grant))
            if grant is None:
                self.running.remove(key)
        if victims:
            admissions += self.settle()
        return admissions

    def milliseconds(self, change: Callable[[], None], times: int) -> float:
        """The mean cost of the change together with all that is decided because of it."""

        def once() -> float:
            began = time.perf_counter()
            change()
            self.settle()
            return time.perf_counter() - began

        return 1000 * mean(once() for _ in range(times))


def throughput(queues: int, waiting: int) -> None:
    cluster = Cluster(queues, cohort_size=10, waiting=waiting)
    began = time.perf_counter()
    admissions = cluster.settle()
    rate = admissions / (time.perf_counter() - began)
    for _ in range(admissions):  # so that the stated number is waiting
        cluster.arrive()
    cluster.settle()
    arrival = cluster.milliseconds(cluster.arrive, 1000)
    finish = cluster.milliseconds(cluster.finish, 1000)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{queues:>6,} queues, {waiting:>9,} waiting: {rate:6,.0f} admissions/s, "
        f"arrival {arrival:.3f} ms, finish {finish:.3f} ms, peak memory {peak:.0f} MiB"
    )


def contention(queues: int, waiting: int) -> None:
    """Half of the queues borrow all that there is, and then the other half want theirs back."""
    cluster = Cluster(queues, cohort_size=100, waiting=0, contested=True)
    for half in (cluster.queues[::2], cluster.queues[1::2]):
        for _ in range(waiting // 2):
            cluster.arrive(cluster.chance.choice(half))
        gc.freeze()
        began = time.perf_counter()
        admissions = cluster.settle()
    storm = f"{admissions:,} admissions by reclaiming in {time.perf_counter() - began:.1f} s"
    arrival = cluster.milliseconds(cluster.arrive, 200)
    finish = cluster.milliseconds(cluster.finish, 50)
    print(
        f"{queues:>6,} queues, {waiting:>9,} waiting, preemption and fair sharing in one cohort: "
        f"{storm}, longest step {1000 * cluster.longest_step:.1f} ms, arrival {arrival:.2f} ms, finish {finish:.1f} ms"
    )


def distinct_shapes(queues: int, *, fair: bool) -> None:
    """One cohort that preempts is filled from 30 Workloads in each queue, no two alike, on three flavors."""
    cluster = Cluster(0, 1, 0, contested=fair)
    flavors = dict.fromkeys("abc", ResourceFlavorSpec())
    quotas = {(f, name): Quota(n) for f in flavors for name, n in (("cpu", 16 * CPU), ("memory", 64 * GIB))}
    groups = (FlavorGroup(("cpu", "memory"), flavors),)
    chance = cluster.chance
    rules = QueueRules(cohort="all", groups=groups, quotas=quotas, preemption=PREEMPTING)
    cluster.scheduler.configure({f"q{n}": rules for n in range(queues)}, {})
    for number in range(30 * queues):
        pods = chance.choice((1, 2, 4, 8))
        requests = ("cpu", chance.randrange(CPU, 6 * CPU)), ("memory", chance.randrange(2 * GIB, 30 * GIB))
        resizable = pods == 8
        minimum = 2 if resizable else pods
        demand = Demand((PodSet(requests, pods, minimum),), chance.randrange(3), resizable)
        cluster.scheduler.put(WorkloadInfo(f"w{number}", f"q{chance.randrange(queues)}", demand, number, number))
    began = time.process_time()
    admissions = cluster.settle()
    policy = " with fair sharing" if fair else ""
    print(
        f"{queues:>6,} queues, {30 * queues:>9,} waiting, all different, in one cohort{policy}: "
        f"{admissions:,} admissions, of which {len(cluster.running):,} stay, in {time.process_time() - began:.1f} s"
    )


def estimates(queues: int, waiting: int, *, preempting: bool) -> None:
    """What `status` asks of the scheduler: the order of all that wait in one cohort, and a forecast."""
    cluster = Cluster(queues, cohort_size=queues, waiting=waiting, contested=True, preempting=preempting)
    for _ in range(cluster.settle()):
        cluster.arrive()
    cluster.settle()

    def expect(entry: WorkloadView) -> Expectation:
        work = FixedTime(run_length(cluster.chance.uniform(600, 7200)))
        if entry.grant:
            work.scale(sum(entry.grant.planned), round(entry.grant.since * SECOND))
        return Expectation(Script(work, entry.demand, entry.timing), "run-seconds")

    now = cluster.arrivals
    began = time.process_time()
    view = View(cluster.scheduler, now)
    places = len(view.line(view.queue("q0").tree))
    ordered = time.process_time()
    found = forecast(view, "q0", expect, lambda *_: (), EFFORT)
    starts = sum(times.start is not None for times in found.times.values())
    print(
        f"{queues:>6,} queues, {places:>9,} waiting, fair sharing {'with' if preempting else 'without'} preemption: "
        f"order in {ordered - began:.2f} s of CPU, {starts:,} starts estimated in {time.process_time() - ordered:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the queues and the Workloads")
    scale = parser.parse_args().scale
    gc.set_threshold(*COLLECTOR_THRESHOLDS)
    queues = max(2, round(1000 * scale))  # it takes two to contend
    throughput(queues, 10 * queues)
    throughput(queues, 100 * queues)
    cohort_size = min(100, queues)
    contention(cohort_size, 100 * queues)
    for preempting in (False, True):
        estimates(cohort_size, 10 * queues, preempting=preempting)
    sizes = sorted({min(size, queues) for size in (10, 30, 100)})
    for size, fair in product(sizes, (False, True)):
        distinct_shapes(size, fair=fair)


if __name__ == "__main__":
    main()
