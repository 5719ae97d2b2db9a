"""Jobs that were created while no webhook answered are charged, and stopped only if they do not fit."""

import pytest

from tests.kinds.operators import INTEGRATIONS, KINDS, KindsStory, manifest
from tests.kinds.parents import ROLE_LABEL, ParentsStory, owned_by
from tests.lifecycle.story import TEMPLATE, Story, job
from tests.lifecycle.test_misbehaviour import outcome
from tests.lifecycle.test_topology import OnNodes
from tidegate.api import kinds, names
from tidegate.lifecycle.found_running import LOOK_INTERVAL

LISTED = ["batch/job", "jobset.x-k8s.io/jobset"]


def create_in_an_outage(story, **sizes):
    story.api.now += 5
    for name, pods in sizes.items():
        story.api.create(kinds.JOB, job(name, pods, least=1, suspend=False, labels={names.QUEUE_LABEL: None}))
        story.api.now += 1
    story.run_job_controller()
    story.restart()
    for _ in range(10):
        story.wait(1)
    story.pods_stop()


def suspensions(story):
    return [write.target.name for write in story.writes if write.body.get("spec", {}).get("suspend")]


@pytest.mark.parametrize("everything", [False, True])
def test_they_join_the_default_queue_and_those_that_fit_are_not_disturbed(everything):
    story = Story(manage_jobs_without_queue_name=everything)
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    create_in_an_outage(story, fits=3, large=4)
    story.wait()
    assert (story.running(), story.charged(), suspensions(story)) == ({"fits": 3, "large": 1}, 4, ["large"])
    assert story.job("fits").metadata.labels[names.QUEUE_LABEL] == "default"


def test_the_oldest_keeps_running():
    story = Story()
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    create_in_an_outage(story, old=4, new=4)
    assert (story.running(), suspensions(story)) == ({"old": 4}, ["new"])


def test_the_quota_of_one_that_was_found_running_moves_only_when_its_pods_have_stopped():
    story = Story()
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    create_in_an_outage(story, found=4)
    story.submit("urgent", 4, urgent=True)
    assert story.running() == {}
    story.pods_stop()
    assert story.running() == {"urgent": 4}


def test_one_without_a_queue_is_stopped_where_every_job_needs_one():
    story = Story(manage_jobs_without_queue_name=True)
    create_in_an_outage(story, free=2)
    assert story.running() == {}


def test_one_from_before_the_default_queue_is_left_alone():
    story = Story()
    create_in_an_outage(story, early=9)
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    story.restart()
    story.wait(10)
    assert (story.running(), story.writes) == ({"early": 9}, [])


@pytest.mark.parametrize("obstacle", ["blockAdmission", "check"])
def test_one_that_is_found_running_and_fits_is_not_stopped(obstacle):
    story = Story(
        cpu=100,
        **({"wait_for_pods_ready": {"timeout": "5m", "blockAdmission": True}} if obstacle == "blockAdmission" else {}),
    )
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    if obstacle == "check":
        story.require_check()
    else:
        story.handmade("starting", 1)
    create_in_an_outage(story, found=2)
    assert (suspensions(story), story.condition("found", "QuotaReserved")[0]) == ([], "True")


def test_a_work_queue_that_is_found_running_and_fits_is_not_failed_for_a_check():
    story = Story(cpu=100)
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    story.require_check()
    story.api.create(kinds.JOB, job("drain", 3, completions=None, suspend=False, labels={names.QUEUE_LABEL: None}))
    story.run_job_controller()
    story.api.remove(kinds.POD, next(iter(story.api.objects[kinds.POD])))
    story.api.patch(kinds.JOB, "drain", {"status": {"succeeded": 1}})
    story.restart()
    story.wait(1)
    assert outcome(story, "drain") == []


