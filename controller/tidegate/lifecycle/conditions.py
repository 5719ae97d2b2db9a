"""Reading and setting conditions."""

from typing import NamedTuple

from tidegate.api.meta import Condition, Conditions, find_condition
from tidegate.api.timestamps import from_seconds, to_seconds

LONGEST_MESSAGE = 1024


class ConditionUpdate(NamedTuple):
    type: str
    holds: bool
    reason: str
    message: str


def set_conditions(conditions: Conditions, now: float, generation: int | None, *updates: ConditionUpdate) -> Conditions:
    """The conditions with the updates applied. One that says the same already stays exactly as it is."""
    by_type = {condition.type: condition for condition in conditions}
    for type_, holds, reason, full_message in updates:
        old, message = by_type.get(type_), full_message[:LONGEST_MESSAGE]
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


def true_condition(conditions: Conditions, type_: str) -> Condition | None:
    condition = find_condition(conditions, type_)
    return condition if condition and condition.status == "True" else None


def changed_at(condition: Condition | None) -> float:
    return seconds_of(condition.last_transition_time if condition else None)


def seconds_of(timestamp: str | None) -> float:
    """The timestamp in seconds. One that is missing or unreadable is long ago."""
    try:
        return to_seconds(timestamp) if timestamp else 0.0
    except ValueError:
        return 0.0
