"""The first view: the queues, and the Jobs that run and wait."""

from collections import defaultdict
from functools import cached_property

from tidegate.answers.brief import requests_in_brief
from tidegate.answers.deployments import deployment_behind
from tidegate.answers.folding import fold
from tidegate.answers.page.listing import Listing
from tidegate.answers.page.queues import tiles, trees
from tidegate.answers.page.rows import deployment_row, row_of
from tidegate.answers.page.search import Search
from tidegate.answers.query import Query
from tidegate.answers.sight import check_namespace
from tidegate.api.codec import dump
from tidegate.api.fields import Json
from tidegate.api.visibility.jobs import WITHOUT_QUOTA, JobSummary


class Overview:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing

    def show(self, query: Query) -> Json:
        limit = query.limit
        jobs = self._chosen(query)
        if query.text("series"):
            groups = [[job] for job in jobs]
            deployments = {}
        else:
            deployments = self._deployments
            groups = _folded(jobs, deployments)
        running = [group for group in groups if group[0].state not in WITHOUT_QUOTA]
        waiting = [group for group in groups if group[0].state in WITHOUT_QUOTA]
        return self._quotas | {
            "running": _table(running, deployments, limit),
            "waiting": _table(waiting, deployments, limit),
            "others": self._others(query.text("queue")),
        }

    def _others(self, cluster_queue: str) -> list[Json]:
        """List the totals of the Jobs that the viewer may not know by name."""
        totals = [each for each in self._listing.status.others if cluster_queue in ("", each.cluster_queue)]
        return [dump(each) | {"requests": requests_in_brief(each.requests)} for each in totals]

    def _chosen(self, query: Query) -> list[JobSummary]:
        """List the Jobs that pass every choice, those with quota first."""
        namespace = query.text("namespace")
        cluster_queue = query.text("queue")
        local_queue = query.text("localqueue")
        series = query.text("series")
        search = Search(query.text("search"), self._listing.index)
        check_namespace(namespace, self._listing.model)

        jobs = self._jobs
        if namespace:
            jobs = [job for job in jobs if job.workload.startswith(f"{namespace}/")]
        if cluster_queue:
            jobs = [job for job in jobs if job.cluster_queue == cluster_queue]
        if local_queue:
            jobs = [job for job in jobs if local_queue in _local_queue_names(job)]
        if series:
            jobs = [job for job in jobs if series in (job.series, self._deployments.get(job.workload))]
        if search:
            jobs = [job for job in jobs if search.finds(job)]
        return jobs

    @cached_property
    def _jobs(self) -> list[JobSummary]:
        status = self._listing.status
        return [*status.running, *status.waiting]

    @cached_property
    def _deployments(self) -> dict[str, str]:
        """The Deployment of each Workload that is one of its pods."""
        model = self._listing.model
        behind = {job.workload: deployment_behind(job.job, model) for job in self._jobs}
        return {workload: deployment for workload, deployment in behind.items() if deployment}

    @cached_property
    def _quotas(self) -> Json:
        roots = self._listing.status.queues
        return {"queues": trees(roots), "tiles": tiles(roots)}


def _local_queue_names(job: JobSummary) -> tuple[str, str]:
    """The names under which the job's LocalQueue may be shown."""
    namespace, _, _ = job.workload.partition("/")
    return job.local_queue, f"{namespace}/{job.local_queue}"


def _folded(jobs: list[JobSummary], deployments: dict[str, str]) -> list[list[JobSummary]]:
    """Group the Jobs into rows, in their order. All pods of a Deployment share a row, however they fare."""
    if not deployments:
        return fold(jobs)
    pods = defaultdict(list)
    others = []
    for job in jobs:
        if job.workload in deployments:
            pods[deployments[job.workload]].append(job)
        else:
            others.append(job)
    by_first = {group[0].workload: group for group in (*fold(others), *pods.values())}
    return [by_first[job.workload] for job in jobs if job.workload in by_first]


def _table(groups: list[list[JobSummary]], deployments: dict[str, str], limit: int) -> Json:
    rows = []
    for group in groups[:limit]:
        deployment = deployments.get(group[0].workload)
        rows.append(deployment_row(deployment, group) if deployment else row_of(group))
    jobs = sum(1 if group[0].workload in deployments else len(group) for group in groups)
    return {"jobs": jobs, "rows": rows, "more": len(groups[limit:])}
