"""Lays answers out as the Table that kubectl asks for."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tidegate.answers.brief import cause_in_brief, requests_in_brief, state_in_brief
from tidegate.answers.pending import Pending
from tidegate.answers.spans import in_one_unit
from tidegate.answers.usage import UsageReport, hours_title
from tidegate.answers.wording import cost_lines, holder_lines, sentence, sentences
from tidegate.api.fields import Json
from tidegate.api.visibility import questions
from tidegate.api.visibility.jobs import WITHOUT_QUOTA, JobSummary
from tidegate.api.visibility.questions import Resource
from tidegate.api.visibility.racks import RackReport
from tidegate.api.visibility.status import OthersTotal, QueueSummary, Status
from tidegate.api.visibility.why import Fit, FitResult, Why
from tidegate.text import inert
from tidegate.visibility.answering import Answer

Row = Mapping[str, object]  # the cells by their headings

_ONLY_IF_WIDE = ("Flavors", "Priority", "Message")


def table_of(answer: Answer) -> Json | None:
    """Return the Table, or None for a kind of answer that has none."""
    resource = answer.question.resource
    if resource not in _ROWS:
        return None
    rows_of = _quota_rows if resource == questions.STATUS and answer.question.name == "queues" else _ROWS[resource]
    rows = list(rows_of(answer.value))
    headings = list(dict.fromkeys(heading for row in rows for heading in row)) or ["Name"]
    return {
        "kind": "Table",
        "apiVersion": "meta.k8s.io/v1",
        "metadata": {},
        "columnDefinitions": [_column(heading) for heading in headings],
        "rows": [{"cells": [inert(str(row.get(heading, ""))) for heading in headings]} for row in rows],
    }


def _column(heading: str) -> Json:
    priority = 1 if heading in _ONLY_IF_WIDE else 0
    return {"name": heading, "type": "string", "format": "", "description": "", "priority": priority}


def _job_rows(status: Status) -> Iterator[Row]:
    yield from map(_job_row, (*status.running, *status.waiting))
    yield from map(_others_row, status.others)


def _job_row(job: JobSummary) -> Row:
    waits = job.state in WITHOUT_QUOTA
    estimate = job.estimate
    return {
        "Job": job.job,
        "User": job.user,
        "Queue": job.cluster_queue or job.local_queue,
        "State": job.state if waits else state_in_brief([job]),
        "Pods": f"{job.granted}/{job.wanted}",
        "Requests": requests_in_brief(job.requests),
        "Place": job.place or "",
        "Waits for": cause_in_brief(job) if job.state == "waiting" else "",
        "Starts": _span(estimate.start_in_seconds) if estimate and waits else "",
        "Ends": _span(estimate.end_in_seconds) if estimate else "",
        "Age": in_one_unit(job.age_seconds),
        "Flavors": ",".join(job.flavors or job.possible_flavors),
        "Priority": job.priority,
        "Message": job.message,
    }


def _others_row(others: OthersTotal) -> Row:
    return {
        "Job": "(other namespaces)",
        "Queue": others.cluster_queue,
        "State": f"{others.running} running, {others.waiting} waiting",
        "Requests": requests_in_brief(others.requests),
    }


def _span(seconds: int | None) -> str:
    return "" if seconds is None else in_one_unit(seconds, round)


def _quota_rows(status: Status) -> Iterator[Row]:
    for root in status.queues:
        yield from _rows_under(root, cohort="")


def _rows_under(queue: QueueSummary, cohort: str) -> Iterator[Row]:
    name = f"cohort/{queue.name}" if queue.kind == "Cohort" else queue.name
    for quota in queue.quotas:
        if quota.matters:
            yield {
                "Queue": name,
                "Cohort": cohort,
                "Flavor": quota.flavor,
                "Resource": quota.resource,
                "Used": quota.used,
                "Nominal": quota.nominal,
                "Borrowed": quota.borrowed,
                "Capability": quota.capability,
                "Idle": quota.idle,
                "Message": queue.trouble,
            }
    for member in queue.members:
        yield from _rows_under(member, queue.name)


def _why_rows(answer: Why) -> Iterator[Row]:
    parts = {
        "state": [sentence(f"{answer.subject} {answer.summary}")],
        "why": list(sentences(answer)),
        "held by": holder_lines(answer),
        "cost": cost_lines(answer.costs) if isinstance(answer, FitResult) else [],
        "remedy": answer.remedies,
        "mistake": answer.warnings,
    }
    for about, lines in parts.items():
        for line in lines:
            yield {"About": about, "Answer": line}


def _fit_rows(fit: Fit) -> Iterator[Row]:
    for result in fit.jobs:
        yield from _why_rows(result)


def _usage_rows(report: UsageReport) -> Iterator[Row]:
    for row in report.rows:
        hours = zip(map(hours_title, report.resources), row.hours(report.resources), strict=True)
        yield {**row.group, "Workloads": row.workloads, **{title: f"{amount:.3f}" for title, amount in hours}}


def _rack_rows(report: RackReport) -> Iterator[Row]:
    for node in report.nodes:
        yield {
            "Domain": "/".join(node.domain),
            "Node": node.name,
            "Resource": node.resource,
            "Used": node.used,
            "Free": node.free,
            "Of": node.allocatable,
            "Obstacle": node.obstacle,
            "Pods": ", ".join(f"{pods} of {job}" for job, pods in node.pods.items()),
        }


def _pending_rows(line: list[Pending]) -> Iterator[Row]:
    for pending in line:
        yield {
            "Workload": pending.workload.metadata.key,
            "LocalQueue": pending.workload.spec.queue_name,
            "In ClusterQueue": pending.place_in_cluster_queue,
            "In LocalQueue": pending.place_in_local_queue,
            "Priority": pending.workload.spec.priority or 0,
        }


_ROWS: Mapping[Resource, Callable[[Any], Iterator[Row]]] = {
    questions.STATUS: _job_rows,
    questions.WHY: _why_rows,
    questions.FIT: _fit_rows,
    questions.USAGE: _usage_rows,
    questions.RACKS: _rack_rows,
    questions.CLUSTER_QUEUE_LINE: _pending_rows,
    questions.LOCAL_QUEUE_LINE: _pending_rows,
}
