"""The lifecycle runs any GenericJob: here one with a fixed leader and elastic workers, which is stored in a Job."""

import pytest

from tests.lifecycle.story import TEMPLATE, Story, quota
from tests.properties.world import Process
from tidegate.api import kinds, names
from tidegate.api.codec import parse
from tidegate.api.pod import PodTemplate
from tidegate.api.writes import delete, patch
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.batch_job_webhook import BatchJobs
from tidegate.integrations.generic import JobPodSet, SuspendableJob, wanted_parallelism_patch
from tidegate.integrations.pod_templates import has_pod_set_info, inject_pod_set_info, remove_pod_set_info

LEADER = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2"}}}]}}


class Training(SuspendableJob):
    kind, elastic, winding_down, outcome, succeeded = kinds.JOB, 1, False, None, False

    def __init__(self, source):
        super().__init__(source)
        spec = source.spec
        wanted = spec.parallelism if self.wanted_parallelism is None else self.wanted_parallelism
        sizes = {"leader": (1, 1), "workers": (wanted, spec.parallelism)}
        self.pod_sets = tuple(
            JobPodSet(name, *size, parse(PodTemplate, spec.template[name]), spec.template[name])
            for name, size in sizes.items()
        )
        self.suspended, self.resizable = spec.suspend, bool(self.minimum)
        self.active_pods = self.ready_pods = source.status.active
        self.has_run = has_pod_set_info(self.pod_sets[0].template)

    def start(self, context, infos):
        added = {p.name: inject_pod_set_info(p.template, i.updates) for p, i in zip(self.pod_sets, infos, strict=True)}
        (write,) = self._patch(self.size, suspend=False, parallelism=infos[1].granted, template=added)
        return [write._replace(adds_pods=True)]

    def resize(self, granted):
        current = self.pod_sets[1].current
        writes = self._patch(self.size, parallelism=granted) if granted != current else []
        return [write._replace(adds_pods=granted > current) for write in writes]

    def stop(self, cause):
        return [] if self.suspended else self._patch(self.size, suspend=True)

    def restore(self, originals):
        removed = {p.name: remove_pod_set_info(p.template, o) for p, o in zip(self.pod_sets, originals, strict=False)}
        return self._patch(None, parallelism=self.size, template=removed) if self.has_run else []

    def work_left(self, size, pod_set):
        return size

    def pods_ready(self, needed):
        return self.ready_pods >= 1 + needed

    def _patch(self, wanted, **spec):
        return [patch(self.kind, self.metadata, wanted_parallelism_patch(wanted) | {"spec": spec})]


class TrainingStory(Story):
    def train(self, workers, least):
        self.submit("training", workers, least=least, template={"leader": LEADER, "workers": TEMPLATE})

    def pods(self, pod_set, *, stopping=False):
        found = (self.api.get(kinds.POD, pod).metadata for pod in self.api.objects[kinds.POD])
        ours = (pod for pod in found if pod.labels[names.POD_SET_LABEL] == pod_set)
        return [pod.name for pod in ours if bool(pod.deletion_timestamp) == stopping]

    def sizes(self):
        return len(self.pods("leader")), len(self.pods("workers"))

    def granted(self):
        return [pods.count for pods in self.workload("training").status.admission.pod_set_assignments]

    def sync_job(self, name):
        if name != "training":
            super().sync_job(name)
            return
        stored = self.job(name)
        for pod_set, size in ("leader", 1), ("workers", stored.spec.parallelism):
            running, due = self.pods(pod_set), 0 if stored.spec.suspend else size
            for pod in running[due:]:
                self.api.delete(kinds.POD, pod)
            for _ in range(due - len(running)):
                labels = stored.spec.template[pod_set]["metadata"]["labels"] | {
                    names.JOB_UID_LABEL: stored.metadata.uid
                }
                self.api.create(kinds.POD, {"metadata": {"name": f"pod-{self.api.version}", "labels": labels}})
        self.api.patch(kinds.JOB, name, {"status": {"active": sum(self.sizes())}})


