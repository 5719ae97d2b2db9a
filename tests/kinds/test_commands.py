"""The commands that need no controller, given other kinds than Job."""

import json

import pytest

from tests.answers.plays import fit, job, queue
from tests.cli.offline import as_yaml, tidegate
from tests.kinds.operators import KINDS, MANIFESTS, KindsStory, manifest
from tests.properties.world import NAMESPACE, merged
from tidegate.answers.snapshot import Model, Snapshot
from tidegate.answers.status import status
from tidegate.answers.why import why
from tidegate.api import names
from tidegate.api.codec import parse
from tidegate.api.paths import with_value

CONFIGURATION = MANIFESTS["Configuration"]
LOCAL_QUEUE = queue(1)[-1]["metadata"]["name"]
LABELLED = {"metadata": {"name": "some", "labels": {names.QUEUE_LABEL: "q"}}}
CONTAINERS = {"template": {"spec": {"containers": [{"name": "main"}]}}}


def check(*manifests):
    return " ".join(tidegate("check", "-", stdin=as_yaml(*manifests)).output.split())


def model_of(story):
    objects = [story.api.get(kind, name) for kind, stored in story.api.objects.items() for name in stored]
    return Model(Snapshot(objects, story.state.configuration, story.api.now, NAMESPACE))


def test_the_manuals_manifests_pass_check():
    told = check(*MANIFESTS.values())
    assert "error:" not in told and "warning:" not in told and f"{len(KINDS) + 2} objects" in told


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        (("suspend",), "paused", "descriptions[0].suspend: 'paused' must begin with spec"),
        (("suspend",), "spec.a[0].b", "is in no list"),
        (("podSets",), [], "podSets: must have at least one item"),
        (("apiVersion",), "v1", "descriptions[0].apiVersion"),
        (("podSets", 0, "at"), "spec..x", "podSets[0].at: 'spec..x' is not a path"),
        (("podSets", 0, "replica"), "n", "did you mean replicas?"),
        (("podSets", 0, "each"), "spec.x", "podSets[0]: give either a name"),
        (("podSets", 0, "elastic"), {}, "needs the path of its replicas"),
        (("podSets", 0, "name"), "painters", "more than one has the name painters"),
        (("failed", 0, "path"), "status.x", "failed[0]: give either a condition"),
        (("podSets", 0, "template"), "pod", "spec.manager.pod: must be a pod template"),
    ],
)
def test_a_wrong_description_is_refused_with_its_field(path, value, words):
    assert words in check(
        manifest("Render"), with_value(CONFIGURATION, ("integrations", "descriptions", 0, *path), value)
    )


def test_check_says_what_the_webhook_would():
    told = check(
        *queue(2), manifest("JobSet", queue=LOCAL_QUEUE), manifest("RayCluster", spec={"enableInTreeAutoscaling": True})
    )
    assert "the JobSet cannot start as things stand" in told and "Ray's autoscaler" in told


@pytest.mark.parametrize(
    ("api_version", "kind", "spec", "words"),
    [
        ("trainer.kubeflow.org/v1alpha1", "TrainJob", {}, "does not queue this kind"),
        ("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", {}, "does not queue this kind"),
        ("workload.codeflare.dev/v1beta2", "AppWrapper", {}, "does not queue this kind"),
        ("sparkoperator.k8s.io/v1beta2", "SparkApplication", {}, "does not queue this kind"),
        ("apps/v1", "DaemonSet", CONTAINERS, "does not queue this kind"),
        ("kubeflow.org/v2beta1", "MPIJob", CONTAINERS, "integrations.frameworks does not list kubeflow.org/mpijob"),
        ("ray.io/v1alpha1", "RayJob", CONTAINERS, "serves it as ray.io/v1"),
        ("v1", "PersistentVolumeClaim", {"accessModes": [], "resources": {}}, None),
        ("v1", "Service", {}, None),
    ],
)
def test_a_labelled_object_that_runs_pods_outside_quota_gets_a_warning(api_version, kind, spec, words):
    listing = merged(CONFIGURATION, {"integrations": {"frameworks": ["batch/job", "ray.io/rayjob"]}})
    told = check(listing, LABELLED | {"apiVersion": api_version, "kind": kind, "spec": spec})
    assert words in told if words else "warning:" not in told


