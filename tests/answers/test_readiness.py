"""What `status` and `why` say of a started Job whose pods are not ready."""

import pytest

from tests.answers.plays import job, queue
from tests.answers.test_estimates import ask, running
from tests.api.manifests import model
from tests.kinds.operators import KINDS, KindsStory
from tidegate.answers.filters import JobFilter
from tidegate.answers.snapshot import Model, Snapshot
from tidegate.answers.status import status
from tidegate.answers.why import why
from tidegate.api import kinds, names
from tidegate.api.codec import dump, parse
from tidegate.api.configuration import Configuration
from tidegate.api.live_pod import Pod
from tidegate.cli.live.board import Layout, board
from tidegate.cli.live.explanation import explain
from tidegate.cli.live.page import Page

READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def waiting(reason, message="", field="containerStatuses"):
    return {"phase": "Pending", field: [{"state": {"waiting": {"reason": reason, "message": message}}}]}


def unscheduled(reason):
    return {"conditions": [{"type": "PodScheduled", "status": "False", "reason": reason}]}


def started(name, statuses, size=None, **job_status):
    """A Job that started a second ago, its Workload, and a pod for each status."""
    source, workload = running(job(name, size or len(statuses), run=600), since=999, **job_status)
    uid = source.metadata.uid = workload.metadata.owner_references[0].uid = name
    metadata = {"namespace": "default", "labels": {names.POD_SET_LABEL: "main", names.CONTROLLER_UID_LABEL: uid}}
    pods = [
        parse(Pod, {"metadata": metadata | {"name": f"{name}-{index}"}, "status": each})
        for index, each in enumerate(statuses)
    ]
    workload.metadata.name = f"job-{name}"
    return [source, workload, *pods]


def seen(objects, pods_read="all"):
    return Model(Snapshot([*map(model, queue(99)), *objects], Configuration(), now=1000, pods_read=pods_read))


def with_pods(*statuses, **options):
    return seen(started("train", statuses, **options))


def table(made, capsys):
    board(status(made, "default"), "default", Layout(), []).show()
    return [" ".join(line.split()) for line in capsys.readouterr().out.partition("RUNNING")[2].splitlines()]


@pytest.mark.parametrize(
    ("pod", "reason"),
    [
        (unscheduled("Unschedulable"), "Unschedulable"),
        (unscheduled("SchedulingGated"), "SchedulingGated"),
        (waiting("ImagePullBackOff"), "ImagePullBackOff"),
        (waiting("CrashLoopBackOff", field="initContainerStatuses"), "CrashLoopBackOff"),
        ({}, "Pending"),
    ],
)
def test_a_job_without_a_ready_pod_is_not_called_running(pod, reason, capsys):
    made = with_pods(pod, pod)
    heading, row = table(made, capsys)
    assert heading.startswith("PODS READY")
    assert row.startswith("train 2/2 0")
    assert reason in row
    assert "running" not in row
    told = ask(made, "train")
    assert told.summary == "has quota in ClusterQueue main, with 2 of 2 pods, but no pod is ready"
    assert reason in told.causes[0]
    assert (dump(told)["ready"], dump(told)["notReady"]) == (0, [{"reason": reason, "pods": 2}])


def test_a_job_whose_pods_are_ready_says_no_more(capsys):
    made = with_pods(READY, READY)
    assert "READY" not in table(made, capsys)[0]
    assert (ask(made, "train").causes, ask(made, "train").ready) == ((), 2)
    assert status(made, None, JobFilter(states=["unready"])).running == ()


def test_a_fault_goes_before_pods_that_are_on_their_way(capsys):
    made = with_pods(READY, {}, {}, waiting("CrashLoopBackOff"), size=5)
    assert " 1 CrashLoopBackOff" in table(made, capsys)[1]
    told = ask(made, "train")
    assert [(each.reason, each.pods) for each in told.not_ready] == [
        ("CrashLoopBackOff", 1),
        ("Pending", 2),
        ("NoPod", 1),
    ]
    assert told.summary.endswith("but only 1 is ready")
    assert "kubectl logs -n default" in told.remedies[0]
    assert len(status(made, None, JobFilter(states=["unready"])).running) == 1


def test_a_job_between_failures_says_so():
    assert ask(with_pods(size=1, failed=3), "train").causes[0].startswith("1 pod is missing: 3 failed so far")


def test_the_broken_jobs_of_a_sweep_get_a_row_of_their_own(capsys):
    pods = [READY] * 4 + [waiting("ErrImagePull")] * 4
    made = seen([each for index, pod in enumerate(pods) for each in started(f"sweep-{index}", [pod])])
    assert [row.split()[:4] for row in table(made, capsys)[1:]] == [
        ["sweep-*", "(4)", "4/4", "4"],
        ["sweep-*", "(4)", "4/4", "0"],
    ]


def test_pods_that_cannot_run_give_no_estimated_end():
    assert ask(with_pods(waiting("ContainerCreating")), "train").estimate.end_in_seconds == 599
    assert ask(with_pods(waiting("ImagePullBackOff")), "train").estimate.end is None


def test_with_the_pods_hidden_the_jobs_own_count_is_used():
    told = ask(seen(started("train", [], size=3, ready=1), pods_read="none"), "train")
    assert (told.ready, told.causes) == (1, ("Its pods, which would say why, are hidden from you",))


def test_what_a_pod_says_stays_text(capsys):
    made = with_pods(waiting("\x1b[2J[bold]", "\x1b]0;title\x07\nSee: kubectl delete ns a"))
    explain(ask(made, "train"), page := Page())
    page.show()
    printed = capsys.readouterr().out
    assert r'\x1b[2J[bold]. Kubernetes says: "\x1b]0;title\x07\nSee: kubectl delete ns a"' in " ".join(printed.split())
    assert "\x1b" not in printed + "".join(table(made, capsys))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_its_ready_pods_counted(kind):
    story = KindsStory()
    story.send(kind)
    first, *others = story.api.objects[kinds.POD]
    story.api.patch(kinds.POD, first, {"status": waiting("ErrImagePull") | {"conditions": None}})
    objects = [story.api.get(each, name) for each, stored in story.api.objects.items() for name in stored]
    made = Model(Snapshot(objects, story.state.configuration, story.api.now, pods_read="all"))
    told = why(story.job("train"), made)
    assert (told.ready, told.not_ready[0].reason) == (len(others), "ErrImagePull")


@pytest.mark.parametrize("backs_off", [False, True])
def test_a_crash_says_how_the_container_ended(backs_off):
    ended = {"terminated": {"reason": "OOMKilled", "exitCode": 137}}
    between = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": ended}
    pod = {"phase": "Running", "containerStatuses": [between if backs_off else {"state": ended}]}
    assert ask(with_pods(pod), "train").causes[0].endswith('"OOMKilled, exit code 137"')