def watch_as_the_controller_does(story):
    """Its watch of pods has the selector kueue.x-k8s.io/podset."""

    class Selected(type(story.api.unseen[kinds.POD])):
        def append(self, event):
            if names.POD_SET_LABEL in getattr(event, "metadata", event).labels:
                super().append(event)

    story.api.unseen[kinds.POD] = Selected()
    restart = story.restart

    def restart_with_selector():
        pods = story.api.objects[kinds.POD]
        story.api.objects[kinds.POD] = {n: p for n, p in pods.items() if names.POD_SET_LABEL in p["metadata"]["labels"]}
        restart()
        story.api.objects[kinds.POD] = pods
        story.api.unseen[kinds.POD] = Selected(story.api.unseen[kinds.POD])

    story.restart = restart_with_selector


def test_the_pods_of_a_found_job_keep_their_quota_when_it_is_deleted():
    story = Story()
    watch_as_the_controller_does(story)
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    create_in_an_outage(story, found=4)
    story.submit("next", 4)
    story.api.remove(kinds.JOB, "found")  # --cascade=orphan, or a long grace period
    story.wait(60)
    assert len(story.api.objects[kinds.POD]) <= 4


def test_a_found_job_that_does_not_fit_does_not_start_beside_its_old_pods():
    story = Story()
    watch_as_the_controller_does(story)
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    story.pods_stop = lambda: None
    create_in_an_outage(story, found=6)
    story.wait(10)
    assert len(story.api.objects[kinds.POD]) == 6


@pytest.mark.parametrize("rule", [{"queueingStrategy": "StrictFIFO"}, {"reserveAfterSeconds": 1}])
def test_one_that_fits_runs_on_although_another_waits_before_it(rule):
    story = Story()
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=rule)
    story.submit("runs", 2, labels={names.MAX_EXEC_TIME_LABEL: "3600"})
    story.submit("head", 4)
    create_in_an_outage(story, found=2)
    assert (story.running(), story.charged(), suspensions(story)) == ({"runs": 2, "found": 2}, 4, [])


def test_on_a_topology_it_runs_on_and_gives_way_on_the_nodes_of_its_pods():
    story = OnNodes({"a1": 2})
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    story.api.create(kinds.JOB, job("found", 2, suspend=False, labels={names.QUEUE_LABEL: None}))
    labels = {names.CONTROLLER_UID_LABEL: story.job("found").metadata.uid}
    for name in ("p0", "p1"):
        spec = TEMPLATE["spec"] | {"nodeName": "a1"}
        story.api.create(kinds.ANY_POD, {"metadata": {"name": name, "labels": labels}, "spec": spec})
    create_in_an_outage(story)
    assert (story.condition("found", "Admitted"), suspensions(story)) == (("True", "Admitted"), [])

    for name in ("p0", "p1"):  # the second watch of pods sees the new label
        story.edit(kinds.ANY_POD, name, metadata={"labels": {names.POD_SET_LABEL: "main"}})
    story.submit("urgent", 2, urgent=True)
    assert suspensions(story) == ["found"]


def labelled_pods(story):
    labels = (pod["metadata"]["labels"] for pod in story.api.objects[kinds.POD].values())
    return [each.get(names.POD_SET_LABEL) for each in labels]


def test_its_pods_get_the_label_and_so_do_their_replacements():
    story = Story()
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    create_in_an_outage(story, found=2)
    assert labelled_pods(story) == ["main", "main"]
    story.succeed("found", 1)
    story.wait(LOOK_INTERVAL)
    assert labelled_pods(story) == ["main", "main"]


def test_a_pod_that_is_larger_than_its_template_gets_it_stopped():
    story = Story()
    watch_as_the_controller_does(story)
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    create_in_an_outage(story, found=2)
    larger = [{"name": "main", "resources": {"requests": {"cpu": "8"}}}]
    story.edit(kinds.POD, next(iter(story.api.objects[kinds.POD])), spec={"containers": larger})
    story.wait(10)
    assert story.condition("found", "Evicted") == ("True", "PodsExceedGrant")


def job_set_from_an_outage(cpu):
    story = ParentsStory(cpu, integrations=INTEGRATIONS | {"frameworks": LISTED})
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    story.kind = KINDS["JobSet"]
    story.api.create(story.kind, manifest("JobSet", queue=None, spec={"suspend": False}))
    story.run_operators()
    create_in_an_outage(story)
    return story


