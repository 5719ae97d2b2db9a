"""What the page shows of one reading of the cluster, as JSON data. Amounts are already in words."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from tidegate.answers.brief import cause_in_brief, ready_in, requests_in_brief, state_in_brief
from tidegate.answers.folding import flavors_of, fold, soonest
from tidegate.answers.lookup import by_key, find
from tidegate.answers.racks import NodeSummary, Rack, racks, topologies
from tidegate.answers.snapshot import Model, Snapshot
from tidegate.answers.status import status
from tidegate.answers.usage import cluster_usage, hours_title
from tidegate.answers.why import why
from tidegate.answers.wording import holder_lines, holders_heading, remedies_heading, sentence, sentences
from tidegate.api.fields import Json
from tidegate.api.meta import Object
from tidegate.api.quantity import by_scarcity, parse_quantity, rounded, short_name
from tidegate.api.timestamps import seconds_of
from tidegate.api.visibility.jobs import HOPELESS, UNREADY, WITHOUT_QUOTA, JobSummary
from tidegate.api.visibility.status import QueueSummary, QuotaSummary

_AMOUNTS = ("used", "guarantee", "nominal", "borrowed", "capability", "idle")


class Views:
    """The page's views of one snapshot. Making this is the slow part. Only one thread at a time may use it."""

    def __init__(self, snapshot: Snapshot, notes: Sequence[str]) -> None:
        self.snapshot = snapshot
        self._notes = notes
        self._model = Model(snapshot)
        self._status = status(self._model, None)
        self._jobs = (*self._status.running, *self._status.waiting)

    def frame(self) -> Json:
        """Return what surrounds every view: the namespaces to choose from, and the notes."""
        keys = (*self._model.catalog.local_queues, *(job.workload for job in self._jobs))
        return {"namespaces": sorted({key.partition("/")[0] for key in keys}), "notes": self._notes}

    def overview(self, *, search: str, namespace: str, queue: str, series: str, limit: int) -> Json:
        words = search.lower().split()

        def is_chosen(job: JobSummary) -> bool:
            if namespace and not job.workload.startswith(f"{namespace}/"):
                return False
            if queue and queue not in _queue_names(job):
                return False
            if series and series != job.series:
                return False
            return all(word in self._words[job.workload] for word in words)

        chosen = [job for job in self._jobs if is_chosen(job)]
        running = [job for job in chosen if job.state not in WITHOUT_QUOTA]
        waiting = [job for job in chosen if job.state in WITHOUT_QUOTA]
        return {
            "queues": self._queues,
            "running": _rows(running, limit, unfold=bool(series)),
            "waiting": _rows(waiting, limit, unfold=bool(series)),
        }

    def find(self, name: str) -> Object:
        return by_key(name, self._model) or find(name, self._model)

    def job(self, name: str, history: list[Json] | None) -> Json:
        """The answer of `why`, and the job's sizes. `history` is None if its Events cannot be read."""
        answer = why(self.find(name), self._model)
        standing = answer.standing
        events = None if history is None else [self._with_age(event) for event in history]
        if events and standing and standing.state == "stalled":
            _undo_last_size(events)
        row = None
        if standing:
            row = _row([standing]) | {"requests": requests_in_brief(standing.requests, every=True)}
        return {
            "name": answer.job,
            "headline": sentence(f"It {answer.summary}"),
            "sentences": [*sentences(answer)],
            "lists": [
                {"heading": holders_heading(answer), "items": holder_lines(answer)},
                {"heading": remedies_heading(answer), "items": answer.remedies},
                {"heading": "Likely mistakes", "items": answer.warnings},
            ],
            "row": row,
            "minimum": standing.minimum if standing else None,
            "history": events,
        }

    def usage(self, *, by: str, seconds: int, namespace: str, limit: int) -> Json:
        since = self.snapshot.now - seconds if seconds else None
        report = cluster_usage(self.snapshot, (by,), since, namespace=namespace or None)
        rows: list[Json] = [
            {"name": row.group[by], "workloads": row.workloads, "hours": row.hours(report.resources)}
            for row in report.rows
        ]
        rows.sort(key=lambda row: row["hours"], reverse=True)
        return {
            "titles": [hours_title(name) for name in report.resources],
            "rows": rows[:limit],
            "more": len(rows[limit:]),
            "notes": report.notes,
        }

    def racks(self, *, search: str, limit: int) -> Json:
        words = search.lower().split()
        chosen = [rack for rack in self._racks if all(word in _rack_words(rack) for word in words)]
        return {
            "inUse": bool(topologies(self._model)),
            "hidden": self._model.visibility == "namespace" or "Node" in self.snapshot.hidden,
            "racks": [_rack(rack) for rack in chosen[:limit]],
            "more": len(chosen[limit:]),
        }

    @cached_property
    def _queues(self) -> list[Json]:
        return [_queue(root) for root in self._status.queues]

    @cached_property
    def _racks(self) -> list[Rack]:
        return racks(self._model)

    @cached_property
    def _words(self) -> dict[str, str]:
        """What a search looks through, for each Workload."""

        def words(job: JobSummary) -> Iterator[str]:
            yield from (job.job, job.workload, job.local_queue, job.cluster_queue, job.state)
            if job.lacks_ready_pods:
                yield from (UNREADY, *(each.reason for each in job.not_ready))
            yield from job.flavors or job.possible_flavors
            yield from (f"{key.rpartition('/')[2]}={value}" for key, value in self._labels(job).items())

        return {job.workload: " ".join(words(job)).lower() for job in self._jobs}

    def _labels(self, job: JobSummary) -> dict[str, str]:
        labels = self._model.metadata(job.workload).labels
        return {key: value for key, value in labels.items() if not key.endswith("uid")}

    def _with_age(self, event: Json) -> Json:
        return event | {"ago": max(0, self.snapshot.now - seconds_of(event["time"]))}


