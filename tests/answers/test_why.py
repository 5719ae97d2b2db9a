import pytest

from tests.answers.plays import cluster, job, queue
from tidegate.answers.why import why

GENTLE = {"withinClusterQueue": "Never"}


def ask(name, queues, *jobs, **settings):
    model = cluster(queues, *jobs, **settings)
    return why(model.jobs.by_key[f"default/{name}"].source, model)


def test_a_waiting_job_is_told_its_place_what_is_short_and_who_holds_it():
    jobs = job("small", 1), job("large", 3), job("earlier", 2), job("mine", 4)
    answer = ask("mine", queue(5), *jobs)
    assert (answer.standing.place, answer.ahead) == (2, ("default/earlier",))
    (short,) = answer.shortages
    assert (short.flavor, short.resource, short.needed, short.free, short.short) == ("standard", "cpu", "4", "1", "3")
    assert [(holder.job, holder.holds) for holder in short.holders] == [("default/large", "3"), ("default/small", "1")]


@pytest.mark.parametrize(
    ("ours", "holder_queue", "verdict"),
    [
        (GENTLE, "main", "withinClusterQueue is Never"),
        ({"withinClusterQueue": "LowerPriority"}, "main", "its priority of 0 is not below 0"),
        (GENTLE, "other", "reclaimWithinCohort is Never"),
        ({"reclaimWithinCohort": "LowerPriority"}, "other", "reclaimWithinCohort is LowerPriority, and its priority"),
    ],
)
def test_the_policy_that_protects_a_holder_is_named(ours, holder_queue, verdict):
    queues = queue(2, cohortName="all", preemption=ours) + queue(0, "other", cohortName="all")
    answer = ask("mine", queues, job("holder", 2, queue=holder_queue), job("mine", 2))
    assert verdict in answer.shortages[0].holders[0].verdict


def test_a_borrower_learns_that_owners_are_safe():
    queues = queue(0, cohortName="all") + queue(2, "other", cohortName="all")
    answer = ask("mine", queues, job("holder", 2, queue="other"), job("mine", 2))
    assert answer.shortages[0].holders[0].verdict == "is safe: its queue does not borrow"


def test_each_remedy_says_what_it_would_bring():
    answer = ask("mine", queue(5) + queue(4, "spare"), job("holder", 3, minimum=1), job("mine", 4))
    assert [remedy.partition("kueue.x-k8s.io/")[2] for remedy in answer.remedies] == [
        'job-min-parallelism: "2". It would start with 2 pods.',
        "priority-class: urgent. It would start with 4 pods, by shrinking default/holder to 1.",
        "queue-name: spare. It would start with 4 pods.",
    ]


def test_no_lower_minimum_is_offered_behind_a_strict_head():
    queues = queue(5, queueingStrategy="StrictFIFO", preemption=GENTLE)
    answer = ask("mine", queues, job("holder", 3), job("head", 4, urgent=True), job("mine", 4))
    assert (answer.ahead, answer.remedies) == (("default/head",), ())


def test_a_mistyped_queue_suggests_the_right_one():
    answer = ask("mine", queue(1), job("mine", queue="mian"))
    assert answer.summary == "is not in line"
    assert "did you mean 'main'" in " ".join(answer.causes + answer.warnings)


def test_a_held_job_is_told_how_to_resume():
    answer = ask("mine", queue(1), job("mine", marks={"tidegate.dev/hold": "true"}))
    assert (answer.summary, answer.remedies) == ("is held", ("tidegate resume mine -n default",))


@pytest.mark.parametrize(("enabled", "outlook"), [(True, "It grows when quota is free"), (False, "turned off")])
def test_a_small_job_is_told_whether_it_will_grow(enabled, outlook):
    answer = ask("mine", queue(3), job("mine", 8, minimum=2), resize={"enabled": enabled})
    assert answer.summary.endswith("with 3 of 8 pods")
    assert outlook in answer.causes[0]
