from tests.answers.plays import dry_run, job, queue
from tests.api.manifests import model
from tidegate.answers.wording import cost_lines
from tidegate.api.visibility.why import Cost


def ask(there, *manifests):
    return list(there.send([model(each) for each in manifests]))


def test_each_job_comes_after_what_the_last_has_taken():
    answers = ask(dry_run(queue(5)), job("whole", 3), job("part", 4, minimum=1), job("none", 1))
    assert [(answer.starts, answer.pods) for answer in answers] == [("yes", 3), ("yes", 2), ("no", 0)]


def test_the_cost_names_each_victim_with_its_sizes():
    (answer,) = ask(dry_run(queue(6), job("train", 6, minimum=2)), job("fix", 2, urgent=True))
    assert answer.costs == (Cost(job="default/train", pods_before=6, pods_after=4, reason="InClusterQueue"),)


def test_victims_that_fare_alike_share_a_line():
    running = job("train", 4, minimum=2), *(job(f"sweep-{number}") for number in range(8))
    (answer,) = ask(dry_run(queue(12), *running), job("fix", 10, urgent=True))
    assert sorted(cost_lines(answer.costs)) == [
        "8 of default/sweep-*, each of which would be evicted with its 1 pod: it ranks lower in the same queue.",
        "default/train, which would shrink from 4 pods to 2: it ranks lower in the same queue.",
    ]


def test_queues_among_the_files_are_applied_first():
    (answer,) = ask(dry_run(queue(1)), job("mine", 4), *queue(4))
    assert (answer.starts, answer.pods, answer.flavors) == ("yes", 4, ("standard",))


def test_a_job_that_exists_is_judged_as_a_second_copy():
    (answer,) = ask(dry_run(queue(3), job("mine", 2)), job("mine", 2))
    assert (answer.job, answer.starts) == ("default/mine-new", "no")


def test_a_job_that_the_webhook_would_refuse_does_not_fit():
    (answer,) = ask(dry_run(queue(9)), job("mine", 2, minimum=3))
    assert (answer.starts, answer.summary) == ("no", "would be refused")
    assert "job-min-parallelism" in answer.causes[0]


def test_hidden_quota_gives_no_guess():
    (answer,) = ask(dry_run(queue(9), hidden=["ClusterQueue"]), job("mine"))
    assert (answer.starts, answer.causes) == ("unknown", ("The quota of its ClusterQueue is hidden from you",))
