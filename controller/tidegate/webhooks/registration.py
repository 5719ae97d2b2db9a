"""The objects that make the API server call our webhooks. `--install` applies them, and the chart is made from them."""

from collections.abc import Callable
from typing import Any

from tidegate.api.names import GROUP, QUEUE_LABEL, VERSION

Json = dict[str, Any]

QUEUED_JOBS = "/review/jobs"
OTHER_JOBS = "/review/jobs-without-queue"
QUEUES = "/review/queues"

API = "/apis/admissionregistration.k8s.io/v1"
COLLECTIONS = (f"{API}/mutatingwebhookconfigurations", f"{API}/validatingwebhookconfigurations")

_VALIDATED = ["admissionchecks", "clusterqueues", "cohorts", "localqueues", "resourceflavors", "workloads"]


def unlabelled_operations(manage_jobs_without_queue_name: bool) -> list[str]:
    """A Job without the label can get the `default` LocalQueue only as it is created."""
    return ["CREATE", "UPDATE"] if manage_jobs_without_queue_name else ["CREATE"]


def webhook_configurations(
    metadata: Json, reach: Callable[[str], Json], username: str, namespace_selector: Json, unlabelled: list[str]
) -> tuple[Json, Json]:
    """The mutating and the validating one, in the order of `COLLECTIONS`. `reach` gives a path's `clientConfig`."""

    def webhook(name: str, path: str, rule: Json) -> Json:
        return {
            "name": f"{name}.tidegate.dev",
            "clientConfig": reach(path),
            "rules": [rule],
            "matchConditions": _exemptions(username),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Fail",
            "timeoutSeconds": 10,
        }

    def job_webhook(name: str, path: str, label: str, operations: list[str]) -> Json:
        return webhook(name, path, _rule("batch", "v1", ["jobs"], operations)) | {
            "namespaceSelector": namespace_selector,
            "objectSelector": {"matchExpressions": [{"key": QUEUE_LABEL, "operator": label}]},
            "reinvocationPolicy": "IfNeeded",
        }

    def configuration(kind: str, *webhooks: Json) -> Json:
        return {"apiVersion": API.removeprefix("/apis/"), "kind": kind, "metadata": metadata, "webhooks": [*webhooks]}

    queued = job_webhook("jobs", QUEUED_JOBS, "Exists", ["CREATE", "UPDATE"])
    # Jobs without a queue must get through while we are down.
    others = job_webhook("jobs-without-queue", OTHER_JOBS, "DoesNotExist", unlabelled)
    others |= {"failurePolicy": "Ignore", "timeoutSeconds": 2}
    queues = webhook("queues", QUEUES, _rule(GROUP, VERSION, _VALIDATED, ["CREATE", "UPDATE"]))
    return (
        configuration("MutatingWebhookConfiguration", queued, others),
        configuration("ValidatingWebhookConfiguration", queues),
    )


def _rule(group: str, version: str, resources: list[str], operations: list[str]) -> Json:
    return {"apiGroups": [group], "apiVersions": [version], "resources": resources, "operations": operations}


def _exemptions(username: str) -> list[Json]:
    return [
        {"name": "not-the-controller", "expression": f'request.userInfo.username != "{username}"'},
        # Or an outage would block the removal of finalizers.
        {"name": "not-being-deleted", "expression": "oldObject == null || !has(oldObject.metadata.deletionTimestamp)"},
    ]
