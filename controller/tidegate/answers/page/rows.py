"""The rows in which the page lists Jobs."""

from tidegate.answers.brief import cause_in_brief, ready_in, requests_in_brief, short_user, state_in_brief
from tidegate.answers.folding import flavors_of, soonest
from tidegate.api.fields import Json
from tidegate.api.visibility.jobs import HOPELESS, WITHOUT_QUOTA, JobSummary


def row_of(jobs: list[JobSummary], *, every_resource: bool = False) -> Json:
    """One row of a list: a Job, or the Jobs of a sweep that fare alike."""
    first = jobs[0]
    waits = first.state in WITHOUT_QUOTA
    seconds, some_later = soonest(jobs)
    return {
        "name": first.series if len(jobs) > 1 else first.job,
        "count": len(jobs),
        "places": [first.place, jobs[-1].place],
        "user": short_user(first.user) if all(job.user == first.user for job in jobs) else "several users",
        "queue": first.cluster_queue or first.local_queue,
        "state": first.state if waits else state_in_brief(jobs),
        "ready": ready_in(jobs),
        "troubled": first.state == "stalled" or any(each.is_fault for each in first.not_ready),
        "cause": cause_in_brief(first) if first.state == "waiting" else "",
        "hopeless": first.state == "blocked" or first.reason in HOPELESS,
        "granted": sum(job.granted for job in jobs),
        "wanted": sum(job.wanted for job in jobs),
        "requests": requests_in_brief(*(job.requests for job in jobs), every=every_resource),
        "flavors": flavors_of(jobs),
        "priority": first.priority,
        "age": max(job.age_seconds for job in jobs),
        "waits": waits,
        "due": seconds,
        "someLater": some_later,
        "waitingPods": 0,  # of a Deployment that runs
    }


def deployment_row(name: str, pods: list[JobSummary], *, every_resource: bool = False) -> Json:
    """One row for all the pods of a Deployment. It runs if any of them has quota."""
    holders = [pod for pod in pods if pod.state not in WITHOUT_QUOTA]
    holders.sort(key=lambda pod: (pod.state != "running", not pod.lacks_ready_pods))  # the first gives the state
    row = row_of(holders or pods, every_resource=every_resource)
    row |= {"name": name, "count": 1, "wanted": sum(pod.wanted for pod in pods)}
    if holders:
        row |= {"waitingPods": len(pods) - len(holders), "due": None}
    return row
