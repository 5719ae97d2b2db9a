"""The names by which a job is told from all others."""

from typing import Any

from tidegate.api import names
from tidegate.api.kinds import JOB, Kind
from tidegate.api.names import POD_GROUP
from tidegate.api.workload import Workload


def job_key(kind: Kind[Any], key: str, is_group: bool = False) -> str:
    """Turn an object's namespace/name into namespace/kind/name. The commands take a bare name for a Job's."""
    if kind is JOB:
        return key
    word = POD_GROUP if is_group else kind.kind.lower()
    return key.replace("/", f"/{word}/", 1)


def earlier_job_uids(workload: Workload | None) -> list[str]:
    """The uids that the Workload's adopted pods may still carry."""
    if workload is None:
        return []
    return workload.metadata.annotations.get(names.EARLIER_JOBS_ANNOTATION, "").split()
