"""The WorkloadPriorityClass kind."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from tidegate.api.fields import Int32
from tidegate.api.meta import Object


@dataclass(slots=True, kw_only=True)
class WorkloadPriorityClass(Object):
    """A priority for queueing and preemption that leaves the pods' own priority alone."""

    value: Int32
    """The priority. Higher goes first."""
    description: Annotated[str, Field(max_length=2048)] = ""
    """When to use the class, for people."""
