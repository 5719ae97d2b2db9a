"""What can go wrong between us and the API server."""

from http.client import responses

from tidegate.api.nesting import load_json


class KubeError(Exception):
    """A request did not succeed. Its text is one line for a person to read."""


class NoCredentials(KubeError):
    """There is no usable kubeconfig or ServiceAccount token."""


class Unreachable(KubeError):
    """No complete answer came. A write may or may not have happened."""


class Garbled(Unreachable):
    """An answer came, but it is not what the API server sends."""


class ApiError(KubeError):
    """The API server answered with an error status."""

    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(status, reason, message)
        self.status = status
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return " ".join(f"{self.message} ({self.status} {self.reason})".split())


class Forbidden(ApiError):
    """403: RBAC or an admission plugin said no."""


class NotFound(ApiError):
    """404: the object, or its whole kind, does not exist."""


class Conflict(ApiError):
    """409: the object already exists, or has changed since it was read."""


class Gone(ApiError):
    """410: the resourceVersion is too old to go on from."""


class TooManyRequests(ApiError):
    """429: the same request may succeed later."""


_BY_STATUS: dict[int, type[ApiError]] = {403: Forbidden, 404: NotFound, 409: Conflict, 410: Gone, 429: TooManyRequests}


def api_error(status: int, reason: str, message: str) -> ApiError:
    """The most specific error for a status code."""
    reason = reason or responses.get(status, "Unknown")
    return _BY_STATUS.get(status, ApiError)(status, reason, message or "the API server refused the request")


def error_from_answer(status: int, body: bytes) -> ApiError:
    """The error that an answer stands for. The API server sends a Status, but a proxy before it may send anything."""
    try:
        answer = load_json(body)
        return api_error(status, answer.get("reason", ""), answer["message"])
    except (ValueError, KeyError, AttributeError):
        return api_error(status, "", body[:200].decode(errors="replace").strip())
