"""Release 0.1.0 knew no kind but Job."""

from tidegate.api.configuration import JOB_FRAMEWORK, Integrations
from tidegate.api.job import Job
from tidegate.cli.live.options import job_reference
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.frameworks import Frameworks
from tidegate.state import advice
from tidegate.state.cluster import ClusterState


def job_name(given: str) -> str:
    return job_reference(given, Frameworks(Integrations(frameworks=(JOB_FRAMEWORK,))))[1]


def never_fits(source: Job, state: ClusterState) -> list[str]:
    return advice.size_warnings(BatchJob(source), state)


lacking = property(lambda settings: Frameworks(settings).lacking)
