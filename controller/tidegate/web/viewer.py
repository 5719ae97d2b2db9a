"""Asks the API server in the name of one viewer of the shared page, and in no other."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from tidegate.api.fields import Json
from tidegate.api.visibility.questions import Question, is_namespace
from tidegate.kube.client import Client
from tidegate.kube.errors import ApiError, Forbidden, KubeError, Unreachable
from tidegate.kube.events import history_of
from tidegate.kube.questions import TIMEOUT, ask_where_allowed, why_unheard
from tidegate.web.feed import Feed

_SERVICE_ACCOUNT = re.compile(r"system:serviceaccount:(?P<namespace>[^:]+):[^:]+")
_WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


class TokenRefusedError(Exception):
    """The API server does not accept the viewer's token."""


class NoRightsError(Exception):
    """The viewer may not ask in that namespace."""


async def name_of(client: Client) -> str:
    """Return the name under which the API server knows the client, or "" if the cluster does not tell."""
    try:
        review = await client.create(_WHO_AM_I, {}, timeout=TIMEOUT)
    except Forbidden:
        return ""
    except ApiError as error:
        if error.status == 401:
            raise TokenRefusedError from None
        raise
    return str(review["status"]["userInfo"]["username"])


@dataclass(frozen=True)
class Viewer:
    client: Client  # which sends the viewer's token
    name: str

    def feed(self, home: str) -> Feed:
        return Feed(self._ask, partial(history_of, self.client), home)

    async def find_home(self, suggested: Iterable[str]) -> str:
        """Return the first namespace in which the viewer may ask, or "". The usual ones follow those suggested."""
        candidates = list(suggested)
        account = _SERVICE_ACCOUNT.fullmatch(self.name)
        if account:
            candidates.append(account["namespace"])
        candidates.append("default")
        for namespace in dict.fromkeys(candidates):
            # An outage passes for a yes, since the API server checks rights before it turns to the controller.
            with contextlib.suppress(NoRightsError):
                await self.feed(namespace).state(seen="")
                return namespace
        return ""

    async def _ask(self, question: Question) -> Json:
        if not is_namespace(question.namespace):
            raise NoRightsError
        try:
            return await ask_where_allowed(self.client, question)
        except Forbidden:
            raise NoRightsError from None
        except KubeError as error:
            if isinstance(error, ApiError) and error.status == 401:
                raise TokenRefusedError from None
            raise Unreachable(f"the controller cannot be asked: {why_unheard(error, question)}") from None
