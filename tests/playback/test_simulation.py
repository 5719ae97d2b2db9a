import random

import pytest

from tests.answers.plays import job, manifest, play, queue, simulated, story
from tidegate.api import names
from tidegate.playback.clock import NEVER
from tidegate.playback.simulation.figures import figures
from tidegate.playback.work import Completions

SHARING = {"cohortName": "all", "preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}}


def test_waits_and_utilisation_are_those_worked_out_by_hand():
    total = play(queue(4), job("first", 3, at=100), job("second", 2, at=104, run=20))["total"]
    assert total["waitSeconds"] == {"mean": 3, "median": 0, "p95": 6, "max": 6}
    (cpu,) = total["resources"]
    assert cpu == {"name": "cpu", "nominalQuota": 4, "meanUsage": 2.333, "utilisation": 0.5833, "used": True}
    assert (total["usefulPodSeconds"], total["turnaroundSeconds"]["max"]) == (70, 26)


def test_a_shrink_loses_only_the_newest_pods_and_an_eviction_all():
    jobs = job("early", 2), job("train", 4, run=100, minimum=1), job("fix", 1, at=30, urgent=True)
    resized, fixed = play(queue(4), *jobs), play(queue(4), *jobs, resize={"enabled": False})
    assert story(resized, "train") == "0 Started 2, 10 Grew 4, 30 Shrunk 3, 40 Grew 4, 140 Finished"
    assert resized["total"]["lostPodSeconds"] == 20
    assert story(fixed, "train") == "0 Started 2, 200 Finished"
    evicted = play(queue(4), job("train", 4, run=100), jobs[2])
    assert story(evicted, "train") == "0 Started 4, 30 Preempted, 40 Started 4, 140 Finished"
    assert (evicted["total"]["lostPodSeconds"], evicted["jobs"]["train"]["waitSeconds"]) == (120, 10)


@pytest.mark.parametrize(("stop", "settings", "start"), [(7, {}, 12), (7, {"podStopTimeout": "3s"}, 8), (500, {}, 65)])
def test_quota_moves_once_the_pods_have_stopped_or_are_given_up_on(stop, settings, start):
    result = play(queue(2), job("slow", 2, run=100, stop=stop), job("fix", 2, at=5, urgent=True), **settings)
    assert story(result, "fix") == f"{start} Started 2, {start + 10} Finished"


def test_quota_is_given_back_as_the_work_runs_out():
    result = play(queue(4), job("waves", 4, completions=9), job("next", 3, at=1))
    assert story(result, "waves") == "0 Started 4, 30 Finished"
    assert story(result, "next") == "20 Started 3, 30 Finished"


def test_a_billion_completions_are_not_played_one_by_one():
    assert play(queue(2), job("many", 2, run=1, completions=10**9))["endedAt"] == 5 * 10**8


def test_a_job_without_completions_ends_with_its_running_pods():
    result = play(queue(4), job("early", 2, run=4), job("pool", 6, minimum=1, completions=None))
    assert story(result, "pool") == "0 Started 2, 4 Grew 4, 14 Finished"


def test_a_job_that_an_eviction_would_end_is_the_last_victim():
    pool = job("pool", 2, at=1, run=20, minimum=1, completions=None)  # its pods end at 21 and at 25
    jobs = job("old", run=100), job("short", run=5), pool, job("fix", 2, at=22, urgent=True)
    result = play(queue(3), *jobs)
    assert story(result, "pool") == "1 Started 1, 5 Grew 2, 25 Finished"
    assert story(result, "old").startswith("0 Started 1, 22 Preempted")


def test_completions_that_follow_parallelism_are_cut_with_it():
    follow = {names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION: "true"}
    result = play(queue(3), job("ranks", 8, minimum=2, marks=follow, completionMode="Indexed"))
    assert story(result, "ranks") == "0 Started 3, 10 Finished"


def test_the_time_limit_counts_across_evictions():
    result = play(queue(1), job("long", run=100, limit=20), job("fix", at=5, urgent=True))
    assert story(result, "long") == "0 Started 1, 5 Preempted, 15 Started 1, 30 TimedOut"


def test_a_job_behind_an_admission_check_grows_no_further_than_was_checked():
    check = manifest("AdmissionCheck", "budget", spec={"controllerName": "example.com/budget"})
    queues = [check, *queue(4, admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]})]
    assert (
        story(play(queues, job("early", 2, run=1), job("train", 4, minimum=1)), "train") == "0 Started 2, 20 Finished"
    )


def test_blocking_on_readiness_holds_nobody_up():
    result = play(queue(2), job("big", 2), job("a"), job("b"), waitForPodsReady={"blockAdmission": True})
    assert story(result, "a") == story(result, "b") == "10 Started 1, 20 Finished"


def test_a_job_without_a_label_goes_to_the_default_queue():
    assert play(queue(1, "default"), job("plain", queue=None))["queues"][0]["finished"] == 1


