"""What `status`, `why` and `fit` say about time."""

from dataclasses import replace

import pytest

from tests.answers.plays import cluster, dry_run, job, manifest, play, queue, story
from tests.api.manifests import model
from tidegate.answers.estimates import Estimator
from tidegate.answers.snapshot import Model, Snapshot
from tidegate.answers.status import status
from tidegate.answers.why import why
from tidegate.api import names
from tidegate.api.configuration import Configuration
from tidegate.api.timestamps import from_seconds

NIGHTLY = [{"apiVersion": "batch/v1", "kind": "CronJob", "name": "nightly", "uid": "nightly", "controller": True}]
BACKFILL = {names.BACKFILL_ANNOTATION: "true"}


def estimates(made):
    told = status(made, None)
    return {each.job.removeprefix("default/"): each.estimate for each in (*told.running, *told.waiting)}


def times(estimate):
    return estimate.start_in_seconds, estimate.end_in_seconds, estimate.rests_on


def ask(made, name):
    return why(made.jobs.by_key[f"default/{name}"].source, made)


def running(each, *, since, owners=(), **job_status):
    """The Job as it is stored once it runs, and its Workload."""
    made = cluster(queue(8), each)
    (record,) = made.records.values()
    source, pods, at = made.context(record.key).job.source, each["spec"]["parallelism"], from_seconds(since)
    assignment = {"name": "main", "count": pods, "flavors": {"cpu": "standard"}, "resourceUsage": {"cpu": pods}}
    conditions = [{"type": name, "status": "True", "lastTransitionTime": at} for name in ("QuotaReserved", "Admitted")]
    stated = {"conditions": conditions, "admission": {"clusterQueue": "main", "podSetAssignments": [assignment]}}
    workload = model({"apiVersion": names.API_VERSION, "kind": "Workload", "status": stated})
    metadata = each["metadata"] | {"uid": source.metadata.uid, "ownerReferences": list(owners)}
    return [
        model(each | {"metadata": metadata, "status": job_status}),
        replace(record.workload, status=workload.status),
    ]


def completed(name, took):
    each, done = (
        job(name, suspend=False),
        {"type": "Complete", "status": "True", "lastTransitionTime": from_seconds(took)},
    )
    each["metadata"] |= {"uid": name, "ownerReferences": NIGHTLY}
    return model(each | {"status": {"startTime": from_seconds(0), "conditions": [done]}})


def seen(*objects, hidden=()):
    return Model(Snapshot([*map(model, queue(8)), *objects], Configuration(), now=1000, hidden=frozenset(hidden)))


def test_a_start_rests_on_the_durations_of_those_ahead():
    told = estimates(cluster(queue(2), job("a", 2, run=600), job("b", 2, run="", limit=3000), job("c", 2, run=60)))
    assert times(told["a"]) == (None, 600, ("run-seconds",))
    assert times(told["b"]) == (600, 3600, ("run-seconds", "limit"))
    assert times(told["c"]) == (3600, 3660, ("run-seconds", "limit"))
    assert told["b"].message == (
        "It should start in about 10 minutes, going by tidegate.dev/run-seconds, "
        "if no other Job arrives. Its limit ends it in about 60 minutes"
    )


@pytest.mark.parametrize("run", ["", "soon", "nan", "-5", "1e99"])
def test_with_no_duration_there_is_a_place_and_no_time(run):
    made = cluster(queue(2), job("a", 2, run=run), job("huge", 3), job("b", 2))
    assert [(each.job, each.place) for each in status(made, None).waiting] == [("default/b", 1), ("default/huge", None)]
    told = estimates(made)
    assert (times(told["a"]), times(told["b"]), told["huge"]) == ((None, None, ()), (None, None, ()), None)
    assert "neither a limit nor" in told["b"].message


def test_a_start_says_that_an_unknown_end_could_bring_it_forward():
    told = estimates(cluster(queue(2), job("known", run=600), job("unknown", run=""), job("next")))
    assert told["next"].start_in_seconds == 600
    assert "sooner if 1 Job of unknown duration ends" in told["next"].message


