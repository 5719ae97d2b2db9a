"""Small manifests for the tests of the API and of the offline commands."""

from tidegate.api import kinds
from tidegate.api.codec import parse
from tidegate.api.names import QUEUE_LABEL


def manifest(kind, name="x", *, metadata=None, **body):
    head = {"apiVersion": kinds.BY_NAME[kind].api_version, "kind": kind}
    return head | {"metadata": {"name": name} | (metadata or {})} | body


def model(data):
    return parse(kinds.BY_NAME[data["kind"]].model, data)


def groups(flavor="any", **quotas):
    """A quota is a nominal one, or a dict of fields."""
    resources = [
        {"name": name} | (quota if isinstance(quota, dict) else {"nominalQuota": quota})
        for name, quota in quotas.items()
    ]
    return [{"coveredResources": list(quotas), "flavors": [{"name": flavor, "resources": resources}]}]


def cluster_queue(name="q", cpu=4, **spec):
    return manifest("ClusterQueue", name, spec={"namespaceSelector": {}, "resourceGroups": groups(cpu=cpu)} | spec)


def template(**requests):
    container = {"name": "main", "image": "work", "resources": {"requests": requests or {"cpu": 1}}}
    return {"spec": {"restartPolicy": "Never", "containers": [container]}}


def job(name="job", queue="q", labels=None, annotations=None, **spec):
    labels = ({QUEUE_LABEL: queue} if queue else {}) | (labels or {})
    metadata = {"namespace": "default", "labels": labels, "annotations": annotations or {}}
    return manifest("Job", name, metadata=metadata, spec={"template": template()} | spec)


def workload(name="work", status=None, **spec):
    spec = {"queueName": "q", "podSets": [{"count": 4, "template": template()}]} | spec
    return manifest("Workload", name, metadata={"namespace": "default"}, spec=spec, status=status or {})
