"""Who may do what. `--install` applies the controller's rules, and the chart is made from all of them."""

from tidegate.api.crds import CONVERTED
from tidegate.api.fields import Json
from tidegate.api.kinds import CUSTOM_KINDS, KINDS, NODE
from tidegate.api.names import GROUP
from tidegate.api.visibility.questions import RESOURCES
from tidegate.integrations.integration import Integration
from tidegate.visibility.registration import API_SERVICE_NAMES, FRONT_PROXY_CONFIG_MAP

_READ = "get list watch"
_EDIT = f"{_READ} create update patch delete deletecollection"


def _rule(group: str, resources: str, verbs: str, name: str | None = None) -> Json:
    rule = {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
    if name:
        rule["resourceNames"] = [name]
    return rule


_EVENTS = [_rule(group, "events", _READ) for group in ("", "events.k8s.io")]
_PRIORITY_CLASSES = [
    _rule(GROUP, "workloadpriorityclasses", _READ),
    _rule("scheduling.k8s.io", "priorityclasses", _READ),
]
_WATCHED = [_rule(kind.group, kind.plural, _READ) for kind in (*KINDS, NODE)]
# Only a ClusterRoleBinding opens a ClusterQueue's line, so each role that has these also lists all Workloads then.
_QUESTIONS = [_rule(resource.group, resource.rbac_name, resource.verb) for resource in RESOURCES]

CONTROLLER = [
    *_WATCHED,
    _rule(GROUP, "workloads", "create patch delete"),
    _rule(GROUP, "admissionchecks clusterqueues resourceflavors topologies", "patch"),  # their finalizers
    _rule(GROUP, "clusterqueues/status cohorts/status localqueues/status workloads/status", "patch"),
    _rule("batch", "jobs", "patch delete"),  # deleted only under objectRetentionPolicies
    _rule("batch", "jobs/status", "patch"),
    _rule("batch", "jobs/finalizers", "update"),  # needed to name a Job as a Workload's owner
    _rule("", "pods", "patch delete"),  # to send a pod to its place, and to stop the pods that a shrink chooses
    _rule("", "events", "create patch"),
    # For the ProvisioningRequest admission check.
    _rule(GROUP, "provisioningrequestconfigs", _READ),
    _rule(GROUP, "admissionchecks/status", "patch"),
    _rule("autoscaling.x-k8s.io", "provisioningrequests", f"{_READ} create delete"),
    _rule("", "podtemplates", f"{_READ} create delete"),
]

_ACCESS_REVIEWS = _rule("authorization.k8s.io", "subjectaccessreviews", "create")

# For the controller to check who reads its metrics, and who asks it questions.
METRICS_GUARD = [_rule("authentication.k8s.io", "tokenreviews", "create"), _ACCESS_REVIEWS]
# Kubernetes has a Role for that ConfigMap, but some clusters allow no RoleBinding in kube-system.
VISIBILITY_SERVER = [_rule("", "configmaps", "get", FRONT_PROXY_CONFIG_MAP), _ACCESS_REVIEWS]

METRICS_READER: list[Json] = [{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}]

# A Workload decides who holds quota, so those who send Jobs only read it.
NAMESPACE_VIEWER = [_rule(GROUP, "localqueues workloads", _READ), *_QUESTIONS]

BATCH_USER = [
    *NAMESPACE_VIEWER,
    _rule("batch", "jobs", _EDIT),
    _rule("", "limitranges pods", _READ),  # for what a Job is charged, and why its pods are not ready
    *_EVENTS,
    *_PRIORITY_CLASSES,
]

QUEUE_VIEWER = [
    _rule(GROUP, "admissionchecks clusterqueues cohorts resourceflavors topologies", _READ),
    *_PRIORITY_CLASSES,
]


def kind_rules(integration: Integration) -> dict[str, list[Json]]:
    """What an enabled kind other than Job adds to the rights of the controller, of batch users, and of viewers."""
    group = integration.kind.group
    plural = integration.kind.plural
    controller = [_rule(group, plural, f"{_READ} patch delete"), _rule(group, f"{plural}/finalizers", "update")]
    if integration.patches_status:
        controller.append(_rule(group, f"{plural}/status", "patch"))
    # Kubernetes' own kinds do more than batch work, so editing them takes one of Kubernetes' own roles.
    user = _rule(group, plural, _EDIT if "." in group else _READ)
    return {
        "controller": controller if integration.watched else [_rule(group, plural, "get")],  # for `why`
        "user": [user],
        "viewer": [_rule(group, plural, _READ)],
    }


def cluster_viewer_rules(config_map: str) -> list[Json]:
    """The rights to read all that the controller's decisions rest on, and its Events."""
    return [*_WATCHED, *_EVENTS, *_QUESTIONS, _rule("", "configmaps", _READ, config_map)]


def batch_admin_rules(config_map: str) -> list[Json]:
    """The rights to edit the queues and everyone's Jobs, and to read all that a cluster viewer may."""
    queues = _rule(GROUP, " ".join(kind.plural for kind in CUSTOM_KINDS), _EDIT)
    return [queues, _rule("batch", "jobs", _EDIT), *cluster_viewer_rules(config_map)]


def lease_rules(name: str) -> list[Json]:
    return [_rule("coordination.k8s.io", "leases", "get create patch", name)]


def secret_rules(name: str) -> list[Json]:
    return [_rule("", "secrets", "get create patch", name)]


def trust_rules(name: str) -> list[Json]:
    """The rights to keep `caBundle` current in the webhook configurations of this name, the CRDs and APIServices."""
    kinds = "mutatingwebhookconfigurations validatingwebhookconfigurations"
    crds = _rule("apiextensions.k8s.io", "customresourcedefinitions", "get patch") | {"resourceNames": CONVERTED}
    api_services = _rule("apiregistration.k8s.io", "apiservices", "get patch") | {"resourceNames": API_SERVICE_NAMES}
    return [_rule("admissionregistration.k8s.io", kinds, "get patch", name), crds, api_services]
