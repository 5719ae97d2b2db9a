"""Kubernetes' rules for names, labels and quantities."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping

from tidegate.api.meta import LabelSelector
from tidegate.api.quantity import QuantityError, parse_quantity

Faults = Iterator[str]

_WORD = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SHORT_NAME = re.compile(_WORD)
_NAME = re.compile(rf"{_WORD}(?:\.{_WORD})*")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")


def is_name(text: str) -> bool:
    return len(text) <= 253 and _NAME.fullmatch(text) is not None


def name_faults(path: str, name: str) -> Faults:
    if not is_name(name):
        yield f"{path}: {name!r} is not a valid name: use up to 253 lower-case letters and digits, '-' or '.' inside"


def optional_name_faults(path: str, name: str) -> Faults:
    if name:
        yield from name_faults(path, name)


def short_name_faults(path: str, name: str) -> Faults:
    if len(name) > 63 or not _SHORT_NAME.fullmatch(name):
        yield f"{path}: {name!r} is not a valid name: use up to 63 lower-case letters and digits, '-' inside"


def key_faults(path: str, key: str) -> Faults:
    """The faults of the key of a label, or of the name of a resource."""
    prefix, slash, name = key.rpartition("/")
    if not _LABEL_VALUE.fullmatch(name) or (slash and not is_name(prefix)):
        yield f"{path}: {key!r} is not of the form name or example.com/name, with at most 63 characters in the name"


def value_faults(path: str, value: str) -> Faults:
    if value and not _LABEL_VALUE.fullmatch(value):
        yield f"{path}: {value!r} is not a label value: use up to 63 letters and digits, '-', '_' or '.' inside"


def label_faults(path: str, labels: Mapping[str, str]) -> Faults:
    for key, value in labels.items():
        yield from key_faults(path, key)
        yield from value_faults(path, value)


def annotation_faults(path: str, annotations: Mapping[str, str]) -> Faults:
    for key in annotations:
        yield from key_faults(path, key.lower())


def selector_faults(path: str, selector: LabelSelector) -> Faults:
    yield from label_faults(f"{path}.matchLabels", selector.match_labels)
    for index, test in enumerate(selector.match_expressions):
        at = f"{path}.matchExpressions[{index}]"
        yield from key_faults(f"{at}.key", test.key)
        yield from choice_faults(f"{at}.operator", test.operator, ("In", "NotIn", "Exists", "DoesNotExist"))
        if test.operator in ("In", "NotIn") and not test.values:
            yield f"{at}.values: the operator {test.operator} needs at least one value"
        if test.operator in ("Exists", "DoesNotExist") and test.values:
            yield f"{at}.values: the operator {test.operator} takes no values"
        for value in test.values:
            yield from value_faults(f"{at}.values", value)


def choice_faults(path: str, value: str, choices: tuple[str, ...]) -> Faults:
    if value not in choices:
        yield f"{path}: must be {', '.join(choices[:-1])} or {choices[-1]}, not {value!r}"


def amount_faults(path: str, quantity: str) -> Faults:
    try:
        if parse_quantity(quantity) < 0:
            yield f"{path}: must not be negative, but is {quantity.strip()}"
    except QuantityError as error:
        yield f"{path}: {error}"


def repeat_faults(named: Iterable[tuple[str, Hashable]]) -> Faults:
    """Takes (path, name) pairs, and faults each name that has come before."""
    first: dict[Hashable, str] = {}
    for path, name in named:
        if first.setdefault(name, path) != path:
            yield f"{path}: {name!r} is already listed at {first[name]}"


def unsupported(path: str, feature: str) -> str:
    return f"{path}: Tidegate does not support {feature}"
