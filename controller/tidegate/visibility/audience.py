"""Finds out whether somebody may ask a question, and whose names the answer may hold."""

import asyncio
from collections.abc import Iterable

from tidegate.answers.snapshot import Audience
from tidegate.api.kinds import WORKLOAD
from tidegate.api.visibility.questions import Question
from tidegate.kube.access import Authorizer, OnResource, User
from tidegate.kube.client import Client

VERDICTS_LAST = 10.0
# Most users may list in few namespaces, so nearly all of those reviews end in a refusal, which is safe to keep.
REFUSALS_BY_NAMESPACE_LAST = 300.0
MOST_NAMESPACES = 100  # with more, only rights in the whole cluster show other namespaces' names
REVIEWS_AT_ONCE = 8


class Rights:
    def __init__(self, client: Client) -> None:
        self._authorizer = Authorizer(client, grants_last=VERDICTS_LAST, refusals_last=VERDICTS_LAST)
        self._by_namespace = Authorizer(client, grants_last=VERDICTS_LAST, refusals_last=REFUSALS_BY_NAMESPACE_LAST)

    async def may_ask(self, user: User, question: Question) -> bool:
        """Check again what the API server has checked, in case it has read the path in another way."""
        resource = question.resource
        action = OnResource(
            resource.verb, resource.group, resource.plural, resource.subresource, question.namespace, question.name
        )
        return await self._authorizer.allows(user, action)

    async def audience(self, user: User, home: str, namespaces: Iterable[str]) -> Audience:
        """Return the namespace that was asked in, with those of the others whose Workloads the user may list."""
        if await self._authorizer.allows(user, _listing("")):
            return None
        others = sorted(set(namespaces) - {home})
        if len(others) > MOST_NAMESPACES:
            others = []
        shown = {home}
        for start in range(0, len(others), REVIEWS_AT_ONCE):
            batch = others[start : start + REVIEWS_AT_ONCE]
            verdicts = await asyncio.gather(*(self._by_namespace.allows(user, _listing(each)) for each in batch))
            shown.update(namespace for namespace, allowed in zip(batch, verdicts, strict=True) if allowed)
        return frozenset(shown)


def _listing(namespace: str) -> OnResource:
    return OnResource("list", WORKLOAD.group, WORKLOAD.plural, namespace=namespace)
