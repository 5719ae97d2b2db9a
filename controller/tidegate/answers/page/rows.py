"""The rows in which the page lists Jobs."""

from tidegate.answers.folding import flavors_of, fold, soonest
from tidegate.answers.summary import (
    HOPELESS,
    WITHOUT_QUOTA,
    JobSummary,
    cause_in_brief,
    ready_in,
    requests_in_brief,
    state_in_brief,
)
from tidegate.api.fields import Json


def is_named(job: str) -> bool:
    """Whether `Model.name` gave a real name, and not a phrase for Jobs that the viewer may not see."""
    return "/" in job


def table_of(jobs: list[JobSummary], limit: int, unfold: bool) -> Json:
    rows = [[job] for job in jobs] if unfold else fold(jobs)
    return {"jobs": len(jobs), "rows": [row_of(row) for row in rows[:limit]], "more": len(rows[limit:])}


def row_of(jobs: list[JobSummary]) -> Json:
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
