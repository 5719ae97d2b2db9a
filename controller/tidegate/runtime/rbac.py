"""Who may do what. `--install` applies the controller's rules, and the chart is made from all of them."""

from tidegate.api.names import GROUP
from tidegate.kube.client import Json

_READ = "get list watch"
_EDIT = f"{_READ} create update patch delete deletecollection"
_QUEUE_SETUP = "admissionchecks clusterqueues cohorts localqueues resourceflavors workloadpriorityclasses"


def _rule(group: str, resources: str, verbs: str, name: str | None = None) -> Json:
    rule = {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
    return rule | {"resourceNames": [name]} if name else rule


CONTROLLER = [
    _rule(GROUP, f"{_QUEUE_SETUP} workloads", _READ),
    _rule(GROUP, "workloads", "create patch delete"),
    _rule(GROUP, "admissionchecks clusterqueues resourceflavors", "patch"),  # their finalizers
    _rule(GROUP, "clusterqueues/status cohorts/status localqueues/status workloads/status", "patch"),
    _rule("batch", "jobs", f"{_READ} patch delete"),  # deleted only under objectRetentionPolicies
    _rule("batch", "jobs/status", "patch"),
    _rule("batch", "jobs/finalizers", "update"),  # needed to name a Job as a Workload's owner
    _rule("", "limitranges namespaces pods", _READ),
    _rule("", "events", "create patch"),
    _rule("node.k8s.io", "runtimeclasses", _READ),
    _rule("scheduling.k8s.io", "priorityclasses", _READ),
]

BATCH_ADMIN = [
    _rule(GROUP, f"{_QUEUE_SETUP} workloads", _EDIT),
    _rule("batch", "jobs", _EDIT),
]

# A Workload decides who holds quota, so those who send Jobs only read it.
NAMESPACE_VIEWER = [_rule(GROUP, "localqueues workloads", _READ)]

BATCH_USER = [*NAMESPACE_VIEWER, _rule("batch", "jobs", _EDIT)]

QUEUE_VIEWER = [_rule(GROUP, _QUEUE_SETUP.replace(" localqueues", ""), _READ)]


def lease_rules(name: str) -> list[Json]:
    return [_rule("coordination.k8s.io", "leases", "get create patch", name)]


def secret_rules(name: str) -> list[Json]:
    return [_rule("", "secrets", "get create patch", name)]


def trust_rules(name: str) -> list[Json]:
    """To keep `caBundle` current in the webhook configurations of this name."""
    kinds = "mutatingwebhookconfigurations validatingwebhookconfigurations"
    return [_rule("admissionregistration.k8s.io", kinds, "get patch", name)]
