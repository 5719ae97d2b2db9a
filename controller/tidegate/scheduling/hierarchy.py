"""Links queues and cohorts into trees."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import QuotaNode
from tidegate.scheduling.rules import CohortRules, Policy, QueueRules
from tidegate.scheduling.tree import CohortTree

MAX_DEPTH = 32
_IMPLICIT = CohortRules()  # a cohort needs no object of its own


def link(
    queues: Iterable[Queue], cohorts: Mapping[str, CohortRules], policy: Policy
) -> tuple[list[CohortTree], dict[str, QuotaNode]]:
    """Returns the trees, and the cohorts by name. A queue below a faulty cohort is a tree of its own."""
    nodes: dict[str, QuotaNode] = {}

    def node_for(name: str) -> QuotaNode:
        if name not in nodes:
            rules = cohorts.get(name, _IMPLICIT)
            node = nodes[name] = QuotaNode(name)
            node.reset(rules.quotas, rules.weight)
            if rules.parent:
                node_for(rules.parent).add_child(node)
        return nodes[name]

    for name in cohorts:
        if not fault_above(name, cohorts):
            node_for(name)
    members: dict[QuotaNode, list[Queue]] = {}
    for queue in queues:
        queue.fault = fault_above(queue.rules.cohort, cohorts)
        if queue.rules.cohort and not queue.fault:
            node_for(queue.rules.cohort).add_child(queue)
        members.setdefault(_root(queue), []).append(queue)
    return [_tree(root, leaves, policy) for root, leaves in members.items()], nodes


def changed_trees(
    old_queues: Mapping[str, QueueRules],
    new_queues: Mapping[str, QueueRules],
    old_cohorts: Mapping[str, CohortRules],
    new_cohorts: Mapping[str, CohortRules],
) -> tuple[set[str], set[str]]:
    """The queues and the cohorts that share a tree, before or after, with anything that has changed."""
    queues = {name for name in {*old_queues, *new_queues} if not _same(old_queues.get(name), new_queues.get(name))}
    found = [name for name in {*old_cohorts, *new_cohorts} if old_cohorts.get(name) != new_cohorts.get(name)]
    found += [rules[name].cohort for rules in (old_queues, new_queues) for name in queues if name in rules]
    neighbours: dict[str, list[str]] = defaultdict(list)
    for name, cohort in (*old_cohorts.items(), *new_cohorts.items()):
        neighbours[name].append(cohort.parent)
        neighbours[cohort.parent].append(name)
    cohorts: set[str] = set()
    while found:
        if (name := found.pop()) and name not in cohorts:
            cohorts.add(name)
            found += neighbours[name]
    return queues | {name for name, rules in new_queues.items() if rules.cohort in cohorts}, cohorts


def _same(old: QueueRules | None, new: QueueRules | None) -> bool:
    if old is new or not old or not new:
        return old is new
    # Mappings are equal in any order, but the order of flavors is a rule.
    orders = [[*rules.quotas, *(name for group in rules.groups for name in group.flavors)] for rules in (old, new)]
    return old == new and orders[0] == orders[1]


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


def _root(node: QuotaNode) -> QuotaNode:
    return _root(node.parent) if node.parent else node


def _tree(root: QuotaNode, queues: list[Queue], policy: Policy) -> CohortTree:
    root.compute_limits()
    tree = CohortTree(root, policy)
    tree.claimants = [queue for queue in queues if queue.may_claim]
    for queue in queues:
        queue.join(tree)
    return tree
