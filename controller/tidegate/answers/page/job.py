"""The view of one Job: the answer of `why`, and whose Events tell its story."""

from tidegate.answers.lookup import by_key, find
from tidegate.answers.page.query import NotFoundError, Query
from tidegate.answers.page.rows import row_of
from tidegate.answers.snapshot import Model
from tidegate.answers.summary import requests_in_brief
from tidegate.answers.why import why
from tidegate.answers.wording import holder_lines, holders_heading, remedies_heading, sentence, sentences
from tidegate.api.fields import Json
from tidegate.errors import CommandError


class JobView:
    def __init__(self, model: Model) -> None:
        self._model = model

    def show(self, query: Query) -> Json:
        name = query.text("name")
        try:
            source = by_key(name, self._model) or find(name, self._model)
        except CommandError as error:
            raise NotFoundError(str(error)) from None
        answer = why(source, self._model)
        standing = answer.standing
        row = None
        if standing:
            row = row_of([standing]) | {"requests": requests_in_brief(standing.requests, every=True)}
        return {
            "name": answer.job,
            "headline": sentence(f"It {answer.summary}"),
            "sentences": [*sentences(answer)],
            "lists": [
                {"heading": holders_heading(answer), "items": holder_lines(answer)},
                {"heading": remedies_heading(answer), "items": answer.remedies},
                {"heading": "Likely mistakes", "items": answer.warnings},
            ],
            "row": row,
            "minimum": standing.minimum if standing else None,
            "now": self._model.now,
            "subject": {"namespace": source.metadata.namespace, "uid": source.metadata.uid},
        }
