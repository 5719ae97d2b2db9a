"""The AdmissionCheck kind."""

from dataclasses import dataclass, field

from tidegate.api.fields import Name, ShortName
from tidegate.api.meta import Conditions, Object


@dataclass(slots=True, kw_only=True)
class AdmissionCheckParameters:
    api_group: Name
    """The object's API group."""
    kind: ShortName
    """The object's kind."""
    name: ShortName
    """The object's name."""


@dataclass(slots=True, kw_only=True)
class AdmissionCheckSpec:
    controller_name: Name
    """The controller that decides the check. It cannot be changed."""
    parameters: AdmissionCheckParameters | None = None
    """An object with settings for that controller."""


@dataclass(slots=True, kw_only=True)
class AdmissionCheckStatus:
    conditions: Conditions = ()
    """The check's controller sets Active. Until then, queues that use the check admit nothing."""


@dataclass(slots=True, kw_only=True)
class AdmissionCheck(Object):
    """A test by another controller that a Workload must pass between getting quota and starting."""

    spec: AdmissionCheckSpec = field(default_factory=lambda: AdmissionCheckSpec(controller_name=""))
    """Who decides the check."""
    status: AdmissionCheckStatus = field(default_factory=AdmissionCheckStatus)
    """Whether the check is in service."""
