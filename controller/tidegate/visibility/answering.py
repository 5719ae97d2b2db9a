"""Puts a question to `answers`. The controller and a command that works alone both do that here."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from tidegate.answers.filters import JobFilter
from tidegate.answers.page import Views
from tidegate.answers.pending import Pending, pending_in
from tidegate.answers.query import Query
from tidegate.answers.racks import rack_report
from tidegate.answers.sight import find_in_sight
from tidegate.answers.snapshot import Audience, Model, Snapshot
from tidegate.answers.status import status
from tidegate.answers.usage import cluster_usage, groups_in, period_of
from tidegate.answers.why import why
from tidegate.api.codec import dump
from tidegate.api.fields import Json
from tidegate.api.meta import Object
from tidegate.api.timestamps import from_seconds
from tidegate.api.visibility import questions
from tidegate.api.visibility.questions import Question, Resource
from tidegate.errors import NotFoundError
from tidegate.state.rehearsal import Rehearsal
from tidegate.visibility.fitting import try_manifests

USUAL_PENDING = 1000
MOST_PENDING = 100_000


class Answer(NamedTuple):
    question: Question
    now: float
    value: Any  # a model of `api.visibility`, the JSON of a page's view, or those that are pending
    notes: Sequence[str] = ()
    about: Object | None = None  # the job of a `why`

    def document(self, renewed_in: float = 0) -> Json:
        """Return it as an object of the API. A page is told for how many seconds it need not ask again."""
        question = self.question
        metadata = {
            "name": question.name,
            "namespace": question.namespace,
            "creationTimestamp": from_seconds(self.now),
            "resourceVersion": str(round(self.now * 1000)),
        }
        if self.about:
            metadata |= {"namespace": self.about.metadata.namespace, "uid": self.about.metadata.uid}
        head = {"apiVersion": question.api_version, "kind": question.resource.kind, "metadata": metadata}
        if question.resource.group == questions.KUEUE_GROUP:
            return head | {"items": [pending.as_item() for pending in self.value]}
        if question.resource == questions.PAGE:
            return head | {"status": self.value, "renewedInSeconds": renewed_in}
        return head | {"status": {**dump(self.value), "notes": self.notes}}


class Answerer:
    """Answers from one snapshot, one question at a time. With the controller's `rehearsal`, `fit` must come last."""

    def __init__(self, snapshot: Snapshot, notes: Sequence[str] = (), rehearsal: Rehearsal | None = None) -> None:
        self._snapshot = snapshot
        self._notes = notes
        self._rehearsal = rehearsal
        self._views: dict[Audience, Views] = {}
        self._by_resource: Mapping[Resource, Callable[[Question, Model], Answer]] = {
            questions.STATUS: self._status,
            questions.WHY: self._why,
            questions.USAGE: self._usage,
            questions.RACKS: self._racks,
            questions.PAGE: self._page,
            questions.CLUSTER_QUEUE_LINE: self._cluster_queue_line,
            questions.LOCAL_QUEUE_LINE: self._local_queue_line,
        }

    def answer(self, question: Question, audience: Audience = None, also: Sequence[Object] = ()) -> Answer:
        """Return the answer, or raise a CommandError. `also` has objects that the snapshot may lack."""
        if question.resource == questions.FIT:
            snapshot = self._snapshot.asked_by(question.namespace, audience)
            results, notes = try_manifests(question.body, snapshot, self._rehearsal)
            return Answer(question, snapshot.now, results, [*self._notes, *notes])
        model = self._model.asked_by(question.namespace, audience, also)
        return self._by_resource[question.resource](question, model)

    @cached_property
    def _model(self) -> Model:
        return Model(self._snapshot, self._rehearsal)

    def _status(self, question: Question, model: Model) -> Answer:
        if question.name not in ("jobs", "queues"):
            raise NotFoundError(f"there is no status of {question.name!r}: ask for jobs, or for queues")
        query = Query(question.query)
        namespace = None if query.flag("allNamespaces") else question.namespace
        found = status(model, namespace, JobFilter.from_query(query), with_jobs=question.name == "jobs")
        return Answer(question, model.now, found, self._notes)

    def _why(self, question: Question, model: Model) -> Answer:
        source = find_in_sight(question.job_name, model)
        return Answer(question, model.now, why(source, model), self._notes, source)

    def _usage(self, question: Question, model: Model) -> Answer:
        query = Query(question.query)
        since, until = period_of(query.text("since") or None, query.text("until") or None, model.now)
        namespace = None if query.flag("allNamespaces") else question.namespace
        report = cluster_usage(model.snapshot, groups_in(question.name), since, until, namespace=namespace)
        return Answer(question, model.now, report, report.notes)

    def _racks(self, question: Question, model: Model) -> Answer:
        return Answer(question, model.now, rack_report(question.name, model), self._notes)

    def _page(self, question: Question, model: Model) -> Answer:
        audience = model.snapshot.audience
        if question.name == "job":  # its model has the Job as it was just read
            views = Views(model, self._notes)
        else:
            views = self._views.get(audience) or self._views.setdefault(audience, Views(model, self._notes))
        return Answer(question, model.now, views.show(question.name, question.query))

    def _cluster_queue_line(self, question: Question, model: Model) -> Answer:
        if question.name not in model.catalog.cluster_queues:
            raise NotFoundError(f"there is no ClusterQueue {question.name!r}")
        return _part_of(list(pending_in(question.name, model)), question, model)

    def _local_queue_line(self, question: Question, model: Model) -> Answer:
        key = f"{question.namespace}/{question.name}"
        queue = model.catalog.local_queues.get(key)
        if queue is None:
            raise NotFoundError(f"there is no LocalQueue {question.name!r} in namespace {question.namespace}")
        own = [each for each in pending_in(queue.spec.cluster_queue, model) if each.workload.local_queue_key == key]
        return _part_of(own, question, model)


def _part_of(line: list[Pending], question: Question, model: Model) -> Answer:
    """Cut the line as `offset` and `limit` say."""
    query = Query(question.query)
    offset = query.number("offset")
    limit = min(query.number("limit") or USUAL_PENDING, MOST_PENDING)
    return Answer(question, model.now, line[offset : offset + limit])
