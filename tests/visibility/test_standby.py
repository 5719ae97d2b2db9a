"""A replica that has only ever watched, and has trimmed what it saw, answers as a command that reads everything."""

import json

import pytest

from tests.answers.plays import job, manifest, queue
from tests.api.manifests import model
from tidegate.answers.snapshot import Snapshot
from tidegate.api import kinds
from tidegate.api.configuration import Configuration
from tidegate.api.names import HOSTNAME_LABEL
from tidegate.api.timestamps import from_seconds
from tidegate.api.visibility.questions import FIT, STATUS, WHY, Question
from tidegate.state.cluster import ClusterState
from tidegate.state.reconciler import Reconciler
from tidegate.state.rehearsal import Rehearsal
from tidegate.visibility.answering import Answerer
from tidegate.visibility.fitting import MOST_JOBS, TooLargeError

NOW = 10_000
NIGHTLY = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "nightly", "uid": "cron", "controller": True}


def stored(name, pods=1, owners=(), status=None, **options):
    made = job(name, pods, suspend=status is None, **options)
    del made["spec"]["template"]["metadata"]  # with the durations
    made["metadata"] |= {"uid": name, "creationTimestamp": from_seconds(NOW - 1000), "ownerReferences": list(owners)}
    return made | {"status": status or {}}


def standby(manifests):
    reconciler = Reconciler(ClusterState(Configuration()))
    store = reconciler.state.store
    store.nodes.unlisted.update(kinds.ON_NODES)
    for each in manifests:
        store.put(model(each))
    assert not any(reconciler.follow(NOW))
    rehearsal = Rehearsal.taking_over(reconciler, NOW)
    return Answerer(Snapshot(rehearsal.objects(), Configuration(), NOW, pods_read="all"), rehearsal=rehearsal)


def alone(manifests):
    return Answerer(Snapshot([model(each) for each in manifests], Configuration(), NOW, pods_read="all"))


def agreed(manifests, question):
    first, second = (replica(manifests).answer(question).document()["status"] for replica in (standby, alone))
    assert first == second
    return first


def fit_of(*manifests):
    return Question(FIT, "default", body=json.dumps(list(manifests)).encode())


def test_jobs_that_the_leader_has_given_no_workload_yet():
    manifests = [*queue(3), stored("a", 2, limit=60), stored("b", 4, minimum=2)]
    status = agreed(manifests, Question(STATUS, "default", "jobs"))
    assert [(each["job"], each["requests"]) for each in status["running"]] == [("default/a", {"cpu": "2"})]
    assert agreed(manifests, Question(WHY, "default", "b"))["estimate"]["startInSeconds"] == 60


def test_a_cron_jobs_earlier_jobs_count_though_they_are_dropped():
    complete = {"type": "Complete", "status": "True", "lastTransitionTime": from_seconds(NOW - 600)}
    ended = stored("first", owners=[NIGHTLY], status={"startTime": from_seconds(NOW - 900), "conditions": [complete]})
    manifests = [*queue(1), ended, stored("second", owners=[NIGHTLY]), stored("waits")]
    assert agreed(manifests, Question(WHY, "default", "waits"))["estimate"]["startInSeconds"] == 300
    assert "default/first exists already" in agreed(manifests, fit_of(job("first")))["notes"][0]


def test_a_fit_with_the_first_topology_goes_by_the_nodes_in_the_file():
    topology = manifest("Topology", "hosts", spec={"levels": [{"nodeLabel": HOSTNAME_LABEL}]})
    flavor = manifest("ResourceFlavor", "standard", spec={"topologyName": "hosts", "nodeLabels": {"pool": "a"}})
    metadata = {"name": "n1", "labels": {"pool": "a", HOSTNAME_LABEL: "n1"}}
    node = {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"allocatable": {"cpu": 4, "pods": 9}}}
    for nodes, starts in (([], "unknown"), ([node], "yes")):
        (answer,) = agreed(queue(4), fit_of(topology, flavor, *nodes, job("new", 2)))["jobs"]
        assert answer["starts"] == starts


def test_too_many_jobs_are_left_to_the_command():
    with pytest.raises(TooLargeError):
        standby(queue(1)).answer(fit_of(*(job(f"job-{n}") for n in range(MOST_JOBS + 1))))
