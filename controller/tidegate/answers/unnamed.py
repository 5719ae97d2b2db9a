"""What stands for Jobs whose names the asker may not know. They are told apart only by their ClusterQueue."""

import re
from collections import Counter
from collections.abc import Sequence

_ONE = "a Job of another namespace"
_SEVERAL = "Jobs of other namespaces"
_PHRASE = re.compile(rf"(?:{_ONE}|(?:(?P<count>\d+) )?{_SEVERAL})(?: in (?P<queue>.+))?")


def unnamed(cluster_queue: str) -> str:
    """Word one such Job, with its queue if that is known."""
    return f"{_ONE} in {cluster_queue}" if cluster_queue else _ONE


def all_unnamed(cluster_queue: str) -> str:
    """Word all such Jobs of a queue."""
    return unnamed(cluster_queue).replace(_ONE, _SEVERAL)


def is_unnamed(name: str) -> bool:
    return name.startswith(_ONE) or is_several(name)


def is_several(name: str) -> bool:
    return _SEVERAL in name


def times(name: str, count: int) -> str:
    """Word that many Jobs, which share the name. Any other name is that of one Job, and stays as it is."""
    return name.replace(_ONE, f"{count} {_SEVERAL}") if count > 1 else name


def together(phrases: Sequence[str]) -> str:
    """Make one phrase of several, such as "12 Jobs of other namespaces in 3 queues"."""
    count = 0
    queues = set()
    for phrase, repeats in Counter(phrases).items():
        parts = _PHRASE.fullmatch(phrase)
        assert parts
        count += repeats * int(parts["count"] or 1)
        queues.add(parts["queue"] or "")
    where = f"{len(queues)} queues" if len(queues) > 1 else queues.pop()
    return times(unnamed(where), count)
