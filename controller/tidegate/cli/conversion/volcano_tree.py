"""The tree of Volcano Queues, and the pool of resources at its root."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tidegate.api.quantity import format_quantity, is_bytes, parse_quantity
from tidegate.cli.conversion.volcano_queue import ROOT, Amounts, Queue
from tidegate.cli.manifests.documents import Report

MAX_DEPTH = 32


@dataclass
class Node:
    queue: Queue
    children: list["Node"] = field(default_factory=list)

    def below(self, resource: str) -> int:
        return sum(child.total(resource) for child in self.children)

    def total(self, resource: str) -> int:
        """In Volcano a parent's share includes its children's. A Cohort's quota comes on top of theirs."""
        return max(self.queue.nominal.get(resource, 0), self.below(resource))


def trees(queues: list[Queue], given: set[str], report: Report) -> list[Node]:
    children: dict[str, list[Queue]] = {}
    for queue in queues:
        parent = queue.spec.parent or ROOT
        if parent != ROOT and parent not in given:
            report(queue.document.warning(f"spec.parent: there is no Queue {parent!r} here, so the root stands in"))
            parent = ROOT
        children.setdefault(parent, []).append(queue)

    def grow(name: str, depth: int) -> list[Node]:
        members = children.pop(name, []) if depth < MAX_DEPTH else []
        nodes = [Node(queue, grow(queue.name, depth + 1)) for queue in members]
        return [node for node in nodes if _fits_its_capability(node, report)]

    tops = grow(ROOT, 0)
    for queue in (queue for members in children.values() for queue in members):
        cause = f"is refused, part of a cycle, or more than {MAX_DEPTH} levels deep"
        report(queue.document.error(f"spec.parent: {queue.spec.parent!r} {cause}"))
    return tops


def _fits_its_capability(node: Node, report: Report) -> bool:
    over = [resource for resource, limit in node.queue.capability.items() if node.below(resource) > limit]
    for resource in over:
        deserved, limit = format_quantity(node.below(resource), resource), node.queue.spec.capability[resource]
        cause = f"the queues under it deserve {deserved}, which is above its capability {limit}; all are left out"
        report(node.queue.document.error(f"spec.capability[{resource}]: {cause}"))
    return not over


def walk(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from walk(node.children)


class Pool:
    """How much the cluster has. Volcano counts the nodes; here it is given, or guessed from the queues."""

    def __init__(self, tops: list[Node], root: Queue | None, capacity: Amounts) -> None:
        self._tops = tops
        self._given = (root.nominal | root.capability if root else {}) | capacity

    def _owned(self, resource: str) -> int:
        return sum(node.total(resource) for node in self._tops)

    def _guess(self, resource: str) -> int | None:
        """What is deserved, or enough for any one queue to reach its capability. None where nothing is deserved."""
        queues = [node.queue for node in walk(self._tops)]
        if not any(parse_quantity(queue.spec.deserved.get(resource, "0")) for queue in queues):
            return None
        kept = sum(node.queue.guarantee.get(resource, 0) for node in walk(self._tops) if not node.children)
        reach = (
            q.capability[resource] + kept - q.guarantee.get(resource, 0) for q in queues if resource in q.capability
        )
        return max([self._owned(resource), *reach])

    def spare(self, resource: str) -> int:
        size = self._given.get(resource, self._guess(resource))
        if size is None:
            return parse_quantity("1Ei" if is_bytes(resource) else "1P")
        return max(size - self._owned(resource), 0)

    def notes(self, resources: list[str]) -> Iterator[str]:
        guesses = {resource: self._guess(resource) for resource in resources if resource not in self._given}
        if guesses:
            sizes = ", ".join(f"{r} {'unlimited' if n is None else format_quantity(n, r)}" for r, n in guesses.items())
            yield f"the queues do not say how large the cluster is, so this assumes {sizes}; set it with --capacity"
        for resource, size in self._given.items():
            if self._owned(resource) > size:
                owned, size_text = (format_quantity(amount, resource) for amount in (self._owned(resource), size))
                yield f"the queues deserve {owned} of {resource}, which is more than the cluster's {size_text}"
