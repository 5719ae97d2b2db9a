"""Pods that outlive their ended job. They are the first victims of anyone, under any policy.

Their quota is held and not planned, as if they were stopping, so every Workload counts on it before it looks for other
victims. They are told to stop only once a nominated Workload needs them to.
"""

from collections.abc import Collection

from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.nominations import Nomination
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.tree import CohortTree

Victims = dict[WorkloadInfo, WorkloadInfo]  # each lingering Workload that must go, and the nominated one it goes for


def in_the_way(tree: CohortTree, nominations: Collection[Nomination]) -> Victims:
    """The lingering Workloads whose quota or nodes the tree's nominations count on."""
    victims = _of_quota(tree, nominations)
    for nomination in nominations:
        on_its_nodes = _on_nodes_of(nomination)
        if on_its_nodes and not nomination.has_its_places():
            for holder in on_its_nodes:
                victims.setdefault(holder, nomination.entry)
    return victims


def _of_quota(tree: CohortTree, nominations: Collection[Nomination]) -> Victims:
    victims: Victims = {}
    with Simulation() as simulation:
        simulation.keep_lingering(tree)
        for nomination in nominations:
            for holder in sorted(tree.lingering.keys() - victims.keys(), key=WorkloadInfo.victim_order):
                queue = tree.lingering[holder]
                held = holder.granted.usage(holder.granted.held)
                shortfall = nomination.shortfall()
                simulation.add(queue, held, -1)
                if nomination.shortfall() < shortfall:
                    victims[holder] = nomination.entry
                else:
                    simulation.add(queue, held)
    return victims


def _on_nodes_of(nomination: Nomination) -> list[WorkloadInfo]:
    """The lingering Workloads on its nodes, which may be of any tree."""
    nodes = nomination.queue.nodes
    return [holder for holder in nodes.holders_beside(nomination.places) if holder.granted.lingers]
