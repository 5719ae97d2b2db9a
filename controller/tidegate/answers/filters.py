"""Chooses some of the Jobs that `status` lists."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain
from typing import Self, get_args

from tidegate.answers.folding import flavors_of
from tidegate.answers.query import Query
from tidegate.api.meta import LabelSelector, Requirement
from tidegate.api.visibility.jobs import UNREADY, JobSummary, State
from tidegate.errors import CommandError

STATE_WORDS = (*get_args(State), UNREADY)

_REQUIREMENT = re.compile(
    r"(?P<no>!?)(?P<key>[\w./-]+)"
    r"(?:(?P<op> *(?:==?|!=)(?! *\()| +(?:not)?in(?= *\()) *(?P<values>[\w.-]*|\([\w., -]*\)))?"
)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", "": "Exists", "!": "DoesNotExist"}


@dataclass(frozen=True, kw_only=True)
class JobFilter:
    """A Job must pass every test that is given, each by any of its values."""

    patterns: Sequence[str] = ()  # of its name, as in a shell
    queues: Sequence[str] = ()  # LocalQueues or ClusterQueues
    flavors: Sequence[str] = ()
    states: Sequence[str] = ()
    selector: LabelSelector | None = None

    @classmethod
    def from_query(cls, query: Query) -> Self:
        for word in query.words("states"):
            if word not in STATE_WORDS:
                raise CommandError(f"--state: {word!r} is none of {', '.join(STATE_WORDS)}")
        selector = query.text("labelSelector")
        return cls(
            patterns=query.words("names"),
            queues=query.words("queues"),
            flavors=query.words("flavors"),
            states=query.words("states"),
            selector=label_selector(selector) if selector else None,
        )

    def passes(self, job: JobSummary, labels: Mapping[str, str], other_names: Iterable[str]) -> bool:
        if self.patterns and not any(self._matches(key) for key in chain([job.job], other_names)):
            return False
        if self.queues and job.cluster_queue not in self.queues and job.local_queue not in self.queues:
            return False
        if self.flavors and not any(flavor in self.flavors for flavor in flavors_of([job])):
            return False
        is_wanted_as_unready = UNREADY in self.states and job.lacks_ready_pods
        if self.states and job.state not in self.states and not is_wanted_as_unready:
            return False
        return self.selector is None or self.selector.matches(labels)

    def _matches(self, key: str) -> bool:
        """Whether a pattern matches NAMESPACE/KIND/NAME: as a whole, without the namespace, or by the name alone."""
        _, _, without_namespace = key.partition("/")
        _, _, name = key.rpartition("/")
        return any(fnmatchcase(form, pattern) for form in (key, without_namespace, name) for pattern in self.patterns)


def label_selector(given: str) -> LabelSelector:
    """Read kubectl's syntax, such as `sweep=lr,team!=rl,size in (s,m),!draft`."""
    terms = re.split(r",(?![^(]*\))", given)  # at the commas outside brackets
    return LabelSelector(match_expressions=tuple(_requirement(term) for term in terms))


def _requirement(term: str) -> Requirement:
    found = _REQUIREMENT.fullmatch(term.strip())
    if not found or (found["no"] and found["op"]):
        raise CommandError(f"-l: cannot read {term!r}; write KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY or !KEY")
    if not found["op"]:
        return Requirement(key=found["key"], operator=_OPERATORS[found["no"]], values=())
    values = found["values"].strip("()").replace(" ", "").split(",")
    return Requirement(key=found["key"], operator=_OPERATORS[found["op"].strip()], values=tuple(values))
