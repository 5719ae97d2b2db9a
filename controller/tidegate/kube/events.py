"""Reads the Events that tell how a job has fared."""

from tidegate.api.fields import Json, read_count
from tidegate.api.meta import ObjectMeta
from tidegate.api.names import EVENT_PODS_ANNOTATION
from tidegate.kube.client import Client

_TURNS = ("Started", "Grew", "Shrunk", "Stopped", "StopOverdue", "Charged", "WriteFailed", "FailedCreate")


async def history_of(client: Client, job: ObjectMeta) -> list[Json]:
    """Each start, resize, stop and failure, oldest first."""
    about = {"fieldSelector": f"involvedObject.uid={job.uid}"}
    listed = await client.get(f"/api/v1/namespaces/{job.namespace}/events", params=about)
    events = [event for event in listed["items"] if event.get("reason") in _TURNS]
    events.sort(key=lambda event: (_time_of(event), int(event["metadata"]["resourceVersion"])))
    return [turn_of(event) for event in events]


def turn_of(event: Json) -> Json:
    """An Event's time, reason and message, and as `pods` the job's size after it, or None if it gives no size."""
    size = event["metadata"].get("annotations", {}).get(EVENT_PODS_ANNOTATION)
    return {
        "time": _time_of(event),
        "reason": event["reason"],
        "message": event.get("message", ""),
        "pods": read_count(size),
    }


def _time_of(event: Json) -> str:
    return str(event.get("lastTimestamp") or event["metadata"]["creationTimestamp"])
