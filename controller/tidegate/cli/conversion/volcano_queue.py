"""Volcano's Queue, and what its three amounts mean."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from tidegate.api.fields import Count, Int32, Resources
from tidegate.api.meta import Object
from tidegate.api.quantity import parse_quantity
from tidegate.api.validation.syntax import amount_faults, key_faults, name_faults, optional_name_faults
from tidegate.cli.manifests import Document, Finding
from tidegate.cli.manifests.documents import Report
from tidegate.cli.manifests.objects import parse_strictly

ROOT = "root"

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
class Queue:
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


def read_queue(document: Document, report: Report) -> Queue | None:
    """The queue, or None if it is refused."""
    found: list[Finding] = []
    manifest = parse_strictly(document, _Manifest, found.append)
    # Volcano's fractions are written out as strings, so the warning about those does not apply.
    errors = [finding for finding in found if finding.severity == "error"]
    if manifest:
        errors += map(document.error, list(_syntax_faults(manifest)) or _limit_faults(manifest.spec))
    for finding in errors or map(document.warning, _notes(manifest.spec) if manifest else ()):
        report(finding)
    if errors or manifest is None:
        return None
    spec = manifest.spec
    guarantee, capability = _amounts(spec.guarantee.resource), _limits(spec)
    nominal = {
        resource: max(min(amount, capability.get(resource, amount)), guarantee.get(resource, 0))
        for resource, amount in (guarantee | _amounts(spec.deserved)).items()
    }
    return Queue(document=document, spec=spec, guarantee=guarantee, capability=capability, nominal=nominal)


def _amounts(resources: Resources) -> Amounts:
    return {resource: parse_quantity(amount) for resource, amount in resources.items()}


def _limits(spec: QueueSpec) -> Amounts:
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
        yield "spec.weight: counts only if the Configuration turns fairSharing on, and then only for borrowed quota"
    if spec.affinity:
        yield "spec.affinity: has no equivalent; use ResourceFlavors with nodeLabels to keep a queue on some nodes"
    if spec.extend_clusters:
        yield "spec.extendClusters: has no equivalent: Tidegate serves one cluster"
    if spec.type not in (None, "", "kube"):
        yield "spec.type: has no equivalent"
