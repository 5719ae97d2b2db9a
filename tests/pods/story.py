"""The Story of the lifecycle's tests, with pods."""

from tests.lifecycle.story import Story
from tests.pods.cluster import PodApi, is_deleted, is_gated, occupies_a_node, pod, serving
from tests.properties.world import merged
from tidegate.api import kinds
from tidegate.integrations.pods.member import QUEUED_POD
from tidegate.integrations.pods.stateful_set import STATEFUL_SET


class PodStory(Story):
    def restart(self):
        if not isinstance(self.api, PodApi):
            self.api = PodApi()
        super().restart()

    def send(self, body, kind=QUEUED_POD):
        self.api.send(self.state, kind, body)
        self.wait()

    def pod(self, name, cpu=1, **options):
        self.send(pod(name, cpu, **options))

    def group(self, name, total, *indexes, **options):
        for index in indexes or range(total):
            self.pod(f"{name}-{index}", group=name, of=total, **options)

    def stateful_set(self, name, replicas, **options):
        self.send(serving(name, replicas, **options), STATEFUL_SET)

    def amend(self, name, kind=QUEUED_POD, **patch):
        self.send(merged(self.api.objects[kind][name], patch), kind)

    def scale(self, name, replicas):
        """Through the scale subresource, which the webhook does not see."""
        self.edit(STATEFUL_SET, name, spec={"replicas": replicas})

    def end(self, *pods, phase="Succeeded"):
        for name in pods:
            self.api.end(name, phase)
        self.wait()

    def delete(self, *objects, kind=QUEUED_POD):
        for name in objects:
            self.api.delete(kind, name)
        self.wait()

    def pods_stop(self, phase="Failed"):
        self.end(*self.stopping(), phase=phase)
        super().pods_stop()

    def started(self):
        return sorted(name for name, body in self.api.pods.items() if occupies_a_node(body) and not is_deleted(body))

    def stopping(self):
        return sorted(name for name, body in self.api.pods.items() if occupies_a_node(body) and is_deleted(body))

    def gated(self):
        return sorted(name for name, body in self.api.pods.items() if is_gated(body))

    def finalized(self):
        return sorted(name for name, body in self.api.pods.items() if body["metadata"].get("finalizers"))

    def workloads(self):
        return [self.api.get(kinds.WORKLOAD, name) for name in self.api.objects[kinds.WORKLOAD]]

    def workload(self, name):
        """Of that name, or of the owner of that name."""
        return next(
            w for w in self.workloads() if name in (w.metadata.name, *(o.name for o in w.metadata.owner_references))
        )

    def run_job_controller(self):
        super().run_job_controller()
        self.api.run_stateful_sets(self.state)
        self.api.collect_garbage()
        if self.pods_get_ready:
            self.api.run_kubelet()
