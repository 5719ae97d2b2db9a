"""Who owns whom among the objects of the enabled kinds, so that the children of a queued one are not queued again."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

from tidegate.api import names
from tidegate.api.kinds import POD, Kind
from tidegate.api.meta import ObjectMeta, OwnerReference
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.integration import Integration

MAX_ANCESTORS = 10


class _Known(NamedTuple):
    namespace: str
    kind: Kind[Any]
    asks: bool  # to be queued, so that its children are not
    controller: OwnerReference | None


class OwnerIndex:
    """Knows every object of the watched kinds, whether or not it is queued."""

    def __init__(self, frameworks: Frameworks) -> None:
        self._frameworks = frameworks
        self._uids: dict[Kind[Any], dict[str, str]] = {each.kind: {} for each in frameworks.watched}  # by key
        self._known: dict[str, _Known] = {}  # by uid
        self._children: dict[str, set[str]] = {}

    def keys(self, kind: Kind[Any]) -> Iterable[str]:
        return self._uids.get(kind, {}).keys()

    def uid_of(self, kind: Kind[Any], key: str) -> str | None:
        return self._uids.get(kind, {}).get(key)

    def put(self, kind: Kind[Any], metadata: ObjectMeta, asks: bool) -> list[str]:
        """Note an object. Return the uids of the descendants whose standing may have changed."""
        # What a child makes while it is deleted, such as Ray's cleanup Job, must run although the parent has gone.
        asks = asks or bool(metadata.deletion_timestamp and metadata.controller)
        known = _Known(metadata.namespace, kind, asks, metadata.controller)
        uid = metadata.uid
        if self._known.get(uid) == known and self._uids[kind].get(metadata.key) == uid:
            return []
        affected = self.remove(kind, metadata.key)
        self._uids[kind][metadata.key] = uid
        self._known[uid] = known
        if known.controller:
            self._children.setdefault(known.controller.uid, set()).add(uid)
        return affected + self._descendants(uid)

    def remove(self, kind: Kind[Any], key: str) -> list[str]:
        uid = self._uids[kind].pop(key, None)
        if uid is None or uid not in self._known:
            return []
        known = self._known.pop(uid)
        if known.controller:
            self._children[known.controller.uid].discard(uid)
            if not self._children[known.controller.uid]:
                del self._children[known.controller.uid]
        return self._descendants(uid)

    def is_child(self, kind: Kind[Any], metadata: ObjectMeta) -> bool | None:
        """Whether the grant of a queued ancestor covers the object. None if an ancestor has not been seen.

        Such an ancestor is either new, and about to be seen, or gone, and the garbage collector deletes the object.
        """
        owner = metadata.controller
        if owner is None:
            return False
        is_pod = kind.kind == POD.kind
        if names.POD_SET_LABEL in metadata.labels:
            # The labels of a start find the ancestor even if a kind between the two is not watched.
            started_by = self._known.get(metadata.labels.get(names.JOB_UID_LABEL, ""))
            if started_by and started_by.asks and self._covers(started_by, metadata.namespace, is_pod):
                return True
        for _ in range(MAX_ANCESTORS):
            if owner is None:
                return False
            integration = self._frameworks.of_owner(owner)
            if integration is None or not _grant_covers(integration, is_pod):
                return False
            parent = self._known.get(owner.uid)
            if parent is None:
                # The cluster may serve only another version of the kind, and then none of it is ever seen.
                return None if owner.api_version == integration.kind.api_version else False
            if parent.asks:
                return self._covers(parent, metadata.namespace, is_pod)
            owner = parent.controller
        return False

    def is_of_another(self, pod: ObjectMeta, job_uid: str) -> bool:
        """Whether a pod that names this job surely belongs to another, as when a started manifest was copied."""
        if job_uid not in self._known:
            return False
        owner = pod.controller
        for _ in range(MAX_ANCESTORS):
            if owner is None or owner.uid == job_uid or owner.uid not in self._known:
                return False
            owner = self._known[owner.uid].controller
            if owner is None:
                return True
        return False

    def _covers(self, parent: _Known, namespace: str, is_pod: bool) -> bool:
        return parent.namespace == namespace and _grant_covers(self._frameworks.by_kind[parent.kind], is_pod)

    def _descendants(self, uid: str) -> list[str]:
        found: list[str] = []
        generation = [uid]
        for _ in range(MAX_ANCESTORS):
            generation = [*chain.from_iterable(self._children.get(parent, ()) for parent in generation)]
            if not generation:
                break
            found += generation
        return found


def _grant_covers(owner: Integration, is_pod: bool) -> bool:
    """Whether the grant of an owner of this kind covers a pod that it makes, or else any other object."""
    return owner.makes_jobs or (is_pod and owner.makes_pods)
