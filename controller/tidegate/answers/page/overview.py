"""The first view: the queues, and the Jobs that run and wait."""

from functools import cached_property

from tidegate.answers.page.listing import Listing
from tidegate.answers.page.query import Query
from tidegate.answers.page.rows import table_of
from tidegate.answers.status import QueueSummary, QuotaSummary
from tidegate.answers.summary import JobSummary, requests_in_brief
from tidegate.api.fields import Json
from tidegate.api.quantity import by_scarcity, parse_quantity, rounded, short_name

_AMOUNTS = ("used", "guarantee", "nominal", "borrowed", "capability", "idle")


class Overview:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing

    def show(self, query: Query) -> Json:
        words = query.text("search").lower().split()
        namespace = query.text("namespace")
        queue = query.text("queue")
        series = query.text("series")

        def is_chosen(job: JobSummary) -> bool:
            if namespace and not job.workload.startswith(f"{namespace}/"):
                return False
            if queue and queue not in _queue_names(job):
                return False
            if series and series != job.series:
                return False
            return all(word in self._listing.index.text_of(job) for word in words)

        status = self._listing.status
        return {
            "queues": self._queues,
            "running": table_of([*filter(is_chosen, status.running)], query.limit, unfold=bool(series)),
            "waiting": table_of([*filter(is_chosen, status.waiting)], query.limit, unfold=bool(series)),
        }

    @cached_property
    def _queues(self) -> list[Json]:
        return [_queue(root) for root in self._listing.status.queues]


def _queue_names(job: JobSummary) -> tuple[str, ...]:
    """The names under which the job's queues may be shown."""
    namespace = job.workload.partition("/")[0]
    return job.cluster_queue, job.local_queue, f"{namespace}/{job.local_queue}"


def _queue(queue: QueueSummary) -> Json:
    quotas = sorted(queue.quotas, key=lambda quota: (by_scarcity(quota.resource), quota.flavor))
    return {
        "kind": queue.kind,
        "name": queue.name,
        "trouble": queue.trouble,
        "allocated": None if queue.allocated is None else requests_in_brief(queue.allocated, every=True),
        "quotas": [_quota(quota) for quota in quotas if quota.matters],
        "members": [_queue(member) for member in queue.members],
    }


def _quota(quota: QuotaSummary) -> Json:
    amounts = {name: parse_quantity(getattr(quota, name)) for name in _AMOUNTS}
    return {
        "flavor": quota.flavor,
        "resource": short_name(quota.resource),
        "scarce": quota.scarce,
        "amounts": amounts,
        "words": {name: rounded(amount, quota.resource) for name, amount in amounts.items()},
    }
