"""Reading and setting conditions."""

from typing import NamedTuple

from tidegate.api.meta import Condition, Conditions, find_condition
from tidegate.api.timestamps import from_seconds, seconds_of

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
        old = by_type.get(type_)
        message = full_message[:LONGEST_MESSAGE]
        since = from_seconds(now)
        if old and old.status == str(holds):
            if (old.reason, old.message) == (reason, message):
                continue
            since = old.last_transition_time
        by_type[type_] = Condition(
            type=type_,
            status="True" if holds else "False",
            reason=reason,
            message=message,
            last_transition_time=since,
            observed_generation=generation,
        )
    return tuple(by_type.values())


def without(conditions: Conditions, type_: str) -> Conditions:
    return tuple(condition for condition in conditions if condition.type != type_)


def true_condition(conditions: Conditions, type_: str) -> Condition | None:
    condition = find_condition(conditions, type_)
    if condition and condition.status == "True":
        return condition
    return None


def changed_at(condition: Condition | None) -> float:
    """When the condition last changed. A missing one did so long ago."""
    return seconds_of(condition.last_transition_time) if condition else 0.0