@pytest.mark.parametrize(
    ("shape", "succeeded", "expected"),
    [
        ({"completions": 10, "run": 5000}, 4, (150, ("progress",))),
        ({"completions": 10, "run": 40}, 4, (120, ("progress",))),
        ({"completions": 10, "run": 10}, 4, (150, ("progress",))),
        ({"completions": 10, "run": 5000, "limit": 200}, 4, (100, ("limit",))),
        ({"run": 130}, 0, (30, ("run-seconds",))),
        ({"run": 90}, 0, (200, ("earlier-jobs",))),
    ],
)
def test_a_running_job_ends_by_the_best_source_that_it_has_not_outlasted(shape, succeeded, expected):
    objects = running(job("a", 2, **shape), since=900, owners=NIGHTLY, succeeded=succeeded)
    earlier = [completed(f"earlier-{took}", took) for took in (200, 300, 900)]
    assert times(estimates(seen(*objects, *earlier))["a"]) == (None, *expected)


def test_with_other_jobs_hidden_there_are_ends_and_no_starts():
    waiting = job("b", 8, suspend=True)
    waiting["metadata"]["uid"] = "b"
    told = estimates(seen(*running(job("a", 2, run=130), since=900), model(waiting), hidden=["Job", "Workload"]))
    assert (told["a"].end_in_seconds, told["b"].start) == (30, None)
    assert "hidden from you" in told["b"].message


def test_a_forecast_that_runs_out_of_effort_says_so_and_changes_nothing():
    made = cluster(queue(1), *(job(f"j{n}") for n in range(9)))
    before = made.view.workloads()
    hurried = Estimator(made, trees=1000)
    first, *_, last = (hurried.of(entry.key) for entry in before)
    assert (first.end_in_seconds, last.start) == (10, None)
    assert "for the forecast to reach it" in last.message
    assert made.view.workloads() == before


def test_fit_says_when_a_job_would_start():
    (answer,) = dry_run(queue(2), job("a", 2, run=600)).send([model(job("b", 2))])
    assert (answer.starts, answer.estimate.start_in_seconds) == ("no", 600)


def test_why_names_the_reservation_and_what_would_pass_it():
    made = dry_run(queue(4, reserveAfterSeconds=0), job("first", 2, run="", limit=600), job("big", 4))
    made.rehearsal.now += 5
    (small,) = made.send([model(job("small"))])
    assert "reserved for Workload default/job-big-" in small.causes[0]
    assert "to start by 1970-01-01T00:26:40Z" in small.causes[0]
    assert [remedy.partition(",")[0] for remedy in small.remedies][:2] == ["A limit of less than 595 seconds", "A loan"]


def test_why_says_who_is_protected_and_until_when():
    answer = ask(cluster(queue(2, minRunSeconds=600), job("low", 2, run=""), job("high", 2, urgent=True)), "high")
    (holder,) = answer.shortages[0].holders
    assert holder.verdict == "is safe: minRunSeconds of ClusterQueue main protects it until 1970-01-01T00:26:40Z"
    assert answer.estimate.start_in_seconds == 600


def test_simulate_obeys_the_same_rules():
    jobs = job("first", 2, run=100), job("big", 4, at=1), job("filler", 2, at=20, run=500, marks=BACKFILL)
    result = play(queue(4, reserveAfterSeconds=10, minRunSeconds=5), *jobs, job("high", 4, at=102, urgent=True, run=1))
    assert story(result, "filler").startswith("20 Started 2, 100 Preempted")
    assert story(result, "big").startswith("100 Started 4, 105 Preempted")


def test_a_job_that_will_pass_an_admission_check_grows_no_further_and_keeps_its_limit():
    check = manifest("AdmissionCheck", "budget", spec={"controllerName": "example.com/budget"})
    check["status"] = {"conditions": [{"type": "Active", "status": "True"}]}
    queues = [check, *queue(4, admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]})]
    ahead = job("short", 2, run=100), job("long", 2, run=110)
    told = estimates(cluster(queues, *ahead, job("train", 4, run=50, minimum=1), job("cut", 4, run=900, limit=60)))
    assert times(told["train"]) == (100, 200, ("run-seconds",))  # two rounds of two pods
    assert times(told["cut"]) == (200, 260, ("run-seconds", "limit"))
