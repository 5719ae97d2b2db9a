"""How long each CronJob's completed Jobs took. Estimates need that after the Jobs themselves have been dropped."""

from collections import defaultdict

from tidegate.api.timestamps import seconds_of
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import GenericJob
from tidegate.lifecycle.conditions import changed_at


def cron_job_of(job: GenericJob) -> str:
    """The uid of the CronJob that made it, or ""."""
    for owner in job.metadata.owner_references:
        if owner.kind == "CronJob":
            return owner.uid
    return ""


class CronRuns:
    def __init__(self) -> None:
        self._runs: dict[str, tuple[str, float]] = {}  # the CronJob's uid and the seconds, by the key of the Job

    def replace(self, key: str, job: GenericJob | None) -> None:
        """Note which queued job has the key now, if any."""
        self._runs.pop(key, None)
        if isinstance(job, BatchJob) and job.succeeded and job.status.start_time and cron_job_of(job):
            seconds = changed_at(job.outcome) - seconds_of(job.status.start_time)
            self._runs[key] = cron_job_of(job), max(1, seconds)

    def by_cron_job(self) -> dict[str, list[float]]:
        took = defaultdict(list)
        for cron_job, seconds in self._runs.values():
            took[cron_job].append(seconds)
        return took
