"""Reads usage records out of the controller's log, and makes past jobs of them."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from tidegate.answers.simulation.replay import PastJob, Shape
from tidegate.answers.usage import distinct
from tidegate.api.codec import describe_error, parse
from tidegate.api.timestamps import to_seconds
from tidegate.api.usage import RECORD_EVENT, UsageRecord, from_amount
from tidegate.lifecycle.metering import Reading
from tidegate.manifests.documents import Finding, Report, stop_at_errors

# In JSON, in JSON within JSON, or in the text format, which cannot be read back.
_MARK = re.compile(rf'"event\\?": ?\\?"{RECORD_EVENT}\\?"|\] {RECORD_EVENT} +uid=')


def has_records(text: str) -> bool:
    return bool(_MARK.search(text))


def read_records(file: str, text: str, report: Report = stop_at_errors) -> Iterator[UsageRecord]:
    """The records among the lines of a JSON log. A line may have a prefix, as `kubectl logs --prefix` gives it."""
    for number, line in enumerate(_lines(text), start=1):
        if not _MARK.search(line):
            continue
        try:
            data = _unwrapped(line)
            if data.get("event") == RECORD_EVENT:
                yield _checked(parse(UsageRecord, data))
        except ValidationError as error:
            report(Finding(file, number, f"the usage record is faulty: {describe_error(error)}"))
        except (json.JSONDecodeError, RecursionError):
            report(Finding(file, number, "is not one whole line of JSON, as --log-format=json writes a usage record"))
        except ValueError as error:
            report(Finding(file, number, f"the usage record is faulty: {error}"))


def _lines(text: str) -> Iterable[str]:
    """The lines, or the items of a JSON array, which is how many log services export."""
    try:
        return map(json.dumps, json.loads(text)) if text.lstrip().startswith("[") else text.split("\n")
    except (ValueError, RecursionError):
        return text.split("\n")


def _unwrapped(line: str) -> dict[str, Any]:
    """The object on the line, or the one that a log collector has put in a field of its own."""
    data: dict[str, Any] = json.JSONDecoder().raw_decode(line[line.find("{") :] if "{" in line else "")[0]
    for value in () if "event" in data else data.values():
        if isinstance(value, dict) and value.get("event") == RECORD_EVENT:
            return value
        if isinstance(value, str) and RECORD_EVENT in value:
            return _unwrapped(value)
    return data


def _checked(record: UsageRecord) -> UsageRecord:
    counted = (record.usage.since, record.usage.until) if record.usage else ()
    for moment in (record.created_at, record.ended_at or record.created_at, *counted):
        to_seconds(moment)
    return record


def past_jobs(records: Iterable[UsageRecord]) -> list[PastJob]:
    """The Workloads that ran, each as a job that does the same work at its full size."""
    jobs = []
    for record in distinct(records):
        if not record.usage or not any(pods.count for pods in record.pod_sets):
            continue
        reading, whole = Reading.of(record.usage), Counter[str]()
        for pods in record.pod_sets:
            whole.update({name: from_amount(amount) * pods.count for name, amount in pods.requests.items()})
        count, minimum = (1, None) if record.pod_sets[1:] else (record.pod_sets[0].count, record.pod_sets[0].min_count)
        flavors, used = {}, Counter[str]()
        for (flavor, resource), total in sorted(reading.totals.items(), key=lambda item: item[1]):
            flavors[resource] = flavor  # the one that it used most
            used[resource] += total
        run = max((used[name] / total for name, total in whole.items() if total), default=reading.until - reading.since)
        shape = Shape(
            namespace=record.namespace,
            queue=record.local_queue,
            cluster_queue=record.cluster_queue,
            pods=count,
            requests=tuple((name, total // count) for name, total in whole.items()),
            minimum=minimum,
            priority=record.priority or None,
            limit=record.limit_seconds,
            flavors=tuple(sorted({*flavors.values()})),
        )
        jobs.append(PastJob(record.job or record.workload, to_seconds(record.created_at), run, shape))
    return jobs
