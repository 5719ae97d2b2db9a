"""Kueue's topology fields. Tidegate does not act on them; they are in the CRD so that no stored data is pruned."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from tidegate.api.fields import Int32, Positive, ShortName

LabelKey = Annotated[str, Field(max_length=317)]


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


@dataclass(slots=True, kw_only=True)
class IndividualValues:
    prefix: ShortName | None = None
    suffix: ShortName | None = None
    roots: Annotated[tuple[str, ...], Field(min_length=1, max_length=100_000)]


@dataclass(slots=True, kw_only=True)
class LevelValues:
    universal: ShortName | None = None
    individual: IndividualValues | None = None


@dataclass(slots=True, kw_only=True)
class SlicePodCounts:
    universal: Positive | None = None
    individual: Annotated[tuple[Int32, ...], Field(min_length=1, max_length=100_000)] = ()


@dataclass(slots=True, kw_only=True)
class TopologySlice:
    domain_count: Positive
    values_per_level: Annotated[tuple[LevelValues, ...], Field(min_length=1, max_length=16)]
    pod_counts: SlicePodCounts


@dataclass(slots=True, kw_only=True)
class TopologyAssignment:
    levels: Annotated[tuple[str, ...], Field(min_length=1, max_length=16)]
    slices: Annotated[tuple[TopologySlice, ...], Field(max_length=1000)]
