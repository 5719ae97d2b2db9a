"""Asks the controller a question, through the API server."""

import contextlib

from pydantic_core import from_json

from tidegate.api.fields import Json
from tidegate.api.visibility.questions import HIDDEN, NO_SUCH_THING, Question, is_namespace
from tidegate.errors import CommandError, HiddenError, NotFoundError
from tidegate.kube.client import Client
from tidegate.kube.errors import ApiError, Forbidden, Garbled, KubeError

TIMEOUT = 25.0  # a little more than the controller gives an answer

_LAST_WORDS = {NO_SUCH_THING: NotFoundError, HIDDEN: HiddenError, "BadRequest": CommandError}


async def ask_controller(client: Client, question: Question) -> Json:
    """Return the answer. A CommandError is the controller's last word. After a KubeError, it has not been heard."""
    try:
        answer = await client.request(
            question.resource.method,
            question.path,
            question.body or None,
            params=question.query,
            timeout=TIMEOUT,
        )
    except ApiError as error:
        if error.reason in _LAST_WORDS:
            raise _LAST_WORDS[error.reason](error.message) from None
        raise
    try:
        document: Json = from_json(answer)
    except ValueError:
        raise Garbled(f"the controller's answer is garbled: {answer[:80]!r}") from None
    return document


async def ask_where_allowed(client: Client, question: Question) -> Json:
    """Ask in the question's namespace or, if that is not enough, in the one that it is about."""
    try:
        return await ask_controller(client, question)
    except (Forbidden, HiddenError):
        first_word, has_slash, _ = question.job_name.partition("/")
        other = first_word if has_slash else question.query.get("namespace", "")
        if other != question.namespace and is_namespace(other):
            with contextlib.suppress(Forbidden):
                return await ask_controller(client, question._replace(namespace=other))
        raise


def why_unheard(error: KubeError, question: Question) -> str:
    """Say in a clause why the controller was not heard."""
    if not isinstance(error, ApiError):
        return str(error)
    resource = question.resource
    causes = {
        403: f"you may not {resource.verb} {resource.plural}.{resource.group} in namespace {question.namespace}",
        404: f"the cluster does not serve {question.api_version}",
        503: "it does not answer the API server",
    }
    return causes.get(error.status, str(error))
