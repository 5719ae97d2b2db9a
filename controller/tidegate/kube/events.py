"""Reads the Events that tell how a job has fared."""

from tidegate.api.fields import Json
from tidegate.api.meta import ObjectMeta
from tidegate.kube.client import Client

_TURNS = ("Started", "Grew", "Shrunk", "Stopped", "StopOverdue", "Charged", "WriteFailed", "FailedCreate")


async def history_of(client: Client, job: ObjectMeta) -> list[Json]:
    """The time, reason and message of each start, resize, stop and failure, oldest first."""
    about = {"fieldSelector": f"involvedObject.uid={job.uid}"}
    listed = await client.get(f"/api/v1/namespaces/{job.namespace}/events", params=about)
    events = [event for event in listed["items"] if event.get("reason") in _TURNS]
    events.sort(key=lambda event: (_time_of(event), int(event["metadata"]["resourceVersion"])))
    return [{"time": _time_of(e), "reason": e["reason"], "message": e.get("message", "")} for e in events]


def _time_of(event: Json) -> str:
    return str(event.get("lastTimestamp") or event["metadata"]["creationTimestamp"])
