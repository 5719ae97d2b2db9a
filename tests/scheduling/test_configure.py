"""New rules rebuild the trees that they touch, and no other."""

import random

import pytest

from tests.scheduling.bench import LOWER, Bench, cohort, queue
from tidegate.scheduling import Policy, Scheduler


def test_an_edit_leaves_another_tree_its_nomination_and_its_history():
    bench = Bench(q=queue(4, preemption=LOWER), other=queue(1, "elsewhere"))
    bench.waits("low", 4)
    list(bench.scheduler.decide(0))
    bench.waits("high", 4, priority=1)
    list(bench.scheduler.decide(1))
    tree, promised = bench.scheduler.queues["q"].tree, bench.entries["high"].grant
    bench.configure(other=queue(2, "elsewhere"), q=queue(4, preemption=LOWER))
    assert promised and bench.entries["high"].grant is promised
    assert bench.scheduler.queues["q"].tree is tree and not tree.has_changed


def test_the_order_of_flavors_is_a_change():
    bench = Bench(q=queue({"a": 1, "b": 1}))
    bench.configure(q=queue({"b": 1, "a": 1}))
    assert [*bench.scheduler.queues["q"].rules.groups[0].flavors] == ["b", "a"]


def layout(scheduler):
    nodes = {**scheduler.queues, **scheduler.cohorts}
    return (
        {name: ([above.name for above in node.path], node.total, node.ceiling) for name, node in nodes.items()},
        {name: (each.fault, [mate.name for mate in each.tree.queues]) for name, each in scheduler.queues.items()},
        all(above is nodes[above.name] for node in nodes.values() for above in node.path),
    )


@pytest.mark.parametrize("seed", range(20))
def test_any_edits_end_in_the_trees_that_a_restart_builds(seed):
    chance, scheduler, queues, cohorts = random.Random(seed), Scheduler(Policy()), {}, {}
    for _ in range(60):
        rules, make, names = chance.choice([(queues, queue, "pqrstu"), (cohorts, cohort, "ABCDE")])
        rules[name := chance.choice(names)] = make(chance.randrange(4), chance.choice(["", "", *"ABCDEF"]))
        if chance.random() < 0.25:
            del rules[name]
        scheduler.configure(queues, cohorts)
        (fresh := Scheduler(Policy())).configure(queues, cohorts)
        assert layout(scheduler) == layout(fresh)
