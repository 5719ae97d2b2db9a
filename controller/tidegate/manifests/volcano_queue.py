"""Reads Volcano's Queues, and arranges them as a tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Literal, NamedTuple

from tidegate.api.fields import Count, Int32, Resources
from tidegate.api.meta import Object
from tidegate.api.quantity import format_quantity, parse_quantity
from tidegate.api.validation.syntax import amount_faults, key_faults, name_faults, optional_name_faults
from tidegate.manifests.documents import Document, Finding, Report
from tidegate.manifests.objects import parse_strictly

ROOT = "root"
MAX_DEPTH = 32
HIERARCHY_ANNOTATIONS = ("volcano.sh/hierarchy", "volcano.sh/hierarchy-weights")

_PATH_FIELD, _WEIGHTS_FIELD = (f"metadata.annotations[{key}]" for key in HIERARCHY_ANNOTATIONS)
_WEIGHT = re.compile(r"[0-9]{1,9}")
_WEIGHT_NOTE = "counts only if the Configuration turns fairSharing on, and then only for borrowed quota"

Amounts = dict[str, int]


@dataclass(slots=True, kw_only=True)
class _Guarantee:
    resource: Resources = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class QueueSpec:
    deserved: Resources = field(default_factory=dict)
    guarantee: _Guarantee = field(default_factory=_Guarantee)
    capability: Resources = field(default_factory=dict)
    weight: Count = 1
    priority: Int32 = 0
    parent: str = ""
    reclaimable: bool = True
    dequeue_strategy: Literal["fifo", "traverse"] = "traverse"
    affinity: Any = None
    extend_clusters: Any = None
    type: Any = None


@dataclass(slots=True, kw_only=True)
class _Manifest(Object):
    spec: QueueSpec = field(default_factory=QueueSpec)


@dataclass(slots=True, kw_only=True)
class VolcanoQueue:
    document: Document
    spec: QueueSpec
    guarantee: Amounts
    capability: Amounts  # only real limits
    nominal: Amounts

    @property
    def name(self) -> str:
        return self.document.name

    @property
    def closed(self) -> bool:
        return self.document.get("status", "state") in ("Closed", "Closing")


def read_queue(document: Document, report: Report) -> VolcanoQueue | None:
    """The queue, or None if it is refused."""
    found: list[Finding] = []
    manifest = parse_strictly(document, _Manifest, found.append)
    # Volcano's fractions are written out as strings, so the warning about those does not apply.
    errors = [finding for finding in found if finding.severity == "error"]
    if manifest:
        errors += map(document.error, list(_syntax_faults(manifest)) or _limit_faults(manifest.spec))
    for error in errors:
        report(error)
    if errors or manifest is None:
        return None
    spec = manifest.spec
    for note in _notes(spec):
        report(document.warning(note))
    guarantee = _amounts(spec.guarantee.resource)
    capability = _limits(spec)
    nominal = {
        resource: max(min(amount, capability.get(resource, amount)), guarantee.get(resource, 0))
        for resource, amount in (guarantee | _amounts(spec.deserved)).items()
    }
    return VolcanoQueue(document=document, spec=spec, guarantee=guarantee, capability=capability, nominal=nominal)


def _amounts(resources: Resources) -> Amounts:
    return {resource: parse_quantity(amount) for resource, amount in resources.items()}


def _limits(spec: QueueSpec) -> Amounts:
    """The capabilities that limit anything. To Volcano, 0 of cpu or memory means no limit."""
    amounts = _amounts(spec.capability)
    return {resource: amount for resource, amount in amounts.items() if amount or resource not in ("cpu", "memory")}


def _syntax_faults(manifest: _Manifest) -> Iterator[str]:
    spec = manifest.spec
    yield from name_faults("metadata.name", manifest.metadata.name)
    yield from optional_name_faults("spec.parent", spec.parent)
    lists = {"deserved": spec.deserved, "guarantee.resource": spec.guarantee.resource, "capability": spec.capability}
    for name, resources in lists.items():
        for resource, amount in resources.items():
            yield from key_faults(f"spec.{name}[{resource}]", resource)
            yield from amount_faults(f"spec.{name}[{resource}]", amount)


def _above_capability(resources: Resources, spec: QueueSpec) -> list[str]:
    amounts = _amounts(resources)
    return [resource for resource, limit in _limits(spec).items() if amounts.get(resource, 0) > limit]


def _limit_faults(spec: QueueSpec) -> Iterator[str]:
    for resource in _above_capability(spec.guarantee.resource, spec):
        yield (
            f"spec.guarantee.resource[{resource}]: the {resource} guarantee {spec.guarantee.resource[resource]} "
            f"is above the capability {spec.capability[resource]}"
        )


def _notes(spec: QueueSpec) -> Iterator[str]:
    for resource in _above_capability(spec.deserved, spec):
        yield f"spec.deserved[{resource}]: lowered to the capability {spec.capability[resource]}"
    for resource, amount in _amounts(spec.deserved).items():
        if amount < parse_quantity(spec.guarantee.resource.get(resource, "0")):
            yield f"spec.deserved[{resource}]: raised to the guarantee {spec.guarantee.resource[resource]}"
    if not spec.reclaimable:
        yield "spec.reclaimable: false has no equivalent: what this queue borrows can be taken back by its owner"
    if spec.weight != 1:
        yield f"spec.weight: {_WEIGHT_NOTE}"
    if spec.affinity:
        yield "spec.affinity: has no equivalent; use ResourceFlavors with nodeLabels to keep a queue on some nodes"
    if spec.extend_clusters:
        yield "spec.extendClusters: has no equivalent: Tidegate serves one cluster"
    if spec.type not in (None, "", "kube"):
        yield "spec.type: has no equivalent"


def with_annotated_parents(queues: list[VolcanoQueue], report: Report) -> list[VolcanoQueue]:
    """The queues with the parents and weights that Volcano's older annotations give, and a new queue for each parent.

    `volcano.sh/hierarchy: root/lab/a` with `volcano.sh/hierarchy-weights: 1/9/2` puts a queue of weight 2 under a
    parent `lab` of weight 9, which has no object of its own.
    """
    taken = {queue.name for queue in queues}
    parents: dict[tuple[str, ...], VolcanoQueue] = {}
    for queue in queues:
        levels = _annotated_path(queue, report)
        if not levels:
            continue
        *above, own = levels
        queue.spec.weight = own.weight
        path: tuple[str, ...] = ()
        parent_name = ""
        for level in above:
            path = (*path, level.name)
            if path not in parents:
                spec = QueueSpec(weight=level.weight, parent=parent_name)
                parents[path] = _made_up_parent(_claim_name("-".join(path), taken), spec, queue.document)
            parent = parents[path]
            if parent.spec.weight != level.weight:
                kept = f"{level.name!r} keeps the weight {parent.spec.weight} that it got first"
                report(queue.document.warning(f"{_WEIGHTS_FIELD}: {kept}"))
            parent_name = parent.name
        if parent_name:
            queue.spec.parent = parent_name
    return [*parents.values(), *queues]


def _claim_name(name: str, taken: set[str]) -> str:
    """Return a name like this one that is not taken, and add it to those that are."""
    while name in taken:
        name += "-cohort"
    taken.add(name)
    return name


def _made_up_parent(name: str, spec: QueueSpec, named_in: Document) -> VolcanoQueue:
    source = replace(named_in, data={"kind": "Queue", "metadata": {"name": name}})
    return VolcanoQueue(document=source, spec=spec, guarantee={}, capability={}, nominal={})


class _Level(NamedTuple):
    name: str
    weight: int


def _annotated_path(queue: VolcanoQueue, report: Report) -> list[_Level]:
    """The name and weight of each level below the root, down to the queue itself. Empty if none are to be used."""
    document = queue.document
    given = [str(document.get("metadata", "annotations", key) or "") for key in HIERARCHY_ANNOTATIONS]
    steps, weights = (text.lower().split("/") for text in given)
    if not any(given):
        return []
    if queue.spec.parent not in ("", ROOT):
        report(document.warning(f"{_PATH_FIELD}: left out, since spec.parent says where the queue is"))
        return []
    if len(steps) != len(weights) or not all(map(_WEIGHT.fullmatch, weights)) or any(name_faults("", ".".join(steps))):
        example = "names such as root/lab/a, and one whole number for each, such as 1/9/2"
        report(document.warning(f"{_PATH_FIELD}: left out, so the queue is under the root; it takes {example}"))
        return []
    path = [_Level(step, int(weight)) for step, weight in zip(steps, weights, strict=True)]
    if path[0].name == ROOT:
        del path[0]
    if path and queue.spec.weight not in (1, path[-1].weight):
        report(document.warning(f"spec.weight: replaced by the last of the hierarchy's weights, {path[-1].weight}"))
    if any(level.weight != 1 for level in path):
        report(document.warning(f"{_WEIGHTS_FIELD}: {_WEIGHT_NOTE}"))
    return path


@dataclass
class Subtree:
    queue: VolcanoQueue
    children: list["Subtree"] = field(default_factory=list)

    def below(self, resource: str) -> int:
        return sum(child.total(resource) for child in self.children)

    def total(self, resource: str) -> int:
        """What the whole subtree deserves. In Volcano a parent's amount includes its children's."""
        return max(self.queue.nominal.get(resource, 0), self.below(resource))


def trees(queues: list[VolcanoQueue], given: set[str], report: Report) -> list[Subtree]:
    """Arrange the queues under the root. `given` has the names of all in the files, those that were refused too."""
    children: dict[str, list[VolcanoQueue]] = {}
    for queue in queues:
        parent = queue.spec.parent or ROOT
        if parent != ROOT and parent not in given:
            report(queue.document.warning(f"spec.parent: there is no Queue {parent!r} here, so the root stands in"))
            parent = ROOT
        children.setdefault(parent, []).append(queue)

    def grow(name: str, depth: int) -> list[Subtree]:
        members = children.pop(name, []) if depth < MAX_DEPTH else []
        nodes = [Subtree(queue, grow(queue.name, depth + 1)) for queue in members]
        return [node for node in nodes if _fits_its_capability(node, report)]

    tops = grow(ROOT, 0)
    for queue in chain.from_iterable(children.values()):  # those that `grow` did not reach
        cause = f"is refused, part of a cycle, or more than {MAX_DEPTH} levels deep"
        report(queue.document.error(f"spec.parent: {queue.spec.parent!r} {cause}"))
    return tops


def _fits_its_capability(node: Subtree, report: Report) -> bool:
    over = [resource for resource, limit in node.queue.capability.items() if node.below(resource) > limit]
    for resource in over:
        deserved = format_quantity(node.below(resource), resource)
        limit = node.queue.spec.capability[resource]
        cause = f"the queues under it deserve {deserved}, which is above its capability {limit}; all are left out"
        report(node.queue.document.error(f"spec.capability[{resource}]: {cause}"))
    return not over


def walk(nodes: list[Subtree]) -> Iterator[Subtree]:
    for node in nodes:
        yield node
        yield from walk(node.children)
