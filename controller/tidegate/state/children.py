"""The objects that operators make for a queued job, such as a JobSet's Jobs or a RayJob's RayCluster."""

from collections.abc import Collection

from tidegate.api.meta import ObjectMeta
from tidegate.integrations.generic import GenericJob


class ChildIndex:
    """Each change returns the uids of the parents that it bears on."""

    def __init__(self) -> None:
        self._by_parent: dict[str, dict[str, GenericJob]] = {}  # by the parent's uid, then by `job_key`
        self._parent_of: dict[str, str] = {}

    def of(self, parent: ObjectMeta) -> Collection[GenericJob]:
        children = self._by_parent.get(parent.uid)
        if children is None:
            return ()
        return [child for child in children.values() if child.metadata.namespace == parent.namespace]

    def put(self, child: GenericJob) -> list[str]:
        parent = child.metadata.controller
        assert parent
        earlier_parents = self.remove(child.key)
        self._by_parent.setdefault(parent.uid, {})[child.key] = child
        self._parent_of[child.key] = parent.uid
        return [*earlier_parents, parent.uid]

    def remove(self, key: str) -> list[str]:
        parent = self._parent_of.pop(key, None)
        if parent is None:
            return []
        del self._by_parent[parent][key]
        if not self._by_parent[parent]:
            del self._by_parent[parent]
        return [parent]
