"""Reads the labels and annotations by which an owner says how a job is to be queued."""

from collections.abc import Iterator

from tidegate.api import names
from tidegate.api.fields import read_count
from tidegate.api.meta import Object, ObjectMeta
from tidegate.api.validation.syntax import name_faults
from tidegate.api.validation.templates import unsupported_key_faults

_FLAGS = (
    names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION,
    names.RESIZE_ANNOTATION,
    names.HOLD_ANNOTATION,
    names.BACKFILL_ANNOTATION,
)
_LEAST_COUNTS = {names.MIN_PARALLELISM_ANNOTATION: 1, names.WANTED_PARALLELISM_ANNOTATION: 0}
_MOST_SIZES = 256
_TRUE = ("true", "True", "TRUE", "t", "T", "1")
_FALSE = ("false", "False", "FALSE", "f", "F", "0")


class QueueSettings:
    """The settings that every kind has. A malformed one reads as unset, and `faults` names it."""

    __slots__ = ("metadata", "minimum", "sizes", "source")

    def __init__(self, source: Object) -> None:
        self.source = source
        self.metadata = source.metadata
        annotations = source.metadata.annotations
        self.sizes = _read_sizes(annotations.get(names.SIZES_ANNOTATION))  # the only counts that it can use, if any
        self.minimum = read_count(annotations.get(names.MIN_PARALLELISM_ANNOTATION)) or None
        if self.sizes:
            least = self.minimum or 1
            self.minimum = next((size for size in self.sizes if size >= least), least)

    @property
    def grow_after(self) -> int | None:
        return read_count(self.metadata.annotations.get(names.GROW_AFTER_ANNOTATION))

    @property
    def queue_name(self) -> str:
        return self.metadata.labels.get(names.QUEUE_LABEL, "")

    @property
    def prebuilt_name(self) -> str:
        key = names.PREBUILT_WORKLOAD_LABEL  # also an annotation, for names too long for a label
        return self.metadata.labels.get(key) or self.metadata.annotations.get(key, "")

    @property
    def time_limit(self) -> int | None:
        return read_count(self.metadata.labels.get(names.MAX_EXEC_TIME_LABEL)) or None

    @property
    def on_hold(self) -> bool:
        return bool(read_flag(self.metadata.annotations.get(names.HOLD_ANNOTATION)))

    @property
    def backfills(self) -> bool:
        return bool(read_flag(self.metadata.annotations.get(names.BACKFILL_ANNOTATION)))

    def faults(self) -> list[str]:
        """What keeps the job from getting a Workload, each as "field: cause"."""
        return [*self._label_faults(), *self._annotation_faults(), *unsupported_key_faults("metadata", self.metadata)]

    def _label_faults(self) -> Iterator[str]:
        labels = self.metadata.labels
        for key in (names.QUEUE_LABEL, names.PREBUILT_WORKLOAD_LABEL):
            if labels.get(key):
                yield from name_faults(label(key), labels[key])
        key = names.MAX_EXEC_TIME_LABEL
        if key in labels and self.time_limit is None:
            yield f"{label(key)}: must be a whole number of seconds above 0, not {labels[key]!r}"

    def _annotation_faults(self) -> Iterator[str]:
        given = self.metadata.annotations
        for key, least in _LEAST_COUNTS.items():
            count = read_count(given.get(key))
            if key in given and (count is None or count < least):
                yield f"{annotation(key)}: must be a whole number of pods, at least {least}, not {given[key][:64]!r}"
        key = names.SIZES_ANNOTATION
        if key in given and not self.sizes:
            rule = f'must be up to {_MOST_SIZES} whole numbers of pods above 0, such as "2,4,8"'
            yield f"{annotation(key)}: {rule}, not {given[key][:64]!r}"
        key = names.GROW_AFTER_ANNOTATION
        if key in given and self.grow_after is None:
            yield f"{annotation(key)}: must be a whole number of seconds, not {given[key][:64]!r}"
        prebuilt = given.get(names.PREBUILT_WORKLOAD_LABEL)
        if prebuilt:
            yield from name_faults(annotation(names.PREBUILT_WORKLOAD_LABEL), prebuilt)
        for key in _FLAGS:
            if key in given and read_flag(given[key]) is None:
                yield f'{annotation(key)}: must be "true" or "false", not {given[key][:64]!r}'


def minimum_key(metadata: ObjectMeta) -> str:
    """The annotation that gives the object a minimum, or "" if it has none."""
    keys = (names.MIN_PARALLELISM_ANNOTATION, names.SIZES_ANNOTATION)
    return next((key for key in keys if key in metadata.annotations), "")


def _read_sizes(text: str | None) -> tuple[int, ...]:
    """The counts in a list such as "2,4,8", the smallest first. There are none if it is malformed."""
    if not text or text.count(",") >= _MOST_SIZES:
        return ()
    counts = {read_count(part.strip()) or 0 for part in text.split(",")}
    return () if 0 in counts else tuple(sorted(counts))


def read_flag(text: str | None) -> bool | None:
    if text in _TRUE:
        return True
    if text in _FALSE:
        return False
    return None


def label(key: str) -> str:
    """The path of a label, for a message."""
    return f"metadata.labels[{key}]"


def annotation(key: str) -> str:
    """The path of an annotation, for a message."""
    return f"metadata.annotations[{key}]"
