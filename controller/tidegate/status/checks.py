"""Works out whether an AdmissionCheck that Tidegate itself decides is active."""

from tidegate.api import kinds
from tidegate.api.admission_check import AdmissionCheck, AdmissionCheckStatus
from tidegate.api.names import GROUP, PROVISIONING_CONTROLLER
from tidegate.api.validation import faults
from tidegate.lifecycle.conditions import ConditionUpdate, set_conditions
from tidegate.state.catalog import Catalog
from tidegate.state.cluster import ClusterState


def check_status(source: AdmissionCheck, state: ClusterState, now: float) -> AdmissionCheckStatus:
    """Another controller's check keeps its status, and so does ours until all that it rests on has been read."""
    catalog = state.catalog
    is_read = len(catalog.provisioning.listable) == len(kinds.PROVISIONING)
    if source.spec.controller_name != PROVISIONING_CONTROLLER or not is_read:
        return source.status
    conditions = set_conditions(source.status.conditions, now, source.metadata.generation, _activity(source, catalog))
    return AdmissionCheckStatus(conditions=conditions)


def _activity(check: AdmissionCheck, catalog: Catalog) -> ConditionUpdate:
    for kind, is_listable in catalog.provisioning.listable.items():
        if not is_listable:
            message = f"Cannot list {kind.plural} in {kind.api_version}: the CRD is missing, or the right to read them"
            return ConditionUpdate("Active", False, "NotServed", message)
    ref, kind = check.spec.parameters, kinds.PROVISIONING_REQUEST_CONFIG
    if ref is None or (ref.api_group, ref.kind) != (GROUP, kind.kind):
        fault = f"spec.parameters must name a {kind.kind} in the apiGroup {GROUP}"
    elif (config := catalog.all(kind).get(ref.name)) is None:
        fault = f"There is no {kind.kind} {ref.name}"
    elif found := faults(config):
        fault = f"{kind.kind} {ref.name}: {'; '.join(found)}"
    else:
        return ConditionUpdate("Active", True, "Active", "It asks the autoscaler for nodes")
    return ConditionUpdate("Active", False, "BadParametersRef", fault)
