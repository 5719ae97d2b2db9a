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
    """Build the trees, and return them with the cohorts by name. A queue below a faulty cohort is a tree of its own."""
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
    for version in (old_queues, new_queues):
        found += [version[name].cohort for name in queues if name in version]
    neighbours: dict[str, list[str]] = defaultdict(list)
    for name, cohort in (*old_cohorts.items(), *new_cohorts.items()):
        neighbours[name].append(cohort.parent)
        neighbours[cohort.parent].append(name)
    cohorts: set[str] = set()
    while found:
        name = found.pop()
        if name and name not in cohorts:
            cohorts.add(name)
            found += neighbours[name]
    return queues | {name for name, rules in new_queues.items() if rules.cohort in cohorts}, cohorts


def _same(old: QueueRules | None, new: QueueRules | None) -> bool:
    if old is new or not old or not new:
        return old is new
    return old == new and _flavor_order(old) == _flavor_order(new)


def _flavor_order(rules: QueueRules) -> list[object]:
    """The keys of the quotas and flavors. Mappings are equal in any order, but the order of flavors is a rule."""
    order: list[object] = list(rules.quotas)
    for group in rules.groups:
        order.extend(group.flavors)
    return order


def fault_above(cohort: str, cohorts: Mapping[str, CohortRules]) -> str:
    """What is wrong with that cohort or with one above it, or ""."""
    seen: list[str] = []
    while cohort:
        if cohort in seen:
            cycle = [*seen[seen.index(cohort) :], cohort]
            return f"its cohorts form a cycle: {' -> '.join(cycle)}"
        if len(seen) == MAX_DEPTH:
            return f"its cohorts nest deeper than the limit of {MAX_DEPTH}"
        rules = cohorts.get(cohort, _IMPLICIT)
        if rules.fault:
            return f"Cohort {cohort} is invalid: {rules.fault}"
        seen.append(cohort)
        cohort = rules.parent
    return ""


def _root(node: QuotaNode) -> QuotaNode:
    while node.parent:
        node = node.parent
    return node


def _tree(root: QuotaNode, queues: list[Queue], policy: Policy) -> CohortTree:
    root.compute_limits()
    tree = CohortTree(root, policy)
    tree.claimants = [queue for queue in queues if queue.may_claim]
    for queue in queues:
        queue.join(tree)
    return tree
