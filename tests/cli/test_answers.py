"""What `status` and `why` print on a screen of 80 by 24."""

from dataclasses import replace

import pytest

from tests.answers.gpus import GPU, busy, gpu_job
from tests.answers.plays import cluster, job, queue
from tidegate.answers.filters import JobFilter, label_selector
from tidegate.answers.lookup import find
from tidegate.answers.snapshot import Model
from tidegate.answers.status import status
from tidegate.answers.why import why
from tidegate.cli.live.board import Layout, board
from tidegate.cli.live.explanation import explain
from tidegate.cli.live.page import Page
from tidegate.errors import CommandError

LONG = "a-name-of-the-greatest-length-that-a-job-can-have-in-kubernetes"


@pytest.fixture(scope="module")
def model():
    made = busy(gpu_job("large", 4, 8), gpu_job("v100", on="v100"), gpu_job("huge", 8, 8), gpu_job(LONG, urgent=False))
    objects = [*made.snapshot.objects, *(each.source for each in made.jobs.by_key.values())]
    return Model(replace(made.snapshot, objects=objects))


@pytest.fixture
def lines(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    return lambda page: page.show() or capsys.readouterr().out.splitlines()


def row(lines, word):
    return next(line for line in lines if word in line).split()


def test_status_leads_with_the_own_queue_and_its_gpus_and_folds_a_sweep(lines):
    shown = lines(board(status(busy(), "default"), "default", Layout(), []))
    assert shown[1].split() == ["main", "a100", "gpu", "############", "16", "16", "0", "16", "0"]
    running, waiting = (line.split() for line in shown if "sweep-*" in line)
    assert running[:6] == ["sweep-*", "(16)", "16/16", "16", "gpu", "a100"]
    assert waiting[:4] == ["1-24", "sweep-*", "(24)", "0/24"]
    assert shown[-1].split()[:3] == ["other", "h100", "gpu"]
    assert not [line for line in shown if "standard gpu" in line or "a100 memory" in line]
    assert len(shown) < 24


@pytest.mark.parametrize("namespace", ["default", None])
def test_a_screen_keeps_every_table_and_says_what_it_cut(lines, namespace):
    shown = lines(board(status(busy(), namespace), namespace, Layout(unfold=True, height=24), ["A note."]))
    assert len(shown) <= 24
    assert max(map(len, shown)) <= 80
    assert all(word in "\n".join(shown) for word in ("QUEUE", "RUNNING", "WAITING", "more rows", "A note."))


def test_columns_go_before_a_name_is_split(lines, model):
    assert LONG in row(lines(board(status(model, "default"), "default", Layout(), [])), "a-name")


def test_wide_shows_every_resource(lines, model):
    assert "1.88Ti" in row(lines(board(status(model, "default"), "default", Layout(wide=True), [])), "a100 memory")


@pytest.mark.parametrize(
    ("only", "count"),
    [
        (JobFilter(patterns=["sweep-00*", "huge"]), 11),
        (JobFilter(states=["starting"]), 17),
        (JobFilter(queues=["other"]), 1),
        (JobFilter(flavors=["h100"], states=["starting"]), 1),
        (JobFilter(selector=label_selector("kueue.x-k8s.io/queue-name notin (main, x),!draft")), 1),
        (JobFilter(selector=label_selector("kueue.x-k8s.io/queue-name=main,draft")), 0),
    ],
)
def test_filters(model, only, count):
    answer = status(model, None, only)
    assert len(answer.running + answer.waiting) == count


@pytest.mark.parametrize("given", ["a=(b)", "!a=b", "a in b", "a,,b", "a b"])
def test_a_selector_that_cannot_be_read_is_refused(given):
    with pytest.raises(CommandError, match="cannot read"):
        label_selector(given)


def told(name, model, **options):
    explain(why(find(name, model), model), page := Page(), **options)
    return page


def test_why_is_short_for_a_job_of_a_sweep(lines, model):
    shown = lines(told("sweep-030", model))
    assert len([line for line in shown if line]) <= 12
    assert "It is number 15 in line, behind 14 of sweep-*." in shown
    assert "  - 16 gpu, 16 of sweep-*: priority not below 0." in shown
    assert "  - 16 gpu, other/pretrain: their own quota, not borrowed." in shown
    assert sum("held by" in line for line in lines(told("sweep-030", model, wide=True))) >= 17


@pytest.mark.parametrize(
    ("name", "reason", "ending"),
    [
        ("sweep-030", "WaitingForQuota", f"it needs 1 {GPU}, and flavor a100 has 0 free, h100 has 0 free"),
        ("huge", "ExceedsMaxQuota", f"it needs 64 {GPU}, and flavor a100 offers at most 16, h100 offers at most 16"),
        ("v100", "NoMatchingFlavor", "suits the pods: a100 has gpu=a100, not v100; h100 has gpu=h100, not v100"),
    ],
)
def test_a_reason_is_the_real_cause_alone(model, name, reason, ending):
    standing = why(find(name, model), model).standing
    assert standing.reason == reason
    assert standing.message.endswith(ending)
    assert "standard" not in standing.message


@pytest.mark.parametrize(("memory", "words"), [("5000000Mi", "needs 4.77Ti memory"), ("3932161Mi", "needs 3932161Mi")])
def test_amounts_are_rounded_unless_that_hides_the_difference(memory, words):
    (waiting,) = status(busy(gpu_job("mine", memory=memory), sweep=0), None).waiting
    assert words in waiting.message


def test_every_printed_name_can_be_asked_about(model):
    source = find("large", model)
    workload = why(source, model).standing.workload
    name = workload.partition("/")[2]
    for given in ("job/large", "default/large", "default/job/large", workload, name, f"workload/{name}"):
        assert find(given, model) is source
    assert find("other/pretrain", model).metadata.namespace == "other"


def test_a_namespace_may_be_named_like_a_kind():
    made = job("mine")
    made["metadata"]["namespace"] = "jobs"
    assert find("jobs/mine", cluster(queue(1), made)).metadata.key == "jobs/mine"


def test_a_cohort_with_more_than_the_largest_quantity_is_shown(lines):
    vast = cluster(queue("9E", cohortName="all") + queue("9E", "other", cohortName="all"))
    assert "9.22E" in row(lines(board(status(vast, None), None, Layout(), [])), "(cohort)")


@pytest.mark.parametrize(
    ("given", "hint"), [("lagre", "did you mean 'large'"), ("pretrain", "one in other"), ("a/b/c/d", "names no Job")]
)
def test_a_name_that_stands_for_nothing_gets_a_hint(model, given, hint):
    with pytest.raises(CommandError, match=hint):
        find(given, model)


@pytest.mark.parametrize(
    ("name", "series"), [("run12", "run*"), ("resnet50-lr-0.1-s3", "resnet50-lr-*"), ("try-v2", "try-*"), ("train", "")]
)
def test_jobs_that_differ_in_numbers_are_a_series(name, series):
    (running,) = status(cluster(queue(1), job(name)), None).running
    assert running.series.removeprefix("default/") == series
