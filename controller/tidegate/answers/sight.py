"""Refuses questions about what the asker cannot see, so that it is not taken for missing."""

from tidegate.answers.lookup import by_key, find, split_name
from tidegate.answers.snapshot import Model
from tidegate.api.meta import Object
from tidegate.errors import HiddenError


def check_namespace(namespace: str, model: Model) -> None:
    """Raise a HiddenError if the namespace's Jobs are out of sight. "" stands for those that are in sight."""
    snapshot = model.snapshot
    if namespace and not model.shows(namespace):
        raise HiddenError(f"You may not list the Workloads of namespace {namespace}.")
    if not snapshot.has_every_job and namespace not in ("", snapshot.namespace):
        raise HiddenError(
            f"Only the Jobs of namespace {snapshot.namespace} are in sight. "
            f"If you may read {namespace}, run the command with -n {namespace}"
        )


def find_in_sight(name: str, model: Model) -> Object:
    """Find what the name stands for. Raise a HiddenError if a job of that name would be out of sight."""
    namespace, kind, _ = split_name(name, model.frameworks)
    check_namespace(namespace, model)
    integration = model.frameworks.named(kind) if kind else None
    if integration and integration.kind.resource in model.snapshot.hidden and not by_key(name, model):
        raise HiddenError(f"You may not list {integration.kind.plural} in all namespaces.")
    return find(name, model)
