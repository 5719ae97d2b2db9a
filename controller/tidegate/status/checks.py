"""Works out whether an AdmissionCheck that Tidegate itself decides is active."""

from tidegate.api import kinds
from tidegate.api.admission_check import AdmissionCheck, AdmissionCheckStatus
from tidegate.api.names import GROUP, PROVISIONING_CONTROLLER
from tidegate.api.validation import faults
from tidegate.lifecycle.conditions import ConditionUpdate, set_conditions
from tidegate.state.catalog import Catalog
from tidegate.state.cluster import ClusterState


def check_status(source: AdmissionCheck, state: ClusterState, now: float) -> AdmissionCheckStatus:
    """Work out a check's status. It stays as it is for another controller's check, and until our kinds are listed."""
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
    if fault := _parameters_fault(check, catalog):
        return ConditionUpdate("Active", False, "BadParametersRef", fault)
    return ConditionUpdate("Active", True, "Active", "It asks the autoscaler for nodes")


def _parameters_fault(check: AdmissionCheck, catalog: Catalog) -> str:
    """Say what is wrong with the ProvisioningRequestConfig that the check refers to, or ""."""
    ref = check.spec.parameters
    kind = kinds.PROVISIONING_REQUEST_CONFIG
    if ref is None or (ref.api_group, ref.kind) != (GROUP, kind.kind):
        return f"spec.parameters must name a {kind.kind} in the apiGroup {GROUP}"
    config = catalog.all(kind).get(ref.name)
    if config is None:
        return f"There is no {kind.kind} {ref.name}"
    if found := faults(config):
        return f"{kind.kind} {ref.name}: {'; '.join(found)}"
    return ""
