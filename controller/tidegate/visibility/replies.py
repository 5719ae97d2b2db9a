"""What goes to a frozen copy, and the finished HTTP reply that comes back."""

import contextlib
from typing import NamedTuple

from pydantic import ValidationError
from pydantic_core import to_json

from tidegate.answers.snapshot import Audience, Snapshot
from tidegate.api.codec import parse_json
from tidegate.api.meta import Object
from tidegate.api.visibility.questions import FIT, HIDDEN, KUEUE_GROUP, NO_SUCH_THING, Question
from tidegate.errors import CommandError, HiddenError, NotFoundError
from tidegate.state.rehearsal import Rehearsal
from tidegate.visibility.answering import Answerer
from tidegate.visibility.fitting import TooLargeError
from tidegate.visibility.tables import table_of


class Subject(NamedTuple):
    """The object that a question is about, as the API server has it."""

    resource: str
    json: bytes


class Asked(NamedTuple):
    question: Question
    audience: Audience
    subject: Subject | None = None
    as_table: bool = False
    renewed_in: float = 0  # the least seconds until a page gets a newer copy

    @property
    def changes_the_copy(self) -> bool:
        return self.question.resource == FIT


class Reply(NamedTuple):
    status: int
    body: bytes


def refusal(code: int, reason: str, message: str) -> Reply:
    status = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
    return Reply(code, to_json(status | {"message": message, "reason": reason, "code": code}))


class Responder:
    """Replies from the controller's own state."""

    def __init__(self, snapshot: Snapshot, rehearsal: Rehearsal) -> None:
        self._answerer = Answerer(snapshot, rehearsal=rehearsal)
        self._kinds = {kind.resource: kind for kind in rehearsal.catalog.frameworks.by_kind}

    def __call__(self, asked: Asked) -> Reply:
        question = asked.question
        try:
            answer = self._answerer.answer(question, asked.audience, self._objects_of(asked.subject))
        except NotFoundError as error:
            return refusal(404, "NotFound" if question.resource.group == KUEUE_GROUP else NO_SUCH_THING, str(error))
        except HiddenError as error:
            return refusal(403, HIDDEN, str(error))
        except TooLargeError as error:
            return refusal(413, "RequestEntityTooLarge", str(error))
        except CommandError as error:
            return refusal(400, "BadRequest", str(error))
        table = table_of(answer) if asked.as_table else None
        return Reply(200, to_json(table or answer.document(asked.renewed_in)))

    def _objects_of(self, subject: Subject | None) -> list[Object]:
        if subject:
            with contextlib.suppress(ValidationError):  # then its last readable version is in force
                return [parse_json(self._kinds[subject.resource].model, subject.json)]
        return []
