"""Links queues and cohorts into trees."""

from collections.abc import Iterable, Mapping

from tidegate.scheduling.queue import Queue, Tree
from tidegate.scheduling.quota import Node
from tidegate.scheduling.rules import CohortRules

MAX_DEPTH = 32
_IMPLICIT = CohortRules()  # a cohort needs no object of its own


def link(queues: Iterable[Queue], cohorts: Mapping[str, CohortRules]) -> tuple[list[Tree], dict[str, Node]]:
    """The trees, and the cohorts by name. A queue below a faulty cohort stands alone, with the fault on it."""
    nodes: dict[str, Node] = {}

    def node_for(name: str) -> Node:
        if name not in nodes:
            rules = cohorts.get(name, _IMPLICIT)
            node = nodes[name] = Node(name)
            node.reset(rules.quotas, rules.weight)
            if rules.parent:
                node_for(rules.parent).adopt(node)
        return nodes[name]

    for name in cohorts:
        if not fault_above(name, cohorts):
            node_for(name)
    members: dict[Node, list[Queue]] = {}
    for queue in queues:
        queue.fault = fault_above(queue.rules.cohort, cohorts)
        if queue.rules.cohort and not queue.fault:
            node_for(queue.rules.cohort).adopt(queue)
        members.setdefault(_root(queue), []).append(queue)
    return [_plant(root, leaves) for root, leaves in members.items()], nodes


def fault_above(cohort: str, cohorts: Mapping[str, CohortRules]) -> str:
    seen: list[str] = []
    while cohort:
        if cohort in seen:
            return f"its cohorts form a cycle: {' -> '.join([*seen[seen.index(cohort) :], cohort])}"
        if len(seen) == MAX_DEPTH:
            return f"its cohorts nest deeper than the limit of {MAX_DEPTH}"
        rules = cohorts.get(cohort, _IMPLICIT)
        if rules.fault:
            return f"Cohort {cohort} is invalid: {rules.fault}"
        seen.append(cohort)
        cohort = rules.parent
    return ""


def _root(node: Node) -> Node:
    return _root(node.parent) if node.parent else node


def _plant(root: Node, queues: list[Queue]) -> Tree:
    root.work_out_limits()
    tree = Tree(root)
    for queue in queues:
        queue.join(tree)
    return tree
