"""Refuses questions about what the viewer cannot see, so that it is not taken for missing."""

from tidegate.answers.lookup import split_name
from tidegate.answers.page.query import HiddenError
from tidegate.answers.snapshot import Model


def check_namespace(namespace: str, model: Model) -> None:
    """Raise a HiddenError if the namespace's Jobs are out of sight. "" stands for those that are in sight."""
    snapshot = model.snapshot
    if not snapshot.has_every_job and namespace not in ("", snapshot.namespace):
        raise HiddenError(
            f"This page sees only the Jobs of namespace {snapshot.namespace}. "
            f"If you may read {namespace}, run: tidegate web -n {namespace}"
        )


def check_job(name: str, model: Model) -> None:
    """Raise a HiddenError if a Job of that name would be out of sight."""
    namespace, kind, _ = split_name(name, model.frameworks)
    check_namespace(namespace, model)
    integration = model.frameworks.named(kind) if kind else None
    if integration and integration.kind.resource in model.snapshot.hidden:
        raise HiddenError(f"You may not list {integration.kind.plural} in all namespaces.")
