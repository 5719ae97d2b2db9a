"""Who owns whom among the objects of the enabled kinds, so that the children of a queued one are not queued again."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from tidegate.api import names
from tidegate.api.kinds import POD, Kind
from tidegate.api.meta import ObjectMeta, OwnerReference
from tidegate.integrations.frameworks import Frameworks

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
        return self._uids[kind].keys()

    def uid_of(self, kind: Kind[Any], key: str) -> str | None:
        return self._uids[kind].get(key)

    def put(self, kind: Kind[Any], metadata: ObjectMeta, asks: bool) -> list[str]:
        """Note an object. Return the uids of the descendants whose standing may have changed."""
        # What a child makes while it is deleted, such as Ray's cleanup Job, must run although the parent has gone.
        asks = asks or bool(metadata.deletion_timestamp and metadata.controller)
        known, uid = _Known(metadata.namespace, kind, asks, metadata.controller), metadata.uid
        if self._known.get(uid) == known and self._uids[kind].get(metadata.key) == uid:
            return []
        affected = self.remove(kind, metadata.key)
        self._uids[kind][metadata.key], self._known[uid] = uid, known
        if known.controller:
            self._children.setdefault(known.controller.uid, set()).add(uid)
        return affected + self._descendants(uid)

    def remove(self, kind: Kind[Any], key: str) -> list[str]:
        if (uid := self._uids[kind].pop(key, None)) is None or (known := self._known.pop(uid, None)) is None:
            return []
        if known.controller:
            self._children[known.controller.uid].discard(uid)
            if not self._children[known.controller.uid]:
                del self._children[known.controller.uid]
        return self._descendants(uid)

    def is_child(self, kind: Kind[Any], metadata: ObjectMeta) -> bool | None:
        """Whether the grant of a queued ancestor covers the object. None if an ancestor has not been seen.

        Such an ancestor is either new, and about to be seen, or gone, and the garbage collector deletes the object.
        """
        if (owner := metadata.controller) is None:
            return False
        labels, is_pod = metadata.labels, kind.kind == POD.kind
        started_by = self._known.get(labels.get(names.JOB_UID_LABEL, "")) if names.POD_SET_LABEL in labels else None
        # This finds the ancestor even if a kind between the two is not watched.
        if started_by and started_by.asks and self._covers(started_by, metadata.namespace, is_pod):
            return True
        for _ in range(MAX_ANCESTORS):
            integration = self._frameworks.of_owner(owner) if owner else None
            if not (owner and integration and (integration.makes_jobs or (is_pod and integration.makes_pods))):
                return False
            if (parent := self._known.get(owner.uid)) is None:
                # The cluster may serve only another version of the kind, and then none of it is ever seen.
                return None if owner.api_version == integration.kind.api_version else False
            if parent.asks:
                return self._covers(parent, metadata.namespace, is_pod)
            owner = parent.controller
        return False

    def is_of_another(self, pod: ObjectMeta, job_uid: str) -> bool:
        """Whether a pod that names this job surely belongs to another, as when a started manifest was copied."""
        owner = pod.controller if job_uid in self._known else None
        for _ in range(MAX_ANCESTORS):
            if owner is None or owner.uid == job_uid or owner.uid not in self._known:
                return False
            owner = self._known[owner.uid].controller
            if owner is None:
                return True
        return False

    def _covers(self, parent: _Known, namespace: str, is_pod: bool) -> bool:
        integration = self._frameworks.by_kind[parent.kind]
        return parent.namespace == namespace and (integration.makes_jobs or (is_pod and integration.makes_pods))

    def _descendants(self, uid: str) -> list[str]:
        found: list[str] = []
        generation = [uid] if uid in self._children else []
        for _ in range(MAX_ANCESTORS if generation else 0):
            generation = [child for parent in generation for child in self._children.get(parent, ())]
            found += generation
        return found
