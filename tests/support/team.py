"""One test's share of a cluster: a namespace, its own queues, and ways to act on them."""

import asyncio
import contextlib
import json
import subprocess
import time

from tests.support.children import completed
from tests.support.view import View
from tidegate.api.kinds import BY_NAME
from tidegate.api.names import MIN_PARALLELISM_ANNOTATION, PRIORITY_CLASS_LABEL, QUEUE_LABEL
from tidegate.kube.errors import Conflict, KubeError

PREEMPTING = {"preemption": {"withinClusterQueue": "LowerPriority"}}


def container(name="main", **requests):
    return {"name": name, "image": "busybox", "resources": {"requests": requests}}


async def next_second():
    """Kubernetes dates objects in whole seconds, so only what is made after this is certainly newer."""
    await asyncio.sleep(1.01 - time.time() % 1)


class Team(View):
    def path(self, kind, name=""):
        if kind == "Workload" and name and (workload := self.workload(name)):
            name = workload.metadata.name
        return BY_NAME[kind].path(self.namespace, self.own(name) if name and not BY_NAME[kind].namespaced else name)

    async def create(self, kind, name, **body):
        name = name if BY_NAME[kind].namespaced else self.own(name)
        head = {"apiVersion": BY_NAME[kind].api_version, "kind": kind, "metadata": {"name": name}}
        return await self.client.create(self.path(kind), head | body, params={"fieldValidation": "Strict"})

    async def edit(self, kind, name, **patch):
        """A Workload goes by its Job's name. A patch of `status` goes to that subresource."""
        return await self.client.patch(self.path(kind, name) + ("/status" if "status" in patch else ""), patch)

    async def delete(self, name, kind="Job"):
        await self.client.delete(self.path(kind, name), {"propagationPolicy": "Background"})

    def quota(self, **flavors):
        """Resource groups, from each flavor's {resource: its nominal quota, or its quota fields}."""

        def resources(quotas):
            return [{"name": r} | (q if isinstance(q, dict) else {"nominalQuota": q}) for r, q in quotas.items()]

        listed = [{"name": self.own(name), "resources": resources(quotas)} for name, quotas in flavors.items()]
        return [{"coveredResources": list(next(iter(flavors.values()))), "flavors": listed}]

    async def queue(self, name="main", *, cpu=0, cohort=None, **spec):
        """A ClusterQueue and its LocalQueue."""
        with contextlib.suppress(Conflict):
            await self.create("ResourceFlavor", "standard")
        defaults = {"namespaceSelector": {}, "resourceGroups": self.quota(standard={"cpu": cpu})}
        await self.create("ClusterQueue", name, spec=defaults | {"cohortName": cohort and self.own(cohort)} | spec)
        await self.create("LocalQueue", name, spec={"clusterQueue": self.own(name)})

    async def set_cpu(self, cpu, queue="main"):
        await self.edit("ClusterQueue", queue, spec={"resourceGroups": self.quota(standard={"cpu": cpu})})

    def manifest(self, name, pods=1, *, minimum=None, queue="main", labels=(), annotations=(), **more):
        """A Job of one-cpu pods with plenty to do. `pod` adds to the pod's spec, `behaviour` to its annotations."""
        template = {
            "metadata": {"annotations": more.pop("behaviour", {})},
            "spec": {"restartPolicy": "Never", "containers": [container(cpu=1)]} | more.pop("pod", {}),
        }
        metadata = {
            "name": name,
            "namespace": self.namespace,
            "labels": ({QUEUE_LABEL: queue} if queue else {}) | dict(labels),
            "annotations": ({} if minimum is None else {MIN_PARALLELISM_ANNOTATION: str(minimum)}) | dict(annotations),
        }
        spec = {"parallelism": pods, "completions": 500, "template": template} | more
        return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}

    async def submit(self, name, pods=1, *, priority=None, **options):
        job = self.manifest(name, pods, **options)
        if priority is not None:
            with contextlib.suppress(Conflict):
                await self.create("WorkloadPriorityClass", f"p{priority}", value=priority)
            job["metadata"]["labels"][PRIORITY_CLASS_LABEL] = self.own(f"p{priority}")
        return await self.client.create(self.path("Job"), job)

    async def start(self, name, pods=1, *, gets=None, **options):
        """Submit a Job, and wait until it runs with all its pods, or with `gets` of them."""
        await self.submit(name, pods, **options)
        await self.runs(**{name: gets or pods})

    async def enqueue(self, name, pods=1, **options):
        """Submit a Job, and wait until it has been told that it must wait."""
        await self.submit(name, pods, **options)
        return await self.waits(name)

    async def end_pods(self, job, count, phase="Succeeded"):
        ending = self.pods(job)[:count]
        for pod in ending:
            await self.edit("Pod", pod.metadata.name, status={"phase": phase})
        uids = {pod.metadata.uid for pod in ending}
        await self.until(lambda: uids.isdisjoint(pod.metadata.uid for pod in self.pods(job)), "the pods to end")

    async def kubectl(self, *words, manifest=None):
        """The real kubectl's output, warnings included."""
        folder = self.plane.folder
        flags = f"--kubeconfig={self.plane.kubeconfig}", f"--cache-dir={folder / 'kubectl'}", f"-n={self.namespace}"
        given = json.dumps(manifest).encode()
        done = await completed(self.plane.bin / "kubectl", *flags, *words, given=given, stderr=subprocess.STDOUT)
        assert done.returncode == 0, done.stdout
        return done.stdout


@contextlib.asynccontextmanager
async def new_team(world):
    team = Team(world)
    await team.client.create("/api/v1/namespaces", {"metadata": {"name": team.namespace}})
    world.observers.append(team.observe)
    try:
        yield team
    finally:
        world.observers.remove(team.observe)
        with contextlib.suppress(KubeError):  # only to keep later tests quick
            await team.client.delete(team.path("Job"), {"propagationPolicy": "Background"})
