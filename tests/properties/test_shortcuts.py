"""No cache and no shortcut changes a decision: each game goes the same way with all of them turned off."""

from functools import partial

import pytest

from tests.properties import test_nodes, test_scheduler, timed
from tidegate.scheduling import Pause, assign, heads, scheduler, shortcuts
from tidegate.scheduling.cycle import Cycle
from tidegate.scheduling.memo import Memo
from tidegate.scheduling.preemption import search
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import QuotaNode
from tidegate.scheduling.topology.nodes import Nodes

SEEDS = test_scheduler.FIRST, test_scheduler.LAST + 1
ONCE_FAILED = (1240000104, 1240000788, 1244000068)


def after(first, method):
    """The method, with something to do before it."""

    def both(self, *arguments):
        first(self)
        return method(self, *arguments)

    return both


def forget_usage(node):
    node._share = node._borrowing = None


def forget_needs(queue):
    queue._flavors.clear()
    for alike in queue.pending.classes:
        alike.needs = None


def turn_off_caches(patch):
    patch.setattr(Memo, "get", lambda _memo, _key, default: default)
    patch.setattr(QuotaNode, "share", after(forget_usage, QuotaNode.share))
    patch.setattr(QuotaNode, "borrowing", after(forget_usage, QuotaNode.borrowing))
    patch.setattr(Queue, "needs_of", after(forget_needs, Queue.needs_of))
    patch.setattr(Nodes, "room", after(lambda nodes: nodes._rooms.clear(), Nodes.room))
    # So each pass tries everyone, and not only those that have arrived, or have not failed on the tree as it is.
    patch.setattr(Cycle, "_pass", after(lambda cycle: cycle.tree.note_change(), Cycle._pass))


def turn_off_shortcuts(patch):
    patch.setattr(shortcuts, "nobody_can_start", lambda _: False)
    patch.setattr(shortcuts, "is_out_of_reach", lambda *_: False)
    patch.setattr(shortcuts.Failures, "rule_out", lambda *_: False)
    patch.setattr(assign, "max_obtainable", lambda _tree, queue, *_: queue.ceiling)
    patch.setattr(assign.FlavorAssigner, "_lowest_cost", lambda *_: (0, -1))
    patch.setattr(search._Search, "_within_reach", lambda self: self._borrowers)
    patch.setattr(search, "_holds_for_the_rest", lambda *_: False)
    patch.setattr(heads, "_worth_trying", lambda alike, queue: alike.entries[: 1 if queue.rules.strict else None])


def shorten_turns(patch):
    patch.setattr(scheduler, "TRIES_IN_A_TURN", 1)


def game_of(kind, queue_count):
    def play(seed):
        game = kind(seed, queue_count)
        game.tries_for_each_workload = 10_000
        game.play(25)
        game.come_to_rest()
        return game.log

    return play


def timed_game(kind, seed):
    cluster = kind(seed)
    list(cluster.play(60, arrivals=True))
    return cluster.log


GAMES = {
    "plain": (game_of(test_scheduler.Game, 4), 1),
    "wide": (game_of(test_scheduler.WideGame, 4), 8),
    "nodes": (game_of(test_nodes.NodeGame, 1), 4),
    "stepped": (game_of(test_scheduler.SteppedGame, 3), 2),
    "timed": (partial(timed_game, timed.Cluster), 2),
    "ranks": (partial(timed_game, timed.ClusterOfRanks), 2),
}


@pytest.mark.parametrize("game", GAMES)
def test_no_cache_no_shortcut_and_no_cut_of_a_turn_changes_a_decision(game, monkeypatch):
    play, every = GAMES[game]
    for seed in (*range(*SEEDS, every), *ONCE_FAILED):
        print("seed", seed)
        decisions = play(seed)
        with monkeypatch.context() as patch:
            turn_off_caches(patch)
            turn_off_shortcuts(patch)
            shorten_turns(patch)
            assert play(seed) == decisions


@pytest.mark.parametrize("kind", [timed.Cluster, timed.ClusterOfRanks])
def test_a_cycle_leaves_nothing_that_a_fresh_look_would_start(kind):
    for seed in (*timed.SEEDS[::3], 1257000336):
        cluster = kind(seed)
        for decisions in cluster.play(60, arrivals=True):
            for queue in cluster.scheduler.queues.values():
                cluster.scheduler._wake(queue.tree)
            told = {each.key for each in decisions}  # their pause begins a second later
            for decision in filter(None, cluster.scheduler.decide(cluster.now)):
                assert isinstance(decision, Pause) and decision.key in told, cluster.now
