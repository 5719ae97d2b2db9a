"""Workloads that can use only a few sizes."""

from dataclasses import replace

import pytest

from tests.scheduling.bench import FINAL, LOWER, RECLAIM, Bench, queue
from tidegate.scheduling.sizes import Sizes

POWERS = (2, 4, 8, 16)


def in_steps(bench, key, steps=POWERS):
    entry = bench.entries[key]
    demand = entry.demand._replace(pod_sets=(entry.demand.elastic_pods.in_steps(steps),))
    bench.scheduler.put(replace(entry, demand=demand))


@pytest.mark.parametrize(("cpu", "gets"), [(1, {}), (3, {"job": 2}), (7, {"job": 4}), (9, {"job": 8})])
def test_it_starts_with_the_largest_listed_size_that_fits(cpu, gets):
    bench = Bench(q=queue(cpu))
    bench.waits("job", 8, least=1)
    in_steps(bench, "job")
    assert bench.decide() == gets


def test_one_that_cannot_take_its_next_step_lets_the_next_grow():
    bench = Bench(q=queue(8))
    bench.runs("first", 4, wanted=8, least=2)
    bench.runs("second", 1, wanted=8, least=1)
    in_steps(bench, "first")
    assert bench.decide() == {"second": 4}


@pytest.mark.parametrize(("needs", "left"), [(1, 4), (4, 4), (5, 2), (7, 0)])
def test_a_shrink_goes_to_the_largest_size_that_frees_enough(needs, left):
    bench = Bench(q=queue(8, preemption=LOWER))
    bench.runs("job", 8, least=2)
    in_steps(bench, "job")
    bench.waits("urgent", needs, priority=9)
    assert bench.decide() == {"job": left}


def test_a_loan_comes_back_in_whole_steps_even_if_only_a_part_is_borrowed():
    bench = Bench(q=queue(7), owner=queue(1))
    bench.runs("job", 8, least=2, floor=2)
    in_steps(bench, "job")
    bench.waits("rightful", 1, "owner")
    assert bench.settle() == {"job": 4, "rightful": 1}


def test_fair_sharing_takes_no_step_that_would_leave_the_victim_below_the_preemptor():
    bench = Bench(fair=(FINAL,), q=queue(0), rival=queue(0, preemption=RECLAIM), owner=queue(8))
    bench.runs("job", 8, least=2, priority=1)
    in_steps(bench, "job", (2, 8))
    bench.waits("other", 3, "rival")
    assert bench.decide() == {}


def test_the_work_that_is_left_cuts_the_last_step_short():
    sizes = Sizes.between((0,), 0, least=2, most=7, steps=POWERS)
    assert list(sizes) == [(2,), (4,), (7,)]
    assert (list(sizes.at_most(7)), list(sizes.at_most(6)), list(sizes.above((7,)))) == (list(sizes), [(2,), (4,)], [])