def test_a_job_of_another_kind_that_fits_is_charged_once_for_its_childrens_pods():
    story = job_set_from_an_outage(cpu=100)
    assert (story.charged(), suspensions(story)) == (sum(story.cpus()), [])
    assert len(story.api.objects[kinds.WORKLOAD]) == 1
    pod_sets = story.workload("train").spec.pod_sets
    assert len(labelled_pods(story)) == sum(pods.count for pods in pod_sets)
    assert None not in labelled_pods(story)


def test_a_job_of_another_kind_that_does_not_fit_is_stopped():
    story = job_set_from_an_outage(cpu=1)
    assert (story.cpus(), story.charged(), story.stored["spec"]["suspend"]) == ([], 0, True)


def found_with_pods(kind, pod_labels, **patch):
    """A job from an outage, whose pods have these labels of its operator's."""
    story = KindsStory(100, integrations=INTEGRATIONS)
    story.job_controller_runs = False
    story.kind = KINDS[kind]
    story.api.create(story.kind, manifest(kind, **patch))
    for name, labels in pod_labels.items():
        story.api.create(kinds.POD, owned_by(story.stored, name, TEMPLATE["spec"], labels))
    story.wait()
    return story


def test_a_pod_goes_to_its_own_pod_set_although_its_job_is_named_like_another():
    roles = [{"name": name, "template": {"spec": {"template": TEMPLATE}}} for name in ("train", "score")]
    pods = {name: {"jobset.sigs.k8s.io/jobset-name": "train", ROLE_LABEL: name} for name in ("train", "score")}
    story = found_with_pods("JobSet", pods, spec={"replicatedJobs": roles})
    assert labelled_pods(story) == ["train", "score"]


def test_a_pod_that_names_no_pod_set_goes_to_the_one_that_no_pod_names():
    (group,) = manifest("RayJob")["spec"]["rayClusterSpec"]["workerGroupSpecs"]
    pods = {"head": {"ray.io/node-type": "head"}, "worker": {"ray.io/group": group["groupName"]}, "submitter": {}}
    story = found_with_pods("RayJob", pods)
    assert labelled_pods(story) == ["head", group["groupName"], "submitter"]


def test_the_quota_of_another_kind_waits_for_pods_that_were_made_since_the_last_look():
    story = job_set_from_an_outage(cpu=100)
    watch_as_the_controller_does(story)
    charged = story.charged()
    story.pods_stop(all_of_them=True)  # and they are replaced
    story.edit_workload("train", spec={"active": False})
    story.wait()
    assert (len(story.api.objects[kinds.POD]) > 0, story.charged()) == (True, charged)


def test_a_work_queue_that_does_not_fit_is_stopped_although_its_pods_take_no_label():
    story = Story()
    watch_as_the_controller_does(story)
    story.refuses = lambda write: write.kind is kinds.POD
    story.api.create(kinds.JOB, job("found", 6, completions=None, suspend=False))
    for _ in range(60):
        story.wait(5)
    assert suspensions(story) == ["found"]


def test_one_that_fits_runs_on_although_its_pods_take_no_label():
    story = Story()
    watch_as_the_controller_does(story)
    story.refuses = lambda write: write.kind is kinds.POD
    story.api.create(kinds.JOB, job("found", 2, suspend=False))
    for _ in range(60):
        story.wait(1)
    assert (story.running(), story.charged(), suspensions(story)) == ({"found": 2}, 2, [])


def test_a_shrink_waits_for_the_workers_that_have_no_label_yet():
    workers = {f"worker-{index}": {"ray.io/group": "gpu"} for index in range(3)}
    story = found_with_pods("RayCluster", {"head": {"ray.io/node-type": "head"}} | workers)
    watch_as_the_controller_does(story)
    story.set_cpu(5)
    story.api.create(kinds.POD, owned_by(story.stored, "worker-3", TEMPLATE["spec"], {"ray.io/group": "gpu"}))
    story.submit("urgent", 1, urgent=True)  # the operator has yet to delete a worker
    assert story.job("urgent").spec.suspend
    story.api.remove(kinds.POD, "worker-3")
    story.wait()
    assert not story.job("urgent").spec.suspend
