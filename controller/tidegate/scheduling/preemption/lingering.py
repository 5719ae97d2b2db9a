"""Pods that outlive their ended job. They are the first victims of anyone, under any policy.

Their quota is held and not planned, as if they were stopping, so every Workload counts on it before it looks for other
victims. They are told to stop only once a nominated Workload needs them to.
"""

from collections.abc import Collection

from tidegate.scheduling.cache import Nomination
from tidegate.scheduling.model import Usage, WorkloadInfo
from tidegate.scheduling.queue import CohortTree
from tidegate.scheduling.simulation import Simulation


def in_the_way(tree: CohortTree, nominations: Collection[Nomination]) -> dict[WorkloadInfo, WorkloadInfo]:
    """The lingering Workloads that must go, each with the nominated one that it goes for."""
    victims: dict[WorkloadInfo, WorkloadInfo] = {}
    with Simulation() as simulation:
        simulation.keep_lingering(tree)
        for nomination in nominations:
            for holder in sorted(tree.lingering.keys() - victims.keys(), key=WorkloadInfo.victim_order):
                queue = tree.lingering[holder]
                short = _shortfall(nomination)
                simulation.add(queue, _held(holder), -1)
                if _shortfall(nomination) < short or _is_on_its_nodes(holder, nomination):
                    victims[holder] = nomination.entry
                else:
                    simulation.add(queue, _held(holder))
    return victims


def of_other_trees(tree: CohortTree, nominations: Collection[Nomination]) -> dict[WorkloadInfo, WorkloadInfo]:
    """The same for the lingering Workloads that share only nodes with the tree."""
    victims: dict[WorkloadInfo, WorkloadInfo] = {}
    for nomination in nominations:
        nodes = nomination.queue.nodes.by_name
        wanted = (name for placed in nomination.assignment.fit.places for name, _ in placed.nodes)
        holders = (holder for name in wanted for holder in nodes[name].holders)
        foreign = [holder for holder in holders if holder.granted.lingers and holder not in tree.lingering]
        if foreign and not nomination.has_its_places():
            victims = dict.fromkeys(foreign, nomination.entry) | victims
    return victims


def _held(holder: WorkloadInfo) -> Usage:
    return holder.granted.usage(holder.granted.held)


def _shortfall(nomination: Nomination) -> int:
    return sum(nomination.queue.overdraft(slot) for slot, amount in nomination.assignment.usage.items() if amount)


def _is_on_its_nodes(holder: WorkloadInfo, nomination: Nomination) -> bool:
    if nomination.has_its_places():
        return False
    wanted = {name for placed in nomination.assignment.fit.places for name, _ in placed.nodes}
    return any(name in wanted for placed in holder.granted.places for name, _ in placed.nodes)
