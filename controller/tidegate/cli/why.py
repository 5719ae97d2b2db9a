"""`tidegate why`"""

import asyncio
import time

from tidegate.answers.snapshot import Model, Snapshot
from tidegate.answers.why import why
from tidegate.api.codec import dump
from tidegate.api.job import Job
from tidegate.api.spelling import suggestion
from tidegate.cli.errors import CommandError
from tidegate.cli.live import options
from tidegate.cli.live.explanation import explain
from tidegate.cli.live.page import Page, age
from tidegate.cli.live.reading import read_cluster
from tidegate.cli.manifests.printing import print_data
from tidegate.kube.client import Client, Json, connect
from tidegate.kube.errors import Forbidden
from tidegate.lifecycle.conditions import moment

EVENTS_SHOWN = 6
_TURNS = ("Started", "Grew", "Shrunk", "Stopped", "WriteFailed", "FailedCreate")


def command(
    job: options.JobName,
    namespace: options.Namespace = None,
    output: options.Output = None,
    config: options.Config = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Explain why a Job waits, or runs with fewer pods than it wants, and what would change that."""
    name = options.job_name(job)

    async def run() -> None:
        async with connect(kubeconfig, context) as client:
            snapshot, notes = await read_cluster(client, namespace or client.namespace, config)
            found = _find(name, snapshot)
            try:
                history = await _history(client, found)
            except Forbidden:
                history, notes = [], [*notes, "Its Events are hidden from you."]
        answer = why(found, Model(snapshot))
        if output:
            print_data(dump(answer) | {"history": history, "notes": notes}, output)
            return
        explain(answer, page := Page())
        page.bullets("Lately:", [_told(event) for event in history[-EVENTS_SHOWN:]])
        page.notes(notes)
        page.show()

    asyncio.run(run())


def _find(name: str, snapshot: Snapshot) -> Job:
    if found := snapshot.job(f"{snapshot.namespace}/{name}"):
        return found
    jobs = [obj.metadata for obj in snapshot.objects if isinstance(obj, Job)]
    elsewhere = next((f"; there is one in {job.namespace}" for job in jobs if job.name == name), "")
    hint = elsewhere or suggestion(name, (job.name for job in jobs if job.namespace == snapshot.namespace))
    raise CommandError(f"there is no Job {name!r} in namespace {snapshot.namespace}{hint}")


async def _history(client: Client, job: Job) -> list[Json]:
    about = {"fieldSelector": f"involvedObject.uid={job.metadata.uid}"}
    listed = await client.get(f"/api/v1/namespaces/{job.metadata.namespace}/events", params=about)
    events = [event for event in listed["items"] if event.get("reason") in _TURNS]
    events.sort(key=lambda event: (_time_of(event), int(event["metadata"]["resourceVersion"])))
    return [{"time": _time_of(e), "reason": e["reason"], "message": e.get("message", "")} for e in events]


def _time_of(event: Json) -> str:
    return str(event.get("lastTimestamp") or event["metadata"]["creationTimestamp"])


def _told(event: Json) -> str:
    return f"{age(time.time() - moment(event['time']))} ago: {event['message']}"
