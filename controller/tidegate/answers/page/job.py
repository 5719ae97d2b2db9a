"""The view of one Job: the answer of `why`, and what `history` needs to tell the Job's story."""

from tidegate.answers.deployments import pods_under
from tidegate.answers.lookup import by_key
from tidegate.answers.page.rows import deployment_row, row_of
from tidegate.answers.query import Query
from tidegate.answers.sight import find_in_sight
from tidegate.answers.snapshot import Model
from tidegate.answers.summary import summary_of
from tidegate.answers.why import why
from tidegate.answers.wording import holder_lines, holders_heading, remedies_heading, sentence, sentences
from tidegate.api.fields import Json
from tidegate.api.meta import Object
from tidegate.api.timestamps import from_seconds
from tidegate.api.visibility.jobs import WITHOUT_QUOTA, JobSummary
from tidegate.api.visibility.why import Why
from tidegate.api.workload import Workload
from tidegate.errors import CommandError
from tidegate.integrations.pods.serving import DEPLOYMENT, Deployment
from tidegate.lifecycle.conditions import changed_at, true_condition


def job_view(query: Query, model: Model) -> Json:
    return _view_of(query.text("name"), model) | {"now": model.now}


def _view_of(name: str, model: Model) -> Json:
    try:
        source = by_key(name, model) or find_in_sight(name, model)
    except CommandError:
        pods = _standings_of_pods(name, model)
        if not pods:
            raise
        return _of_unread_deployment(name, pods, model)
    if type(source) is DEPLOYMENT.model:
        return _of_deployment(source, model)
    return _of_job(source, model)


def _of_job(source: Object, model: Model) -> Json:
    answer = why(source, model)
    standing = answer.standing
    view = _explanation(answer)
    view["subject"] = {"namespace": source.metadata.namespace, "uid": source.metadata.uid}
    view["end"] = _end_of(source, answer, model)
    if standing:
        view["row"] = row_of([standing], every_resource=True)
        view["minimum"] = standing.minimum
        view["charge"] = _charge_of(standing, model)
    return view


def _of_deployment(source: Object, model: Model) -> Json:
    answer = why(source, model)
    view = _explanation(answer)
    pods = _standings_of_pods(answer.job, model)
    deployment = model.job_of(source)
    assert isinstance(deployment, Deployment)
    if pods:
        row = deployment_row(answer.job, pods, every_resource=True)
        view["row"] = row | {"wanted": max(row["wanted"], deployment.replicas)}
    return view


def _of_unread_deployment(name: str, pods: list[JobSummary], model: Model) -> Json:
    """Explain a Deployment of which only the pods are known, by the first that waits or else by the oldest."""
    waiting = [pod for pod in pods if pod.state in WITHOUT_QUOTA]
    pod = (waiting or pods)[0]
    answer = why(model.jobs.by_key[pod.job].source, model)
    return _explanation(answer) | {
        "name": name,
        "headline": sentence(f"Its pod {pod.job.rpartition('/')[2]} {answer.summary}"),
        "row": deployment_row(name, pods, every_resource=True),
    }


def _standings_of_pods(deployment: str, model: Model) -> list[JobSummary]:
    keys = [key for pod in pods_under(deployment, model) for key in model.jobs.workloads_of(pod.metadata.uid)]
    return [summary_of(key, model) for key in keys if model.shows(key) and model.records[key].contribution]


def _explanation(answer: Why) -> Json:
    return {
        "name": answer.job,
        "headline": sentence(f"It {answer.summary}"),
        "sentences": [*sentences(answer)],
        "lists": [
            {"heading": holders_heading(answer), "items": holder_lines(answer)},
            {"heading": remedies_heading(answer), "items": answer.remedies},
            {"heading": "Likely mistakes", "items": answer.warnings},
        ],
        "row": None,
        "minimum": None,
        "subject": None,  # the object whose Events tell its story. A Deployment has none, as each pod has its own
        "charge": None,
        "end": None,
    }


def _charge_of(standing: JobSummary, model: Model) -> Json | None:
    """Say for how many pods the Workload is charged, and since when. Its meter is read at each change of that."""
    workload = model.workload(standing.workload)
    if workload is None or workload.status.usage is None:
        return None
    return {"pods": standing.granted, "since": workload.status.usage.until}


def _end_of(source: Object, answer: Why, model: Model) -> Json | None:
    """Say when and how the job ended, if it has."""
    time = None
    if isinstance(source, Workload):
        finished = true_condition(source.status.conditions, "Finished")
        if finished:
            time = finished.last_transition_time or from_seconds(model.now)
    else:
        job = model.job_of(source)
        if job.outcome:
            time = from_seconds(job.ended_at or _finished_at(source, model))
    if time is None:
        return None
    return {"time": time, "message": answer.summary.removeprefix("has ").partition(":")[0].capitalize()}


def _finished_at(source: Object, model: Model) -> float:
    """When the job's Workload finished, for a kind whose own status gives no time."""
    for key in model.jobs.workloads_of(model.job_of(source).metadata.uid):
        workload = model.workload(key)
        finished = workload and true_condition(workload.status.conditions, "Finished")
        if finished:
            return changed_at(finished)
    return model.now
