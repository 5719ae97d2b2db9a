"""Finds Jobs by the words that the page shows of them, by their other names, and by their labels.

A word of a search matches any part of a word. One with `*` or `?` must match a whole name, as in a shell.
One with `=` is a label, and must match its whole key, with or without the prefix, and its whole value.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from tidegate.answers.brief import cause_in_brief, requests_in_brief, short_user
from tidegate.answers.folding import flavors_of
from tidegate.answers.lookup import other_names, spellings
from tidegate.answers.snapshot import Model
from tidegate.api.quantity import short_name
from tidegate.api.visibility.jobs import HOPELESS, UNREADY, JobSummary


class Index:
    """What a search looks through, in lower case. Each part is gathered when a search first needs it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._names: dict[str, str] = {}  # by Job
        self._facts: dict[str, str] = {}  # by Workload
        self._labels: dict[str, dict[str, str]] = {}  # by Workload

    def names_of(self, job: str) -> str:
        if job not in self._names:
            self._names[job] = " ".join((job, *other_names(job, self.model))).lower()
        return self._names[job]

    def facts_of(self, job: JobSummary) -> str:
        if job.workload not in self._facts:
            self._facts[job.workload] = " ".join(self._shown_words(job)).lower()
        return self._facts[job.workload]

    def labels_of(self, job: JobSummary) -> dict[str, str]:
        if job.workload not in self._labels:
            labels = self.model.metadata(job.workload).labels
            self._labels[job.workload] = {key.lower(): value.lower() for key, value in labels.items()}
        return self._labels[job.workload]

    def _shown_words(self, job: JobSummary) -> Iterator[str]:
        yield from (job.workload, job.series, job.state, job.user, short_user(job.user))
        yield f"queue {job.local_queue} {job.cluster_queue} priority {job.priority}"
        yield requests_in_brief(job.requests)
        yield from flavors_of([job])
        if job.state == "waiting":
            yield cause_in_brief(job)
            if job.reason not in HOPELESS:
                yield "waits for"
        if job.lacks_ready_pods:
            yield from (UNREADY, "NotReady")
            yield from (each.reason for each in job.not_ready)
        for key, value in self.labels_of(job).items():
            if not key.endswith("uid"):  # or any few digits would find some Job
                yield f"{short_name(key)}={value}"


class Search:
    """The words that were typed. With none it is false, and finds everything."""

    def __init__(self, typed: str, index: Index) -> None:
        self.index = index
        # Each word, with the other way to write it if it names a kind, as deploy/web does.
        self._words = {word: set(spellings(word, index.model.frameworks)) for word in typed.lower().split()}

    def __bool__(self) -> bool:
        return bool(self._words)

    def finds(self, job: JobSummary) -> bool:
        return all(self._matches(word, job) for word in self._words)

    def finds_all_in(self, text: str) -> bool:
        lowered = text.lower()
        return all(self._is_in(word, lowered) for word in self._words)

    def finds_any_in(self, text: str) -> bool:
        lowered = text.lower()
        return any(self._is_in(word, lowered) for word in self._words)

    def _matches(self, word: str, job: JobSummary) -> bool:
        index = self.index
        if "=" in word:
            return _has_label(word, index.labels_of(job))
        if self._is_in(word, index.names_of(job.job)):
            return True
        return word in index.labels_of(job) or self._is_in(word, index.facts_of(job))

    def _is_in(self, word: str, text: str) -> bool:
        forms = self._words[word]
        if "*" in word or "?" in word:
            return any(_fits(name, form) for name in text.split() for form in forms)
        return any(form in text for form in forms)


def _fits(name: str, pattern: str) -> bool:
    """Whether the pattern matches the whole name, or all that follows one of its slashes."""
    return fnmatchcase(name, pattern) or fnmatchcase(name, f"*/{pattern}")


def _has_label(word: str, labels: dict[str, str]) -> bool:
    """Whether a label matches KEY=VALUE. While the value has yet to be typed, any will do."""
    wanted_key, _, wanted_value = word.partition("=")
    return any(_fits(key, wanted_key) and fnmatchcase(value, wanted_value or "*") for key, value in labels.items())