def _undo_last_size(events: list[Json]) -> None:
    """Keep a stop that has not happened out of the chart."""
    sized = [event for event in events if event["pods"] is not None]
    if sized:
        sized[-1]["pods"] = None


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


def _rows(jobs: list[JobSummary], limit: int, unfold: bool) -> Json:
    rows = [[job] for job in jobs] if unfold else fold(jobs)
    return {"jobs": len(jobs), "rows": [_row(row) for row in rows[:limit]], "more": len(rows[limit:])}


def _row(jobs: list[JobSummary]) -> Json:
    """One row of a list: a Job, or the Jobs of a sweep that fare alike."""
    first = jobs[0]
    waits = first.state in WITHOUT_QUOTA
    seconds, some_later = soonest(jobs)
    return {
        "name": first.series if len(jobs) > 1 else first.job,
        "count": len(jobs),
        "places": [first.place, jobs[-1].place],
        "queue": first.cluster_queue or first.local_queue,
        "state": first.state if waits else state_in_brief(jobs),
        "ready": ready_in(jobs),
        "troubled": first.state == "stalled" or any(each.is_fault for each in first.not_ready),
        "cause": cause_in_brief(first) if first.state == "waiting" else "",
        "hopeless": first.state == "blocked" or first.reason in HOPELESS,
        "granted": sum(job.granted for job in jobs),
        "wanted": sum(job.wanted for job in jobs),
        "requests": requests_in_brief(*(job.requests for job in jobs)),
        "flavors": flavors_of(jobs),
        "priority": first.priority,
        "age": max(job.age_seconds for job in jobs),
        "waits": waits,
        "due": seconds,
        "someLater": some_later,
    }


def _rack_words(rack: Rack) -> str:
    """What a search looks through, for a rack."""
    words = list(rack.path)
    for node in rack.nodes:
        words += [node.name, *node.jobs]
    return " ".join(words).lower()


def _rack(rack: Rack) -> Json:
    resource = min((node.resource for node in rack.nodes), key=by_scarcity)
    alike = [node for node in rack.nodes if node.resource == resource]
    free = sum(max(0, node.allocatable - node.used) for node in alike if node.schedulable)
    total = sum(node.allocatable for node in alike)
    return {
        "path": rack.path,
        "levels": rack.levels,
        "free": f"{rounded(free, resource)} of {rounded(total, resource)} {short_name(resource)} free",
        "nodes": [_node(node) for node in rack.nodes],
    }


def _node(node: NodeSummary) -> Json:
    return {
        "name": node.name,
        "schedulable": node.schedulable,
        "allocatable": node.allocatable,
        "used": node.used,
        "words": f"{rounded(node.used, node.resource)}/{rounded(node.allocatable, node.resource)}",
        "jobs": [*node.jobs.items()],
    }
