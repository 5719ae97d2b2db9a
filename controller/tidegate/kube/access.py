"""Asks the API server what somebody else may do, and keeps each verdict for a short while."""

import time
from typing import NamedTuple

from tidegate.api.fields import Json
from tidegate.kube.client import Client

VERDICTS_KEPT = 50_000
REVIEW_TIMEOUT = 5.0

_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"


class User(NamedTuple):
    """Somebody whom the API server has authenticated."""

    name: str
    groups: tuple[str, ...] = ()
    uid: str = ""
    extra: tuple[tuple[str, tuple[str, ...]], ...] = ()


class OnResource(NamedTuple):
    """An action on a resource. An empty namespace stands for all of them."""

    verb: str
    group: str
    resource: str
    subresource: str = ""
    namespace: str = ""
    name: str = ""


class OnPath(NamedTuple):
    """An action on a URL that is no resource, such as /metrics."""

    verb: str
    path: str


class _Verdict(NamedTuple):
    allowed: bool
    good_until: float


class Authorizer:
    """Makes SubjectAccessReviews. It keeps a grant for `grants_last` seconds, and a refusal for `refusals_last`."""

    def __init__(self, client: Client, *, grants_last: float, refusals_last: float) -> None:
        self._client = client
        self._grants_last = grants_last
        self._refusals_last = refusals_last
        self._verdicts: dict[tuple[User, OnResource | OnPath], _Verdict] = {}

    async def allows(self, user: User, action: OnResource | OnPath) -> bool:
        """Whether the user may do that. Raises KubeError if the API server does not say."""
        known = self._verdicts.get((user, action))
        if known and time.monotonic() < known.good_until:
            return known.allowed
        review = await self._client.create(_REVIEWS, {"spec": _spec(user, action)}, timeout=REVIEW_TIMEOUT)
        allowed = bool(review["status"]["allowed"])
        if len(self._verdicts) >= VERDICTS_KEPT:
            self._verdicts.clear()
        lasts = self._grants_last if allowed else self._refusals_last
        self._verdicts[user, action] = _Verdict(allowed, time.monotonic() + lasts)
        return allowed


def _spec(user: User, action: OnResource | OnPath) -> Json:
    attributes = "nonResourceAttributes" if isinstance(action, OnPath) else "resourceAttributes"
    who = {"user": user.name, "groups": user.groups, "uid": user.uid, "extra": dict(user.extra)}
    return who | {attributes: action._asdict()}
