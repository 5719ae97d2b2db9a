"""Virtual time. A moment is a whole number of milliseconds, so that ties are exact."""

import math

SECOND = 1000
NEVER = math.inf
MAX_SECONDS = 10**10  # the longest time that an annotation or a history may give


def first_moment_from(seconds: float) -> float:
    """The first whole millisecond that is no earlier than that time. An infinite time stays as it is."""
    if math.isinf(seconds):
        return seconds
    moment = round(seconds * SECOND)
    if moment / SECOND < seconds:
        return moment + 1
    return moment


def run_length(seconds: float) -> int:
    """A run time in milliseconds. It is at least 1, so that nothing ends at the moment at which it starts."""
    return max(1, round(seconds * SECOND))
