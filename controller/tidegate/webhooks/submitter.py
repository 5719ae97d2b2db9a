"""Notes on a job of any kind who sent it to its queue, and undoes every edit of that note."""

from tidegate.api.fields import Json
from tidegate.api.names import QUEUE_LABEL, SUBMITTER_ANNOTATION

_SUBMITTER = ("metadata", "annotations", SUBMITTER_ANNOTATION)


def submitter_changes(request: Json, queued_anyway: bool) -> dict[tuple[str, ...], str | None]:
    """The change that makes the annotation true. `queued_anyway` says that the job is queued without its label."""

    def read(which: str, section: str, key: str) -> str | None:
        value: str | None = (request[which].get("metadata", {}).get(section) or {}).get(key)
        return value

    operation = request.get("operation")
    if operation == "UPDATE" and (read("oldObject", "labels", QUEUE_LABEL) or queued_anyway):
        submitter = read("oldObject", "annotations", SUBMITTER_ANNOTATION)
    elif operation and (read("object", "labels", QUEUE_LABEL) or queued_anyway):
        # It enters a queue with this write. An annotation that it already has was never guarded, so is not trusted.
        submitter = request["userInfo"].get("username")
    else:
        return {}
    if submitter == read("object", "annotations", SUBMITTER_ANNOTATION):
        return {}
    return {_SUBMITTER: submitter}
