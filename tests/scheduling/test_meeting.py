"""No preemptor shrinks ranks while they meet after a resize."""

import math
from dataclasses import replace
from itertools import product

from tests.scheduling.bench import LOWER, NOW, Bench, queue
from tidegate.scheduling import MEETING, SHORTEST_PAUSE, GrowthPause, Preempt


def make_ranks(bench, key, resized_at=NOW):
    entry = bench.entries[key]
    pause = GrowthPause(SHORTEST_PAUSE, learns=True, resized_at=resized_at)
    bench.scheduler.put(replace(entry, timing=entry.timing._replace(pause=pause)))


def preempted(bench, now=NOW):
    """The pods that each victim keeps."""
    return {each.key: each.pods for each in bench.scheduler.decide(now) if isinstance(each, Preempt)}


def test_ranks_that_meet_may_be_evicted():
    bench = Bench(q=queue(4, preemption=LOWER))
    bench.runs("ranks", 4, least=2)
    make_ranks(bench, "ranks")
    bench.waits("urgent", 3, priority=9)
    assert preempted(bench) == {"ranks": 0}


def test_the_other_victims_of_a_postponed_preemptor_run_on():
    bench = Bench(q=queue(6, preemption=LOWER))
    bench.runs("ranks", 4, least=3)
    bench.runs("plain", 2)
    make_ranks(bench, "ranks")
    bench.waits("urgent", 3, priority=9)
    assert preempted(bench) == {}
    assert preempted(bench, NOW + MEETING) == {"ranks": 3, "plain": 0}


def test_the_free_quota_that_a_postponed_preemptor_counts_on_spares_no_victim_of_a_later_one():
    bench = Bench(q=queue(5, preemption=LOWER), other=queue(1, preemption=LOWER))
    bench.runs("ranks", 4, least=3, floor=3, priority=9)
    bench.runs("plain", 1, "other")
    make_ranks(bench, "ranks")
    bench.waits("first", 2, priority=9)
    bench.waits("second", 1, "other", priority=5)
    assert preempted(bench) == {"plain": 0}
    bench.pods_stop("plain")
    assert bench.decide() == {"second": 1}
    assert preempted(bench, NOW + MEETING) == {"ranks": 3}


def test_an_eviction_does_not_become_a_shrink_when_another_preemptor_waits_for_ranks():
    for free, first, second, least in product(range(3), range(1, 6), range(1, 6), (1, 2, 3)):
        bench = Bench(q=queue(8 + free, preemption=LOWER))
        bench.runs("higher", 4, least=least, priority=1)
        bench.runs("lower", 4, least=2)
        make_ranks(bench, "higher")
        make_ranks(bench, "lower")
        bench.waits("first", first, priority=9)
        bench.waits("second", second, priority=5)
        assert not any(preempted(bench).values())


def test_an_eviction_does_not_become_a_shrink_when_a_growth_is_undone():
    for free, pods, least in product(range(1, 4), range(1, 7), (1, 2, 3)):
        bench = Bench(q=queue(6 + free, preemption=LOWER))
        bench.runs("pausing", 2, wanted=6, least=2, priority=20)
        bench.runs("meeting", 4, least=least)
        make_ranks(bench, "pausing", resized_at=-math.inf)
        make_ranks(bench, "meeting")
        bench.waits("urgent", pods, priority=9)
        assert not preempted(bench).get("meeting")
