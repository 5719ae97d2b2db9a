"""Asks the API server in the name of one viewer of the shared page, and in no other."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from tidegate.api.fields import Json
from tidegate.api.visibility.questions import Question
from tidegate.errors import HiddenError
from tidegate.kube.client import Client
from tidegate.kube.errors import ApiError, Forbidden, KubeError, Unreachable
from tidegate.kube.events import history_of
from tidegate.kube.questions import TIMEOUT, ask_controller, why_unheard
from tidegate.web.feed import Feed

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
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
        """Ask at home or, if the subject is hidden from there, in the namespace that the question names.

        On a cluster with many namespaces, the controller looks only at the rights in the one that is asked in.
        """
        try:
            return await self._ask_once(question)
        except HiddenError:
            named = question.job_name.partition("/")[0] or question.query.get("namespace", "")
            with contextlib.suppress(NoRightsError):
                return await self._ask_once(question._replace(namespace=named))
            raise

    async def _ask_once(self, question: Question) -> Json:
        if not _NAMESPACE.fullmatch(question.namespace):  # it becomes a part of the path
            raise NoRightsError
        try:
            return await ask_controller(self.client, question)
        except Forbidden:
            raise NoRightsError from None
        except KubeError as error:
            if isinstance(error, ApiError) and error.status == 401:
                raise TokenRefusedError from None
            raise Unreachable(f"the controller cannot be asked: {why_unheard(error, question)}") from None
