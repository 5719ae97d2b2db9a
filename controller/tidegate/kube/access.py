"""Asks the API server whose a token is and what somebody else may do, and keeps each verdict for a short while."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from tidegate.api.fields import Json
from tidegate.kube.client import Client

VERDICTS_KEPT = 50_000
TOKENS_KEPT = 4096  # of the good, and as many of the bad
NEW_TOKENS_PER_SECOND = 20
NEW_TOKENS_PER_SECOND_AND_SENDER = 5
REVIEW_TIMEOUT = 5.0

_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
_TOKEN_REVIEWS = "/apis/authentication.k8s.io/v1/tokenreviews"

T = TypeVar("T")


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


class _UnderWay(Generic[T]):
    """The reviews that have no answer yet. Callers with the same question share one."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[T]] = {}

    def __contains__(self, question: Hashable) -> bool:
        return question in self._tasks

    async def answer(self, question: Hashable, review: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if question not in self._tasks:
            self._tasks[question] = asyncio.create_task(review())
            self._tasks[question].add_done_callback(partial(self._ended, question))
        return await asyncio.shield(self._tasks[question])  # a caller that leaves must not cancel it for the others

    def _ended(self, question: Hashable, task: asyncio.Task[T]) -> None:
        del self._tasks[question]
        if not task.cancelled():
            task.exception()  # or asyncio would log it, if every caller has left


class Authorizer:
    """Makes SubjectAccessReviews. It keeps a grant for `grants_last` seconds, and a refusal for `refusals_last`."""

    def __init__(self, client: Client, *, grants_last: float, refusals_last: float) -> None:
        self._client = client
        self._grants_last = grants_last
        self._refusals_last = refusals_last
        self._verdicts: dict[tuple[User, OnResource | OnPath], _Verdict] = {}
        self._under_way: _UnderWay[bool] = _UnderWay()

    async def allows(self, user: User, action: OnResource | OnPath) -> bool:
        """Whether the user may do that. Raises KubeError if the API server does not say."""
        known = self._verdicts.get((user, action))
        if known and time.monotonic() < known.good_until:
            return known.allowed
        return await self._under_way.answer((user, action), partial(self._review, user, action))

    async def _review(self, user: User, action: OnResource | OnPath) -> bool:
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


class TooManyTokens(Exception):
    """Unknown tokens come faster than they may be reviewed."""


class _TokenVerdict(NamedTuple):
    user: User | None
    good_until: float


class _Allowance:
    """Limits the reviews of each second: in all, and for each sender, so that one cannot use up the others' share."""

    def __init__(self) -> None:
        self._ends_at = 0.0
        self._taken: Counter[str] = Counter()

    def take(self, sender: str) -> None:
        now = time.monotonic()
        if now >= self._ends_at:
            self._ends_at = now + 1
            self._taken.clear()
        if self._taken[sender] >= NEW_TOKENS_PER_SECOND_AND_SENDER or self._taken.total() >= NEW_TOKENS_PER_SECOND:
            raise TooManyTokens
        self._taken[sender] += 1


class Authenticator:
    """Makes TokenReviews. It keeps each verdict for `verdicts_last` seconds, under a digest of the token."""

    def __init__(self, client: Client, *, verdicts_last: float) -> None:
        self._client = client
        self._verdicts_last = verdicts_last
        # Apart, so that bad tokens cannot push out good ones. In each, the oldest verdict comes first.
        self._good: dict[bytes, _TokenVerdict] = {}
        self._bad: dict[bytes, _TokenVerdict] = {}
        self._allowance = _Allowance()
        self._under_way: _UnderWay[User | None] = _UnderWay()

    async def user_of(self, token: str, *, sender: str) -> User | None:
        """Whose token it is, or None if it is not valid. `sender` is the address that it came from.

        Raises TooManyTokens in a flood, and KubeError if the API server does not say.
        """
        digest = hashlib.sha256(token.encode()).digest()
        known = self._good.get(digest) or self._bad.get(digest)
        if known and time.monotonic() < known.good_until:
            return known.user
        # A token that was good is reviewed again even in a flood, so that a flood locks out no regular reader.
        was_good = self._good.pop(digest, None) is not None
        self._bad.pop(digest, None)
        if not was_good and digest not in self._under_way:
            self._allowance.take(sender)
        return await self._under_way.answer(digest, partial(self._review, token, digest))

    async def _review(self, token: str, digest: bytes) -> User | None:
        review = await self._client.create(_TOKEN_REVIEWS, {"spec": {"token": token}}, timeout=REVIEW_TIMEOUT)
        user = _user_in(review["status"])
        verdicts = self._good if user else self._bad
        if len(verdicts) >= TOKENS_KEPT:
            del verdicts[next(iter(verdicts))]
        verdicts[digest] = _TokenVerdict(user, time.monotonic() + self._verdicts_last)
        return user


def _user_in(status: Json) -> User | None:
    if not status.get("authenticated"):
        return None
    user = status["user"]
    extra = tuple((name, tuple(values)) for name, values in user.get("extra", {}).items())
    return User(user["username"], tuple(user.get("groups", ())), user.get("uid", ""), extra)