@pytest.mark.parametrize(
    ("stuck", "state", "words"),
    [
        (job("x", 9), "Waiting", "can never fit 9 pods"),
        (job("x", queue="mian"), "Waiting", "no LocalQueue mian"),
        (job("x", minimum=5), "Waiting", "5 is above the parallelism"),
        (job("x", marks={names.HOLD_ANNOTATION: "true"}), "Waiting", "hold"),
        (job("x", queue=None), "Skipped", "outside every quota"),
        (job("x", 0), "Skipped", "no pods"),
    ],
)
def test_a_job_that_never_starts_has_a_reason_and_stops_no_other(stuck, state, words):
    jobs = play(queue(4), stuck, job("fine"))["jobs"]
    assert (jobs["x"]["state"], jobs["fine"]["state"]) == (state, "Finished")
    assert words in jobs["x"]["reason"]


def crowd(seed):
    pick = random.Random(seed)
    jobs = [
        job(
            f"job-{number}",
            pods := pick.randint(1, 6),
            at=pick.randint(0, 200),
            run=pick.randint(1, 20),
            stop=pick.choice([0, 0, 3, 15]),
            minimum=pick.choice([None, 1, pods]),
            urgent=pick.random() < 0.3,
            queue=pick.choice("ab"),
            completions=pick.randint(1, 30),
        )
        for number in range(40)
    ]
    return queue(6, "a", **SHARING) + queue(4, "b", **SHARING), jobs, {"fairSharing": {}} if seed % 2 else {}


@pytest.mark.parametrize("seed", range(10))
def test_all_work_gets_done_within_the_quota(seed):
    queues, jobs, settings = crowd(seed)
    simulation = simulated(queues, *jobs, **settings)
    total, meters = figures("test", simulation)["total"], simulation.meters.values()
    assert total["finished"] == len(jobs)
    assert all(life.played.work.succeeded == life.submission.job.spec.completions for life in simulation.jobs.values())
    assert sum(meter.area for meter in meters) / 1e6 >= total["usefulPodSeconds"] + total["lostPodSeconds"]
    for moment in {at for meter in meters for at, _ in meter.steps}:
        assert sum(max((s for s in meter.steps if s[0] <= moment), default=(0, 0))[1] for meter in meters) <= 10_000


@pytest.mark.parametrize("seed", range(10))
def test_skipping_rounds_of_pods_changes_nothing(seed, monkeypatch):
    queues, jobs, settings = crowd(seed)
    quick = play(queues, *jobs, **settings)
    every_round = property(lambda pods: pods._waves[0].began + pods._run if pods._waves else NEVER)
    monkeypatch.setattr(Completions, "next_change", every_round)
    assert play(queues, *jobs, **settings) == quick


def training(**marks):
    ranks = {names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION: "true", names.RESIZE_ANNOTATION: "true"}
    return job("train", 4, run=100, minimum=2, marks=ranks | marks, completionMode="Indexed")


def test_ranks_share_their_work_pause_before_they_grow_and_are_stalled_by_each_resize():
    fixes = job("fix", 2, at=10, urgent=True), job("again", 2, at=45, urgent=True)
    free = play(queue(4), training(), *fixes)
    assert story(free, "train") == "0 Started 4, 10 Shrunk 2, 23 Grew 4, 45 Shrunk 2, 75 Grew 4, 121.5 Finished"
    stalled = play(queue(4), training(**{names.RESIZE_SECONDS_ANNOTATION: 5}), *fixes)
    lost = 5 * (2 + 4 + 2 + 4)
    assert (stalled["endedAt"], stalled["total"]["lostPodSeconds"]) == (121.5 + lost / 4, lost)


def test_a_preemptor_waits_for_ranks_that_have_just_grown():
    result = play(queue(4), training(), job("fix", 2, at=10, urgent=True), job("again", 2, at=25, urgent=True))
    assert "23 Grew 4, 43 Shrunk 2" in story(result, "train")
    assert story(result, "again") == "43 Started 2, 53 Finished"


def test_an_eviction_is_no_resize_after_which_a_preemptor_would_wait():
    jobs = job("big", 3, at=10, run=0.2, urgent=True), job("fix", 1, at=15, urgent=True)
    assert story(play(queue(4), training(), *jobs), "fix").startswith("15 Started")


def test_a_resize_stalls_the_pods_of_a_plain_job_too():
    train = job("train", 4, run=100, minimum=1, marks={names.RESIZE_SECONDS_ANNOTATION: 15})
    result = play(queue(4), train, job("fix", 1, at=30, urgent=True))
    assert story(result, "train") == "0 Started 4, 30 Shrunk 3, 40 Grew 4, 155 Finished"
    assert result["total"]["lostPodSeconds"] == 30 + 3 * 25 + 15


def test_only_the_listed_sizes_are_simulated():
    train = job("train", 8, run=100, marks={names.SIZES_ANNOTATION: "2,4,8"}, completions=800)
    result = play(queue(8), job("early", 1), train, job("fix", 1, at=30, urgent=True))
    assert story(result, "train").startswith("0 Started 4, 10 Grew 8, 30 Shrunk 4, 40 Grew 8")
