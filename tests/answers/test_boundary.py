"""`answers`, `status`, `web` and `cli` read the scheduler only through its view, and no question changes a model."""

import ast
import random
from functools import partial
from pathlib import Path

import pytest

import tidegate
from tests.answers.gpus import busy, gpu_job
from tests.answers.plays import cluster, job, queue
from tests.answers.test_nodes import objects, played
from tidegate.answers.racks import racks
from tidegate.answers.status import status
from tidegate.answers.why import why
from tidegate.scheduling import view

READERS = ("answers", "status", "visibility", "web", "cli")

# What they may take from the front door: plain values, and functions of those.
PLAIN = {
    "Decision", "FlavorResource", "Grant", "Levels", "PodSet", "Preempt", "QueueRules", "Quota", "Reason", "Timing",
    "Usage", "mention", "pods_text", "scale_up_key", "workload_key",
}  # fmt: skip
# import-linter keeps them out of the other modules of `scheduling`.
ALLOWED = {"tidegate.scheduling": PLAIN, "tidegate.scheduling.view": set(view.__all__) - {"fork"}}
# The attributes of `state` that lead to the running scheduler, or to its nodes.
WAYS_IN = {"scheduler", "_scheduler", "ledger"}


def trespasses(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module in ALLOWED:
            yield from (each.name for each in node.names if each.name not in ALLOWED[node.module])
        elif isinstance(node, ast.ImportFrom | ast.Import):
            yield from (each.name for each in node.names if each.name in ("scheduling", "tidegate.scheduling"))
        elif isinstance(node, ast.Attribute) and node.attr in WAYS_IN:
            yield node.attr


@pytest.mark.parametrize("package", READERS)
def test_nothing_but_the_view_is_in_reach(package):
    files = list((Path(tidegate.__file__).parent / package).rglob("*.py"))
    found = {file.name: list(trespasses(file.read_text(encoding="utf-8"))) for file in files}
    assert found
    assert {name: names for name, names in found.items() if names} == {}


def test_each_way_in_would_be_noticed():
    source = (
        "from tidegate.scheduling import Scheduler, Timing\nfrom tidegate import scheduling\nstate.scheduler.queues"
    )
    assert sorted(trespasses(source)) == ["Scheduler", "scheduler", "scheduling"]


def with_a_reservation():
    queues = queue(6, reserveAfterSeconds=0, minRunSeconds=60)
    running = job("first", 2, run="", limit=600), job("elastic", 6, minimum=1)
    return cluster(queues, *running, job("big", 6), job("small"), job("urgent", 2, urgent=True))


@pytest.mark.parametrize(
    "make",
    [lambda: busy(gpu_job("large", 4, 8), sweep=20), with_a_reservation, lambda: played(*objects("nodes"))[0]],
    ids=["sweep", "reservation", "racks"],
)
def test_a_model_answers_alike_in_any_order_and_twice(make):
    def ask_all(model, seed):
        questions = {key: partial(why, each.source, model) for key, each in model.jobs.by_key.items()}
        questions |= {"status": partial(status, model, None), "racks": partial(racks, model)}
        return {name: questions[name]() for name in random.Random(seed).sample(list(questions), len(questions))}

    model = make()
    assert ask_all(model, 1) == ask_all(model, 2) == ask_all(make(), 3)
