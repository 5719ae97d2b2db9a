"""Gives victims back the pods that turn out not to be needed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.preemption.policy import Allowed
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.sizes import Counts, Sizes
from tidegate.scheduling.topology.model import Places


@dataclass(slots=True)
class Cut:
    """Pods that one preemptor takes from one victim. With NO_PODS `after`, it is an eviction."""

    holder: WorkloadInfo
    queue: Queue
    before: Counts
    after: Counts
    allowed: Allowed
    preemptor: WorkloadInfo
    places: Places  # the victim's, with those that it is to give up

    @property
    def takes_pods(self) -> bool:
        return self.after < self.before

    @property
    def sizes_in_between(self) -> Sizes:
        return self.holder.resizes_from(self.before).above(self.after).below(self.before)


class CutSimulation(Simulation, ABC):
    """A simulation in which victims have been cut, and can be reprieved."""

    def __init__(self) -> None:
        super().__init__()
        self.cuts: list[Cut] = []  # the last is the first to be given back

    @abstractmethod
    def has_room(self, cut: Cut) -> bool:
        """Whether the preemptors still fit, now that this cut has been made smaller."""

    def reprieve(self) -> None:
        """Make the cuts as small as they can be, and drop those that take nothing any more.

        A cut stays if another needs it. Say that queue A borrows, evicts a Workload of its own, and only so gains the
        right to take back from queue B. If the first victim got its pods back, A would borrow again, and have no right
        to the second.
        """
        rightful = [cut for cut in self.cuts if cut.allowed.holds()]
        gave_back = True
        while gave_back:  # with one cut gone, another may no longer be needed for it
            gave_back = False
            for cut in reversed(self.cuts):
                is_its_last = cut.after == self.size_of(cut.holder)
                if cut.takes_pods and is_its_last and self.give_back(cut, rightful):
                    gave_back = True
        self.cuts = [cut for cut in self.cuts if cut.takes_pods]

    def give_back(self, cut: Cut, rightful: list[Cut]) -> bool:
        """Give back as much of one cut as there is room for. Returns whether that was anything."""

        def can_have(size: Counts) -> bool:
            self.move(cut, size)
            return self.has_room(cut) and all(each.allowed.holds() for each in rightful if each.takes_pods)

        cut_to = cut.after
        in_between = cut.sizes_in_between
        if in_between and not can_have(in_between[0]):
            size = cut_to
        elif can_have(cut.before):
            size = cut.before
        else:
            size = in_between.largest(can_have) or cut_to
        self.move(cut, size)
        return size != cut_to

    def move(self, cut: Cut, size: Counts) -> None:
        cut.after = size
        self.resize(cut.holder, cut.queue, size)
