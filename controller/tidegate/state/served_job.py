"""Finds the job that a Workload serves. Of several Workloads that name one job, only one serves it."""

from tidegate.integrations.generic import GenericJob
from tidegate.lifecycle.conditions import true_condition
from tidegate.state.store import Store, WorkloadState


def job_served_by(store: Store, record: WorkloadState, uid: str) -> GenericJob | None:
    """The managed job of that uid, unless it has a better Workload than this one."""
    job = store.jobs.by_uid.get(uid)
    if job is None or job.is_gone or not store.catalog.manages(job):
        return None
    namespace, _, _ = record.key.partition("/")
    if namespace != job.metadata.namespace:
        return None
    keys = store.jobs.workloads_of(uid)
    if len(keys) == 1 or record.key == min(keys, key=lambda key: _seniority(store, key)):
        return job
    return None


def _seniority(store: Store, key: str) -> tuple[object, ...]:
    """A sort key that puts the best Workload first: unfinished, then with quota, then matching its job, then older."""
    workload = store.records[key].workload
    assert workload
    finished = true_condition(workload.status.conditions, "Finished") is not None
    job = store.jobs.by_uid[store.catalog.frameworks.job_uid_of(workload)]
    differs = [pods.count for pods in workload.spec.pod_sets] != [pods.wanted for pods in job.pod_sets]
    return finished, workload.status.admission is None, differs, workload.metadata.creation_timestamp, key
