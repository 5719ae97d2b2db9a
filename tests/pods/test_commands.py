"""`check`, `fit`, `simulate`, `status` and `why`, given the manifests of docs/pods.md."""

import json

import pytest

from tests.answers.plays import fit, queue
from tests.cli.offline import as_yaml, tidegate
from tests.kinds.test_commands import check, model_of
from tests.pods.cluster import MANIFESTS, pod
from tests.pods.story import PodStory
from tests.properties.world import NAMESPACE, merged
from tidegate.answers.filters import JobFilter
from tidegate.answers.lookup import find
from tidegate.answers.status import status
from tidegate.answers.why import why
from tidegate.api import names
from tidegate.api.codec import parse
from tidegate.errors import CommandError

RING = [MANIFESTS["ring-driver"], MANIFESTS["ring-worker"]]


def fitted(story, *manifests):
    model, sent = model_of(story), {"metadata": {"namespace": NAMESPACE, "labels": {names.QUEUE_LABEL: "q"}}}
    objects = [parse(model.frameworks.named(each["kind"]).kind.model, merged(each, sent)) for each in manifests]
    return [(answer.job, answer.starts, answer.pods) for answer in fit(objects, model.snapshot)]


def test_the_manuals_manifests_pass_check():
    told = check(*queue(3), *MANIFESTS.values())
    assert "error:" not in told and "warning:" not in told and "9 objects" in told


@pytest.mark.parametrize(
    ("manifests", "words"),
    [
        (RING, "the pod group cannot start as things stand"),
        (RING[:1], "has 1 of its 2 pods"),
        ([MANIFESTS["shards"]], "the StatefulSet cannot start as things stand"),
        ([merged(MANIFESTS["model"], {"spec": {"replicas": "many"}})], "spec.replicas:"),
        ([merged(MANIFESTS["shards"], {"spec": {"template": []}})], "spec.template:"),
        ([merged(MANIFESTS["notebook"], {"spec": {"schedulingGates": ["x"]}})], "spec.schedulingGates[0]:"),
        ([merged(RING[0], {"metadata": {"annotations": None}})], "must be the number of pods"),
    ],
)
def test_check_names_what_would_keep_them_from_starting(manifests, words):
    assert words in check(*queue(2), *manifests)


def test_fit_takes_a_group_and_a_set_whole_and_a_deployment_pod_by_pod():
    assert fitted(
        PodStory(cpu=6), *(MANIFESTS[n] for n in ("ring-driver", "notebook", "ring-worker", "shards", "model"))
    ) == [
        ("team/podgroup/ring", "yes", 2),
        ("team/pod/notebook", "yes", 1),
        ("team/statefulset/shards", "no", 0),
        ("team/deployment/model", "yes", 2),
    ]


def test_fit_answers_for_a_second_group_beside_one_of_the_same_name():
    story = PodStory(cpu=8)
    story.group("ring", 2)
    assert fitted(story, *RING, MANIFESTS["shards"]) == [
        ("team/podgroup/ring-new", "yes", 2),
        ("team/statefulset/shards", "yes", 3),
    ]


def test_simulate_plays_each_kind():
    timed = [
        merged(each, {"metadata": {"annotations": {names.RUN_SECONDS_ANNOTATION: "10"}}}) for each in MANIFESTS.values()
    ]
    played = json.loads(tidegate("simulate", "-", "-ojson", stdin=as_yaml(*queue(4), *timed)).stdout)["scenarios"][0]
    assert {job["name"].removeprefix("default/"): (job["state"], job["wantedPods"]) for job in played["jobs"]} == {
        "pod/notebook": ("Finished", 1),
        "podgroup/ring": ("Finished", 2),
        "deployment/model": ("Finished", 3),
        "statefulset/shards": ("Finished", 3),
    }


@pytest.mark.parametrize(
    ("name", "job", "words"),
    [
        ("podgroup/ring", "podgroup/ring", "is running in ClusterQueue q, with 3 of 3 pods"),
        ("pod/ring-2", "podgroup/ring", "is running"),
        ("podgroup/half", "podgroup/half", "has 1 of its 2 pods"),
        ("pod/db-0", "statefulset/db", "waits for 2 pods"),
        ("statefulset/off", "statefulset/off", "is scaled to 0"),
    ],
)
def test_why_explains_a_pod_by_what_it_is_part_of(name, job, words):
    story = PodStory()
    story.group("ring", 3)
    story.group("half", 2, 0)
    story.stateful_set("db", 2)
    story.stateful_set("off", 0)
    answer = why(find(name, model := model_of(story)), model)
    assert (answer.job, words in " ".join((answer.summary, *answer.causes))) == (f"team/{job}", True)


def one_of_each():
    story = PodStory(cpu=9)
    story.group("ring", 2)
    story.stateful_set("db", 2)
    story.submit("db", 1)
    story.pod("notebook")
    story.api.collect_garbage = lambda: None  # there are no ReplicaSets here
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "model-5f6", "uid": "rs", "controller": True}
    story.send(
        merged(pod("model-5f6-x"), {"metadata": {"ownerReferences": [owner], "labels": {"pod-template-hash": "5f6"}}})
    )
    return model_of(story)


@pytest.mark.parametrize(
    ("given", "jobs"),
    [
        ("deployment/model", ["pod/model-5f6-x"]),
        ("team/deploy/m*", ["pod/model-5f6-x"]),
        ("sts/db", ["statefulset/db"]),
        ("jobs.batch/db", ["db"]),
        ("db", ["db", "statefulset/db"]),
        ("po/ring-1", ["podgroup/ring"]),
        ("deployment/db", []),
    ],
)
def test_status_takes_the_names_that_kubectl_does(given, jobs):
    shown = status(one_of_each(), None, JobFilter(patterns=[given])).running
    assert [each.job.removeprefix("team/") for each in shown] == jobs


def test_why_takes_short_kinds_and_suggests_the_kind_that_a_name_lacks():
    model = one_of_each()
    subjects = [why(find(name, model), model).subject for name in ("sts/db", "po/ring-0")]
    assert subjects == ["StatefulSet team/db", "Pod group team/ring"]
    with pytest.raises(CommandError, match=r"no Job 'notebook' in namespace team; did you mean pod/notebook\?"):
        find("notebook", model)
