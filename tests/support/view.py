"""What a test sees of its namespace. Every wait is on a watch, and fails with what was seen instead."""

import asyncio
import dataclasses
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

from tidegate.api.kinds import BY_NAME, CLUSTER_QUEUE, JOB, LOCAL_QUEUE, POD, WORKLOAD, Kind
from tidegate.api.meta import Object
from tidegate.sandbox.informers import Informers

PATIENCE = 45


@dataclass(slots=True, kw_only=True)
class Raw(Object):
    """Any object or Event, as the API server has it, so that no test trusts the controller's own models."""

    spec: dict = field(default_factory=dict)
    status: dict = field(default_factory=dict)
    involved_object: dict = field(default_factory=dict)
    reason: str = ""
    message: str = ""

    def condition(self, type):
        return next((each for each in self.status.get("conditions", ()) if each["type"] == type), {})


class World(Informers):
    """What exists in the cluster. Kueue's kinds are left out of one that has no controller."""

    def __init__(self, plane, *, queues=True):
        super().__init__(plane.client.separate())
        self.plane = plane
        kinds = [JOB, POD, Kind(Raw, "events", "v1"), *([WORKLOAD, CLUSTER_QUEUE, LOCAL_QUEUE] if queues else [])]
        self.tables = {kind.plural: self.follow(dataclasses.replace(kind, model=Raw)) for kind in kinds}


def amount(quantity):
    text = str(quantity)
    return Decimal(text[:-1]) / 1000 if text.endswith("m") else Decimal(text)


def _has_ended(pod):
    return pod.status["phase"] in ("Succeeded", "Failed")


def _owner(obj):
    return next((owner.name for owner in obj.metadata.owner_references), obj.metadata.name)


class View:
    def __init__(self, world):
        self.namespace = f"team-{uuid.uuid4().hex[:8]}"
        self.plane, self.client, self._world = world.plane, world.plane.client, world
        self.peak_cpu = 0  # the most that the team's pods ever held at once, stopping ones included
        self._pod_uids = defaultdict(set)

    def own(self, name):
        """The cluster-wide name of one of the team's ClusterQueues, flavors, cohorts, classes or checks."""
        return f"{self.namespace}-{name}"

    def all(self, plural):
        return [
            each for each in self._world.tables.get(plural, {}).values() if each.metadata.namespace == self.namespace
        ]

    def get(self, kind, name):
        key = f"{self.namespace}/{name}" if BY_NAME[kind].namespaced else self.own(name)
        return self._world.tables[BY_NAME[kind].plural].get(key)

    def workload(self, job):
        """The Workload that the Job owns, or the one of that name if it has no owner."""
        found = [workload for workload in self.all("workloads") if job in (_owner(workload), workload.metadata.name)]
        return found[-1] if found else None

    def granted(self, job):
        admission = (self.workload(job) or Raw()).status.get("admission")
        return admission["podSetAssignments"][0]["count"] if admission else 0

    def pods(self, job):
        """The Job's pods that are Running, and not being stopped."""
        running = (pod for pod in self.all("pods") if pod.status["phase"] == "Running")
        return [pod for pod in running if _owner(pod) == job and not pod.metadata.deletion_timestamp]

    def pods_ever(self, job):
        return len(self._pod_uids[job])

    def events(self, job):
        about_job = {"kind": "Job", "name": job}.items()
        return [event for event in self.all("events") if about_job <= event.involved_object.items()]

    def observe(self):
        pods = self.all("pods")
        for pod in pods:
            self._pod_uids[_owner(pod)].add(pod.metadata.uid)
        containers = (each for pod in pods if not _has_ended(pod) for each in pod.spec["containers"])
        held = sum(amount(each["resources"].get("requests", {}).get("cpu", 0)) for each in containers)
        self.peak_cpu = max(self.peak_cpu, held)

    # Waiting

    async def until(self, look, wanted):
        try:
            async with asyncio.timeout(PATIENCE):
                return await self._world.until(look)
        except TimeoutError:
            raise AssertionError(f"waited in vain for {wanted}\n{self._describe()}") from None

    async def runs(self, **counts):
        """Each Job has exactly this many running pods, and its spec asks for no more. 0 means suspended."""

        def has(name, count):
            job = self.get("Job", name)
            if job is None or len(self.pods(name)) != count:
                return False
            left = job.spec.get("completions", count) - job.status.get("succeeded", 0)
            return count == (0 if job.spec["suspend"] else min(job.spec["parallelism"], left))

        await self.until(lambda: all(has(*pair) for pair in counts.items()), f"pods {counts}")

    async def has(self, job, type, status="True", **fields):
        """The Job's Workload gets this condition, which is returned."""
        wanted = {"status": status} | fields

        def look():
            condition = (self.workload(job) or Raw()).condition(type)
            return wanted.items() <= condition.items() and condition

        return await self.until(look, f"{job} to have {type} {wanted}")

    async def waits(self, job, **fields):
        return await self.has(job, "QuotaReserved", "False", **fields)

    async def is_told(self, job, reason, *words):
        """The Job gets an Event, as `kubectl describe job` shows them, with all these words."""

        def look():
            return [e for e in self.events(job) if e.reason == reason and all(word in e.message for word in words)]

        await self.until(look, f"a {reason} Event on {job} with {words}")

    async def shows(self, kind, name, part, **fields):
        """The object's spec or status gets these fields."""

        def look():
            return fields.items() <= getattr(self.get(kind, name) or Raw(), part).items()

        await self.until(look, f"{kind} {name} to have {part} {fields}")

    async def is_charged(self, cpu, queue="main"):
        await self.shows("ClusterQueue", queue, "status", allocated={"cpu": str(cpu)})

    async def is_active(self, queue="main", kind="LocalQueue", status="True", **fields):
        wanted = {"status": status} | fields

        def look():
            return wanted.items() <= (self.get(kind, queue) or Raw()).condition("Active").items()

        await self.until(look, f"{kind} {queue} to be Active {wanted}")

    def _describe(self):
        lines = []
        for job in self.all("jobs"):
            name, spec = job.metadata.name, job.spec
            lines.append(f"{name}: suspend={spec['suspend']} {spec['parallelism']=} running={len(self.pods(name))}")
            lines += [
                f"  {event.reason}: {event.message}" for event in self.events(name) if "pod: " not in event.message
            ]
        for each in self.all("workloads") + [
            self.get("ClusterQueue", q.metadata.name) for q in self.all("localqueues")
        ]:
            lines += [f"{each.metadata.name}: {each.status}"] if each else []
        return "\n".join(lines)
