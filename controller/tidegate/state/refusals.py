"""Remembers the nodes on which a ReplicaSet's pods were turned down, as each of its Workloads goes with its pod.

A restart can lose some, and such a node is then only tried once more.
"""

from dataclasses import replace

from tidegate.api.timestamps import seconds_of
from tidegate.api.workload import MAX_REFUSED_HOSTS, RefusedPlaces


class Refusals:
    def __init__(self) -> None:
        self._by_owner: dict[str, RefusedPlaces] = {}

    def get(self, owner: str) -> RefusedPlaces | None:
        return self._by_owner.get(owner)

    def add(self, owner: str, refused: RefusedPlaces, now: float) -> None:
        self._by_owner = {uid: each for uid, each in self._by_owner.items() if seconds_of(each.until) > now}
        known = self._by_owner.get(owner, refused)
        hosts = tuple(dict.fromkeys((*known.hosts, *refused.hosts)))
        latest = max(known, refused, key=lambda each: seconds_of(each.until))
        self._by_owner[owner] = replace(latest, hosts=hosts[-MAX_REFUSED_HOSTS:])