def test_status_and_why_count_every_pod_and_name_the_kind():
    story = KindsStory(5)
    story.send("PyTorchJob")
    story.send("JobSet", name="sweep")
    model = model_of(story)
    answer = status(model, None)
    shown = [(each.job, each.granted, each.wanted, each.minimum) for each in (*answer.running, *answer.waiting)]
    assert shown == [("team/pytorchjob/train", 5, 7, 3), ("team/jobset/sweep", 0, 5, 5)]
    told = why(story.api.get(KINDS["JobSet"], "sweep"), model)
    assert "waits for 5 pods" in told.summary and not any("minimum" in remedy for remedy in told.remedies)


@pytest.mark.parametrize(("cpu", "words"), [(0, "offers at most 0"), (7, "has 0 free")])
def test_a_shortage_counts_every_pod_set_and_not_only_the_first_that_does_not_fit(cpu, words):
    story = KindsStory(cpu)
    story.send("PyTorchJob")
    story.send("JobSet", name="sweep")
    told = why(story.api.get(KINDS["JobSet"], "sweep"), model_of(story))
    assert "5 pods: it needs 5 cpu" in told.causes[0] and told.causes[0].endswith(words)


@pytest.mark.parametrize("kind", ["MPIJob", "TFJob"])
def test_pods_that_an_operator_leaves_running_are_warned_of_and_explained(kind):
    careless = {"runPolicy": {"cleanPodPolicy": None}}
    story, words = KindsStory(), "spec.runPolicy.cleanPodPolicy: unless it is Running or All"
    assert words in story.send(kind, spec=careless) and words in check(manifest(kind, spec=careless))
    story.report(ended=True, conditions=[{"type": "Succeeded", "status": "True"}])
    told = why(story.job("train"), model_of(story))
    assert told.summary == "has completed" and f"keeps quota for {story.charged()} pods" in told.causes[0]


def test_why_offers_a_minimum_for_the_workers_alone():
    story = KindsStory(4)
    story.send("PyTorchJob", metadata={"annotations": None})
    (remedy,) = why(story.job("train"), model_of(story)).remedies
    assert f'{names.MIN_PARALLELISM_ANNOTATION}: "3". It would start with 4 pods' in remedy


@pytest.mark.parametrize(("kind", "pods", "left"), [("JobSet", 5, 3), ("TFJob", 3, 5), ("RayCluster", 5, 3)])
def test_fit_predicts_the_size_and_the_shrink(kind, pods, left):
    story = KindsStory(8)
    story.send("PyTorchJob")
    urgent = {"namespace": NAMESPACE, "labels": {names.PRIORITY_CLASS_LABEL: "urgent"}}
    (answer,) = fit([parse(KINDS[kind].model, manifest(kind, "new", metadata=urgent))], model_of(story).snapshot)
    assert (answer.kind, answer.starts, answer.pods) == (kind, "yes", pods)
    assert [(cost.job, cost.pods_before, cost.pods_after) for cost in answer.costs] == [
        ("team/pytorchjob/train", 7, left)
    ]


def test_simulate_plays_fixed_and_elastic_pod_sets():
    def timed(kind, seconds):
        return manifest(kind, queue=LOCAL_QUEUE, metadata={"annotations": {names.RUN_SECONDS_ANNOTATION: str(seconds)}})

    given = as_yaml(*queue(9), timed("JobSet", 100), timed("PyTorchJob", 200), manifest("TFJob"), job("late", 9, run=1))
    answer = json.loads(tidegate("simulate", "-", "--output=json", stdin=given).stdout)
    # 3 of 6 workers for 100 s do a quarter of the work, and all 6 need 150 s for the rest. The pause adds 1.5 s.
    assert answer["scenarios"][0]["endedAt"] == 100 + 150 + 1.5 + 1
    assert "Left out 1 of other kinds" in answer["notes"][0]