@pytest.fixture
def story(monkeypatch):
    def read(_, new, earlier=None):
        return (Training if "leader" in new.spec.template else BatchJob)(new)

    monkeypatch.setattr(BatchJobs, "read", read)
    return TrainingStory(cpu=6)


def want_workers(story, count):
    story.edit(kinds.JOB, "training", metadata={"annotations": {names.WANTED_PARALLELISM_ANNOTATION: str(count)}})


def test_only_the_elastic_pod_set_has_a_minimum_and_starts_small(story):
    story.train(8, least=2)
    pod_sets = story.workload("training").spec.pod_sets
    assert [(pods.name, pods.count, pods.min_count) for pods in pod_sets] == [("leader", 1, None), ("workers", 8, 2)]
    assert (story.sizes(), story.charged()) == ((1, 4), 6)
    assert story.told("training") == ["Started with 5 of 9 pods in ClusterQueue q"]
    assert story.condition("training", "PodsReady") == ("True", "Started")


def test_its_workers_grow_and_shrink_while_its_leader_runs_on(story):
    story.train(8, least=2)
    leader = story.pods("leader")
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(9))
    assert (story.sizes(), story.charged()) == ((1, 7), 9)
    story.submit("urgent", 5, urgent=True)
    assert (story.sizes(), story.granted(), story.job("urgent").spec.suspend) == ((1, 2), [1, 7], True)
    story.pods_stop()
    assert (story.granted(), story.running()["urgent"], story.pods("leader")) == ([1, 2], 5, leader)


def test_its_leader_is_still_charged_when_its_owner_wants_no_workers(story):
    story.train(4, least=1)
    want_workers(story, 0)
    grant = story.state.scheduler.workloads[story.workload("training").metadata.key].grant
    assert grant.usage(grant.planned)["any", "cpu"] >= 2000
    story.pods_stop()
    assert (story.sizes(), story.granted(), story.charged()) == ((1, 0), [1, 0], 2)


def test_an_eviction_restores_every_pod_set(story):
    story.train(8, least=2)
    story.submit("urgent", 6, urgent=True)
    assert (story.sizes(), story.running()) == ((0, 0), {})
    story.pods_stop()
    spec = story.job("training").spec
    assert (story.running(), spec.parallelism) == ({"urgent": 6}, 8)
    assert not any(pods["metadata"]["labels"] or pods["spec"]["nodeSelector"] for pods in spec.template.values())


def test_a_shrink_waits_for_the_elastic_pods_even_if_a_fixed_pod_is_missing(story):
    story.train(4, least=1)
    want_workers(story, 3)
    story.job_controller_runs = False
    story.api.remove(kinds.POD, *story.pods("leader"))
    story.wait(60)
    assert story.granted() == [1, 4]
    story.pods_stop()
    assert (story.granted(), story.charged()) == ([1, 3], 5)


def test_each_pod_set_of_a_deleted_job_is_charged_for_its_remaining_pods(story):
    story.train(4, least=1)
    story.api.delete(kinds.JOB, "training")
    for pod in story.pods("workers")[1:]:
        story.api.remove(kinds.POD, pod)
    story.wait()
    assert story.charged() == 3


def test_a_step_of_many_writes_is_sent_at_once_and_counts_as_one_attempt(monkeypatch):
    story = Story()
    story.submit("job", 4)
    pods = [story.api.get(kinds.POD, name).metadata for name in story.api.objects[kinds.POD]]
    monkeypatch.setattr(BatchJob, "stop", lambda *_: [delete(kinds.POD, pod) for pod in pods])
    story.api.delete(kinds.WORKLOAD, story.workload("job").metadata.name)
    process = Process(story.api, story.state.configuration)
    process.advance()
    assert [task.request.target for task in process.sent] == pods
    while process.sent:
        process.serve(process.sent.pop(), refuse=True)
    while process.answers:
        process.advance()
        assert process.sent == []
        process.answers.pop()()
    story.api.now += 0.25
    process.advance()
    assert len(process.sent) == 4
