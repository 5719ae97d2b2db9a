"""Bounds the requests of each viewer of the shared page, so that one cannot take the pool from the rest."""

from tidegate.kube.turns import Turns

AT_ONCE = 24  # a tab that is in sight has up to three
PER_SECOND = 30
BURST = 60
AT_ONCE_IN_ALL = 2000


def page_turns() -> Turns:
    refusal = "the page has too many requests"
    return Turns(refusal, at_once=AT_ONCE, per_second=PER_SECOND, burst=BURST, at_once_in_all=AT_ONCE_IN_ALL)
