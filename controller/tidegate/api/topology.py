"""The Topology kind, what a pod set asks of one, and the compressed form in which its places are stored."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat, takewhile
from typing import Annotated, Any

from pydantic import Field

from tidegate.api.codec import parse
from tidegate.api.fields import Int32, Positive, ShortName
from tidegate.api.meta import Object
from tidegate.api.names import GROUP

LabelKey = Annotated[str, Field(max_length=317)]
Domain = tuple[str, ...]  # a value for each level
Domains = Mapping[Domain, int]  # pods, in the order of their ranks

MAX_DOMAINS_IN_A_SLICE = 100_000

# Annotations of a pod template, and the fields of `topologyRequest` that they are copied to.
REQUIRED_ANNOTATION = f"{GROUP}/podset-required-topology"
PREFERRED_ANNOTATION = f"{GROUP}/podset-preferred-topology"
REQUEST_ANNOTATIONS = {
    REQUIRED_ANNOTATION: "required",
    PREFERRED_ANNOTATION: "preferred",
    f"{GROUP}/podset-unconstrained-topology": "unconstrained",
    f"{GROUP}/podset-slice-required-topology": "podSetSliceRequiredTopology",
    f"{GROUP}/podset-slice-size": "podSetSliceSize",
    f"{GROUP}/podset-slice-required-topology-constraints": "podsetSliceRequiredTopologyConstraints",
    f"{GROUP}/podset-group-name": "podSetGroupName",
}


@dataclass(slots=True, kw_only=True)
class TopologyLevel:
    """One level of domains, such as racks."""

    node_label: Annotated[str, Field(min_length=1, max_length=316)]
    """The node label whose value names a node's domain at this level."""


@dataclass(slots=True, kw_only=True)
class TopologySpec:
    levels: Annotated[tuple[TopologyLevel, ...], Field(min_length=1, max_length=16)]
    """The levels, the widest first. kubernetes.io/hostname can only be the last."""


@dataclass(slots=True, kw_only=True)
class Topology(Object):
    """How nodes are grouped. On a ResourceFlavor that names it, pods are admitted only if nodes have room for them."""

    spec: TopologySpec
    """The levels of domains."""

    @property
    def levels(self) -> tuple[str, ...]:
        return tuple(level.node_label for level in self.spec.levels)


@dataclass(slots=True, kw_only=True)
class SliceConstraint:
    topology: ShortName
    size: Positive


@dataclass(slots=True, kw_only=True)
class TopologyRequest:
    required: ShortName | None = None
    preferred: ShortName | None = None
    unconstrained: bool | None = None
    pod_index_label: LabelKey | None = None
    sub_group_index_label: LabelKey | None = None
    sub_group_count: Int32 | None = None
    pod_set_group_name: Annotated[str, Field(max_length=256)] | None = None
    pod_set_slice_required_topology: ShortName | None = None
    pod_set_slice_size: Int32 | None = None
    podset_slice_required_topology_constraints: Annotated[tuple[SliceConstraint, ...], Field(max_length=3)] = ()

    @property
    def slices(self) -> tuple[tuple[str, int], ...]:
        """The level and size of each layer of slices, in either spelling."""
        if self.pod_set_slice_required_topology and self.pod_set_slice_size:
            return ((self.pod_set_slice_required_topology, self.pod_set_slice_size),)
        return tuple((layer.topology, layer.size) for layer in self.podset_slice_required_topology_constraints)

    @property
    def asks(self) -> bool:
        """Whether it asks for a Topology. Kueue also writes requests that only name the labels of ranks."""
        return bool(self.required or self.preferred or self.unconstrained or self.slices)


def slice_size(request: TopologyRequest | None) -> int:
    """How many pods one of the widest slices has. With no slices it is 1."""
    return max(1, request.slices[0][1]) if request and request.slices else 1


def requested_by(annotations: Mapping[str, str]) -> TopologyRequest | None:
    """The request in a pod template's annotations. Raises pydantic's ValidationError if one cannot be read."""
    if annotations.keys().isdisjoint(REQUEST_ANNOTATIONS):
        return None
    given: dict[str, Any] = {name: annotations[key] for key, name in REQUEST_ANNOTATIONS.items() if key in annotations}
    with suppress(KeyError, ValueError, RecursionError):
        given["podsetSliceRequiredTopologyConstraints"] = json.loads(given["podsetSliceRequiredTopologyConstraints"])
    return parse(TopologyRequest, given)


@dataclass(slots=True, kw_only=True)
class IndividualValues:
    prefix: ShortName | None = None
    suffix: ShortName | None = None
    roots: Annotated[tuple[str, ...], Field(min_length=1, max_length=100_000)]


@dataclass(slots=True, kw_only=True)
class LevelValues:
    universal: ShortName | None = None
    individual: IndividualValues | None = None

    @classmethod
    def of(cls, values: Sequence[str]) -> "LevelValues":
        if len({*values}) == 1:
            return cls(universal=values[0])
        # What the first and the last in sorted order begin with, all begin with.
        common = takewhile(lambda pair: pair[0] == pair[1], zip(min(values), max(values), strict=False))
        prefix = "".join(letter for letter, _ in common)
        roots = tuple(value.removeprefix(prefix) for value in values)
        return cls(individual=IndividualValues(prefix=prefix or None, roots=roots))

    def expanded(self, count: int) -> list[str]:
        each = self.individual
        if not each:
            return [self.universal or ""] * count
        return [f"{each.prefix or ''}{root}{each.suffix or ''}" for root in each.roots]


@dataclass(slots=True, kw_only=True)
class SlicePodCounts:
    universal: Positive | None = None
    individual: Annotated[tuple[Int32, ...], Field(min_length=1, max_length=100_000)] = ()


@dataclass(slots=True, kw_only=True)
class TopologySlice:
    domain_count: Positive
    values_per_level: Annotated[tuple[LevelValues, ...], Field(min_length=1, max_length=16)]
    pod_counts: SlicePodCounts

    @classmethod
    def of(cls, domains: Sequence[Domain], counts: tuple[int, ...]) -> "TopologySlice":
        values = tuple(map(LevelValues.of, zip(*domains, strict=True)))
        differ = len(set(counts)) > 1
        pods = SlicePodCounts(individual=counts) if differ else SlicePodCounts(universal=counts[0])
        return cls(domain_count=len(domains), values_per_level=values, pod_counts=pods)


@dataclass(slots=True, kw_only=True)
class TopologyAssignment:
    levels: Annotated[tuple[str, ...], Field(min_length=1, max_length=16)]
    slices: Annotated[tuple[TopologySlice, ...], Field(max_length=1000)]

    @classmethod
    def of(cls, levels: tuple[str, ...], pods: Domains) -> "TopologyAssignment":
        domains = list(pods)
        counts = tuple(pods.values())
        slices = []
        for start in range(0, len(pods), MAX_DOMAINS_IN_A_SLICE):
            end = start + MAX_DOMAINS_IN_A_SLICE
            slices.append(TopologySlice.of(domains[start:end], counts[start:end]))
        return cls(levels=levels, slices=tuple(slices))

    def domains(self) -> Domains:
        pods: Counter[Domain] = Counter()
        for part in self.slices:
            count = min(part.domain_count, MAX_DOMAINS_IN_A_SLICE)
            domains = zip(*(values.expanded(count) for values in part.values_per_level), strict=False)
            counts = part.pod_counts.individual or repeat(part.pod_counts.universal or 0)
            for domain, more in zip(domains, counts, strict=False):
                pods[domain] += more
        return +pods  # without the domains that have no pod
