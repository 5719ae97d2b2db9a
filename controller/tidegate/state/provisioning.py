"""The ProvisioningRequests and PodTemplates of each Workload. They are read only while a check needs them."""

from typing import Any

from tidegate.api import kinds
from tidegate.api.kinds import Kind
from tidegate.api.meta import Object

Identity = tuple[type[Object], str]


class ProvisioningIndex:
    def __init__(self) -> None:
        self.listable: dict[Kind[Any], bool] = {}  # for each of kinds.PROVISIONING, once its list has been answered
        self.objects: dict[Kind[Any], dict[str, Object]] = {kinds.PROVISIONING_REQUEST: {}, kinds.POD_TEMPLATE: {}}
        self.by_workload: dict[str, dict[Identity, Object]] = {}

    @property
    def is_complete(self) -> bool:
        return all(map(self.listable.get, kinds.PROVISIONING))

    def replace(self, kind: Kind[Any], key: str, new: Object | None) -> list[str]:
        """Store the object, or remove it if None. Return the keys of the Workloads that this bears on."""
        old_owners = _owners(self.objects[kind].pop(key, None))
        new_owners = _owners(new)
        for owner in old_owners:
            del self.by_workload[owner][kind.model, key]
            if not self.by_workload[owner]:
                del self.by_workload[owner]
        if new:
            self.objects[kind][key] = new
            for owner in new_owners:
                self.by_workload.setdefault(owner, {})[kind.model, key] = new
        return [*(old_owners | new_owners)]


def _owners(obj: Object | None) -> set[str]:
    if obj is None:
        return set()
    return {f"{obj.metadata.namespace}/{ref.name}" for ref in obj.metadata.owner_references if ref.kind == "Workload"}
