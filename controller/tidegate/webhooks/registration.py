"""The objects that make the API server call our webhooks. `--install` applies them, and the chart is made from them.

- `jobs` suspends and checks the objects of the enabled kinds that name a queue.
- `jobs-without-queue` serves the `default` LocalQueue. If a later webhook labels a new Job, the API server calls this
  one again and not `jobs`, so it also takes new Jobs whose label their client did not send.
- `stateful-set-pods` gates the pods of a set that Kueue has queued. Its template has an annotation, and no label.
- `starting-jobs` sees the final object, and refuses a Job that would start unadmitted after all. It is rarely called.
  `starting-other-kinds` does so for the creation of the other kinds.
- `scaling` keeps the scale subresource from getting round `jobs`. A Scale has no labels to select by.
- `cron-jobs`, `resizing-pods` and `growing-children` are for the writes that `guards` reviews.
- `unqueued` warns of labelled objects, of any kind, that will run outside quota. It refuses nothing.
- `queues` checks Kueue's kinds, and `workload-status` what others write to a Workload's status.

While we are down, Jobs without a queue must get through, and an owner must be able to finish a Workload.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from tidegate.api.configuration import Configuration
from tidegate.api.fields import Json
from tidegate.api.kinds import JOB, Kind
from tidegate.api.names import (
    GROUP,
    MANAGED_LABEL,
    POD_SET_LABEL,
    QUEUE_LABEL,
    STATEFUL_SET_FRAMEWORK,
    SUSPENDING_PARENT_ANNOTATION,
    VERSION,
)
from tidegate.integrations.frameworks import Frameworks

QUEUED_JOBS = "/review/jobs"
OTHER_JOBS = "/review/jobs-without-queue"
STARTING_JOBS = "/review/starting-jobs"
UNQUEUED = "/review/unqueued"
QUEUES = "/review/queues"

API = "/apis/admissionregistration.k8s.io/v1"
COLLECTIONS = (f"{API}/mutatingwebhookconfigurations", f"{API}/validatingwebhookconfigurations")

_VALIDATED = [
    "admissionchecks",
    "clusterqueues",
    "cohorts",
    "localqueues",
    "provisioningrequestconfigs",
    "resourceflavors",
    "topologies",
    "workloads",
]
_WRITES = ["CREATE", "UPDATE"]
_FAILS_OPEN = {"failurePolicy": "Ignore", "timeoutSeconds": 2}
_CALLED_AGAIN = {"reinvocationPolicy": "IfNeeded"}
_HAS_QUEUE = [{"key": QUEUE_LABEL, "operator": "Exists"}, {"key": QUEUE_LABEL, "operator": "NotIn", "values": [""]}]
_LABELLED = {"objectSelector": {"matchExpressions": _HAS_QUEUE}}
# A selector costs the API server far less than match conditions, which it would test on each write of a queued pod.
_NO_QUEUED_POD = {
    "objectSelector": {"matchExpressions": [*_HAS_QUEUE, {"key": MANAGED_LABEL, "operator": "DoesNotExist"}]}
}

_NO_QUEUE = f'metadata.?labels[?"{QUEUE_LABEL}"].orValue("") == ""'
# managedFields list what the client sent, and nothing that a webhook has added.
_LABEL_ENTRY = f'm.?fieldsV1[?"f:metadata"][?"f:labels"][?"f:{QUEUE_LABEL}"].hasValue()'
_LABEL_WAS_SENT = f"object.metadata.?managedFields.orValue([]).exists(m, {_LABEL_ENTRY})"
_UNSEEN = f"object.{_NO_QUEUE} || (oldObject == null && !{_LABEL_WAS_SENT})"
_STARTING = f"!object.spec.suspend && (oldObject == null || oldObject.spec.suspend || oldObject.{_NO_QUEUE})"
_RESERVED = '?status.?conditions.orValue([]).exists(c, c.type == "QuotaReserved" && c.status == "True")'
# Nothing is checked of a write that only sets other conditions or clears fields, as an owner's does when it is done.
_CHECKED_STATUS = (
    'object.?status.orValue({}).exists(k, k != "conditions" && oldObject.?status[?k] != object.?status[?k])'
    f" || oldObject.?status.?reclaimablePods.hasValue() || (object.{_RESERVED} && !oldObject.{_RESERVED})"
)
_EVERY_KIND = {
    "apiGroups": ["*"],
    "apiVersions": ["*"],
    "resources": ["*"],
    "operations": _WRITES,
    "scope": "Namespaced",
}
# Secrets and the rest of the core group are never sent to us.
_MAY_RUN_PODS = (
    f'!(request.resource.group in ["", "{GROUP}"]) || request.resource.resource in ["pods", "replicationcontrollers"]'
)
_NO_CHILD = "!object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false))"
_CHILD_GROWS = "has(object.metadata.ownerReferences) && object.spec.parallelism > oldObject.spec.parallelism"
_OF_A_QUEUED_JOB = {"objectSelector": {"matchExpressions": [{"key": POD_SET_LABEL, "operator": "Exists"}]}}
_OF_A_SET = [
    {"key": "statefulset.kubernetes.io/pod-name", "operator": "Exists"},
    {"key": QUEUE_LABEL, "operator": "DoesNotExist"},
]
_PARENT = f'object.metadata.?annotations[?"{SUSPENDING_PARENT_ANNOTATION}"].orValue("")'
_SET_IS_QUEUED = f'{_PARENT} == "{STATEFUL_SET_FRAMEWORK}"'
_NO_JOB = 'request.resource.group != "batch" || request.resource.resource != "jobs"'


class JobRules(NamedTuple):
    """The rules that the enabled kinds give the webhooks."""

    labelled: list[Json]
    unlabelled: list[Json]
    starting: list[Json]  # Job, if it is queued
    scheduled: list[Json]  # CronJob, if Job is queued
    created: list[Json]  # all kinds but Job
    scaled: list[Json]
    warned: str  # the condition under which a labelled Job may not be queued


def kind_rule(kind: Kind[Any], operations: list[str] = _WRITES) -> Json:
    resources = [kind.plural]
    if kind.resource == "pod":
        resources.append("pods/resize")  # or a running pod could outgrow its quota
    _group, _, version = kind.api_version.rpartition("/")
    return _rule(kind.group, version, resources, operations)


def scale_rule(kind: Kind[Any]) -> Json:
    return kind_rule(kind, ["UPDATE"]) | {"resources": [f"{kind.plural}/scale"]}


def job_rules(configuration: Configuration) -> JobRules:
    frameworks = Frameworks(configuration.integrations)
    queued = [integration for integration in frameworks.enabled if frameworks.queues(integration.kind)]
    kinds = [integration.kind for integration in queued]
    # A job without a queue can get the `default` one only as it is created.
    unlabelled_writes = _WRITES if configuration.manage_jobs_without_queue_name else ["CREATE"]
    if frameworks.queues_jobs and not configuration.given_selector:
        may_be_unqueued = f'request.namespace in ["kube-system", "{configuration.namespace}"]'
    else:
        may_be_unqueued = "true"
    return JobRules(
        labelled=[kind_rule(kind) for kind in kinds],
        unlabelled=[kind_rule(kind, unlabelled_writes) for kind in kinds if kind in frameworks.listed],
        starting=[kind_rule(kind) for kind in kinds if kind is JOB],
        scheduled=[_rule("batch", "v1", ["cronjobs"], _WRITES)] if JOB in kinds else [],
        created=[kind_rule(kind, ["CREATE"]) for kind in kinds if kind is not JOB],
        scaled=[scale_rule(integration.kind) for integration in queued if integration.guards_scale],
        warned=may_be_unqueued,
    )


def webhook_configurations(
    metadata: Json, reach: Callable[[str], Json], username: str, namespace_selector: Json, rules: JobRules
) -> tuple[Json, Json]:
    """The mutating and the validating configuration, as in `COLLECTIONS`. `reach` gives a path's `clientConfig`."""
    statuses = _rule(GROUP, VERSION, ["workloads/status"], ["UPDATE"])
    resized_pods = _rule("", "v1", ["pods/resize"], ["UPDATE"])
    new_pods = _rule("", "v1", ["pods"], ["CREATE"])
    edited_jobs = kind_rule(JOB, ["UPDATE"])
    warned = {
        "may-run-pods": _MAY_RUN_PODS,
        "not-a-child": _NO_CHILD,
        "not-a-queued-job": f"{_NO_JOB} || {rules.warned}",
    }

    def webhook(name: str, path: str, rule: Json, **conditions: str) -> Json:
        # Objects that are being deleted are skipped, so that an outage of ours never blocks the removal of finalizers.
        alive = "oldObject == null || !has(oldObject.metadata.deletionTimestamp)"
        tests = {"not-the-controller": f'request.userInfo.username != "{username}"', "not-being-deleted": alive}
        return {
            "name": f"{name}.tidegate.dev",
            "clientConfig": reach(path),
            "rules": [rule],
            "matchConditions": [{"name": key, "expression": test} for key, test in (tests | conditions).items()],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Fail",
            "timeoutSeconds": 10,
        }

    def job_webhook(name: str, path: str, rules: list[Json], **conditions: str) -> Json:
        return webhook(name, path, {}, **conditions) | {"rules": rules, "namespaceSelector": namespace_selector}

    def configuration(kind: str, *webhooks: Json) -> Json:
        return {"apiVersion": API.removeprefix("/apis/"), "kind": kind, "metadata": metadata, "webhooks": [*webhooks]}

    return (
        configuration(
            "MutatingWebhookConfiguration",
            job_webhook("jobs", QUEUED_JOBS, rules.labelled) | _LABELLED | _CALLED_AGAIN,
            job_webhook("jobs-without-queue", OTHER_JOBS, rules.unlabelled, unseen=_UNSEEN)
            | _FAILS_OPEN
            | _CALLED_AGAIN,
            job_webhook("cron-jobs", QUEUED_JOBS, rules.scheduled) | _LABELLED,
            job_webhook("stateful-set-pods", OTHER_JOBS, [new_pods], queued=_SET_IS_QUEUED)
            | {"objectSelector": {"matchExpressions": _OF_A_SET}}
            | _FAILS_OPEN,
        ),
        configuration(
            "ValidatingWebhookConfiguration",
            webhook("queues", QUEUES, _rule(GROUP, VERSION, _VALIDATED, _WRITES)),
            webhook("workload-status", QUEUES, statuses, checked=_CHECKED_STATUS) | _FAILS_OPEN,
            job_webhook("starting-jobs", STARTING_JOBS, rules.starting, starting=_STARTING) | _LABELLED,
            job_webhook("starting-other-kinds", STARTING_JOBS, rules.created) | _LABELLED,
            job_webhook("resizing-pods", STARTING_JOBS, [resized_pods]) | _OF_A_QUEUED_JOB,
            job_webhook("growing-children", STARTING_JOBS, [edited_jobs], grows=_CHILD_GROWS) | _FAILS_OPEN,
            job_webhook("scaling", OTHER_JOBS, rules.scaled) | _FAILS_OPEN,
            webhook("unqueued", UNQUEUED, _EVERY_KIND, **warned) | _NO_QUEUED_POD | _FAILS_OPEN,
        ),
    )


def _rule(group: str, version: str, resources: list[str], operations: list[str]) -> Json:
    return {"apiGroups": [group], "apiVersions": [version], "resources": resources, "operations": operations}
