"""Reading and setting conditions."""

from typing import NamedTuple

from tidegate.api.meta import Condition, find_condition
from tidegate.api.timestamps import from_seconds, to_seconds

LONGEST_MESSAGE = 1024

Conditions = tuple[Condition, ...]


class Fact(NamedTuple):
    type: str
    holds: bool
    reason: str
    message: str


def stating(conditions: Conditions, now: float, generation: int | None, *facts: Fact) -> Conditions:
    """The conditions with these facts in them. One that is stated already stays exactly as it is."""
    by_type = {condition.type: condition for condition in conditions}
    for type_, holds, reason, full_message in facts:
        message = full_message[:LONGEST_MESSAGE]
        old = by_type.get(type_)
        steady = old if old and old.status == str(holds) else None
        if not (steady and (steady.reason, steady.message) == (reason, message)):
            by_type[type_] = Condition(
                type=type_,
                status="True" if holds else "False",
                reason=reason,
                message=message,
                last_transition_time=steady.last_transition_time if steady else from_seconds(now),
                observed_generation=generation,
            )
    return tuple(by_type.values())


def without(conditions: Conditions, type_: str) -> Conditions:
    return tuple(condition for condition in conditions if condition.type != type_)


def holding(conditions: Conditions, type_: str) -> Condition | None:
    condition = find_condition(conditions, type_)
    return condition if condition and condition.status == "True" else None


def since(condition: Condition | None) -> float:
    return moment(condition.last_transition_time if condition else None)


def moment(timestamp: str | None) -> float:
    """A time that is missing or unreadable is long ago."""
    try:
        return to_seconds(timestamp) if timestamp else 0.0
    except ValueError:
        return 0.0
