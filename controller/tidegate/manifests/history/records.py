"""Reads usage records out of the controller's log, and makes past jobs of them."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from tidegate.answers.usage import distinct
from tidegate.api.codec import describe_error, parse
from tidegate.api.timestamps import to_seconds
from tidegate.api.usage import RECORD_EVENT, RecordedPodSet, UsageRecord, from_amount
from tidegate.integrations.described_webhook import Described
from tidegate.integrations.frameworks import Frameworks
from tidegate.lifecycle.metering import MeterReading
from tidegate.manifests.documents import Finding, Report, stop_at_errors
from tidegate.playback.simulation.past_job import PastJob, PastPods, PastShape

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
    if text.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):  # a line's prefix starts with a bracket too
            return map(json.dumps, json.loads(text))
    return text.split("\n")


def _unwrapped(line: str) -> dict[str, Any]:
    """The object on the line, or the one that a log collector has put in a field of its own."""
    _prefix, brace, rest = line.partition("{")
    data: dict[str, Any] = json.JSONDecoder().raw_decode(brace + rest)[0]
    if "event" in data:
        return data
    for value in data.values():
        if isinstance(value, dict) and value.get("event") == RECORD_EVENT:
            return value
        if isinstance(value, str) and RECORD_EVENT in value:
            return _unwrapped(value)
    return data


def _checked(record: UsageRecord) -> UsageRecord:
    """Return the record, or raise ValueError if one of its times cannot be read."""
    to_seconds(record.created_at)
    if record.ended_at:
        to_seconds(record.ended_at)
    if record.usage:
        to_seconds(record.usage.since)
        to_seconds(record.usage.until)
    return record


def past_jobs(records: Iterable[UsageRecord], frameworks: Frameworks) -> list[PastJob]:
    """The Workloads that ran, each as a job that does the same work at its full size."""
    never_resized = _kinds_that_are_never_resized(frameworks)
    jobs = []
    for record in distinct(records):
        pod_sets = [pods for pods in record.pod_sets if pods.count]
        if not record.usage or not pod_sets:
            continue
        pod_sets.sort(key=lambda pods: pods.min_count is None)  # the elastic one first
        reading = MeterReading.of(record.usage)
        main, *others = (_past_pods(pods, reading) for pods in pod_sets)
        shape = PastShape(
            namespace=record.namespace,
            queue=record.local_queue,
            cluster_queue=record.cluster_queue,
            pods=main.pods,
            requests=main.requests,
            minimum=pod_sets[0].min_count,
            resize=False if record.kind in never_resized else None,
            priority=record.priority or None,
            limit=record.limit_seconds,
            flavors=main.flavors,
            other_pod_sets=tuple(others),
        )
        run = _run_time(shape, reading)
        jobs.append(PastJob(record.job or record.workload, to_seconds(record.created_at), run, shape))
    return jobs


def _kinds_that_are_never_resized(frameworks: Frameworks) -> set[str]:
    descriptions = [each.description for each in frameworks.enabled if isinstance(each, Described)]
    return {
        description.kind
        for description in descriptions
        if not any(pods.elastic and pods.elastic.resizes for pods in description.pod_sets)
    }


def _past_pods(pods: RecordedPodSet, reading: MeterReading) -> PastPods:
    """The pod set with a flavor for each resource: the one that gave most of its resources, then the most used."""
    requests = {resource: from_amount(amount) for resource, amount in pods.requests.items()}
    used = [(flavor, resource, total) for (flavor, resource), total in reading.totals.items() if resource in requests]
    resource_counts = Counter(flavor for flavor, _, _ in used)
    flavors = {}
    best: dict[str, tuple[int, float]] = {}
    for flavor, resource, total in used:
        merit = (resource_counts[flavor], total)
        if resource not in best or merit >= best[resource]:
            best[resource] = merit
            flavors[resource] = flavor
    return PastPods(pods.count, tuple(requests.items()), tuple(sorted({*flavors.values()})))


def _run_time(shape: PastShape, reading: MeterReading) -> float:
    """How long the job takes at its full size to use what it has used."""
    whole = Counter[str]()
    used = Counter[str]()
    for each in shape.pod_sets:
        whole.update({resource: amount * each.pods for resource, amount in each.requests})
    for (_, resource), total in reading.totals.items():
        used[resource] += total
    times = [used[resource] / amount for resource, amount in whole.items() if amount and used[resource]]
    if not times:
        return reading.until - reading.since
    # While it ran small its fixed pod sets were charged in full, so their resources overstate its work.
    return min(times) if shape.minimum else max(times)
