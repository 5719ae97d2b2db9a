"""What every claim can do."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import ClassVar, Self

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.memo import Memo
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.simulation import Simulation


@dataclass(frozen=True, slots=True)
class Claim:
    """Quota that is kept for a waiting Workload. Each method is asked about another `entry`, of that `queue`."""

    lends: ClassVar[bool]  # whether a Workload may start on the quota as a loan

    entry: WorkloadInfo
    queue: Queue
    usage: Usage  # its minimum

    def goes_first(self) -> bool:
        """Whether it is before the other claims, whatever their rank."""
        return False

    def binds(self, entry: WorkloadInfo, queue: Queue) -> bool:
        """Whether the Workload must respect it at all."""
        raise NotImplementedError

    def set_aside(self, entry: WorkloadInfo, queue: Queue, simulation: "SetAside") -> None:
        """Hide what the Workload must leave alone, so that its assignment looks elsewhere."""
        raise NotImplementedError

    def allows(self, entry: WorkloadInfo, queue: Queue, usage: Usage, borrows: bool) -> bool:
        """Whether the Workload may start with this usage, which fits beside what is set aside."""
        return True


class SetAside(Simulation):
    """A simulation in which what the claims keep from one Workload is taken."""

    def __init__(self, claims: Iterable[Claim], entry: WorkloadInfo, queue: Queue) -> None:
        super().__init__()
        self.loans = Counter[WorkloadInfo]()  # the pods on loan that the claims count on, by holder
        self.on_nodes = ExitStack()
        self._claims = claims
        self._entry = entry
        self._queue = queue
        self._memo = queue.tree.memo

    def __enter__(self) -> Self:
        with ExitStack() as undo:
            undo.push(self)
            self._queue.tree.memo = Memo()  # what is worked out in here must not be remembered outside
            for claim in self._claims:
                claim.set_aside(self._entry, self._queue, self)
            undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._queue.tree.memo = self._memo
        self.on_nodes.close()
        super().__exit__()
