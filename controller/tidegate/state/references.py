"""How one Workload's status refers to another. Its readers may not know other namespaces' names, so those go by uid."""

from tidegate.api.workload import Workload
from tidegate.scheduling import share_a_namespace, workload_key


class WorkloadReferences:
    """Turns the scheduler's keys into references and back. The suffix of a scale-up's key is kept."""

    def __init__(self) -> None:
        self._uid_of: dict[str, str] = {}
        self._key_of: dict[str, str] = {}

    def replace(self, key: str, workload: Workload | None) -> None:
        """Note which Workload has the key now, if any."""
        self._key_of.pop(self._uid_of.pop(key, ""), None)
        if workload:
            self._uid_of[key] = workload.metadata.uid
            self._key_of[workload.metadata.uid] = key

    def to(self, key: str, stored_on: str) -> str:
        """Return the reference to `key`, for the status of the Workload `stored_on`."""
        if share_a_namespace(key, stored_on):
            return key
        workload = workload_key(key)
        return self._uid_of.get(workload, "") + key.removeprefix(workload)

    def resolve(self, reference: str | None) -> str:
        """Return the key that a reference stands for. One to a Workload that has gone stays as it is."""
        first, slash, rest = (reference or "").partition("/")
        return self._key_of.get(first, first) + slash + rest if first else ""
