"""Everything that the scheduler knows. Changes go through here, so that the indexes stay true."""

from collections.abc import Iterator

from tidegate.scheduling.claims import Claims
from tidegate.scheduling.entry import Entry, Grant
from tidegate.scheduling.queue import Queue, Tree
from tidegate.scheduling.rules import Policy


class Books:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.queues: dict[str, Queue] = {}
        self.entries: dict[str, Entry] = {}
        self.claims = Claims()
        self.starting: set[str] = set()  # admitted, with pods that are not ready; kept only if that blocks others

    @property
    def may_start(self) -> bool:
        return not self.starting

    def add(self, entry: Entry) -> Queue:
        queue = self.queues.get(entry.queue) or self.queues.setdefault(entry.queue, Queue(entry.queue))
        self.entries[entry.key] = entry
        queue.add(entry)
        self.claims.note(entry.key, None, entry.grant)
        return queue

    def remove(self, entry: Entry) -> Queue:
        queue = self.queues[entry.queue]
        self.claims.close(entry, queue)
        del self.entries[entry.key]
        queue.remove(entry)
        self.claims.note(entry.key, entry.grant, None)
        return queue

    def regrant(self, entry: Entry, grant: Grant) -> None:
        self.claims.note(entry.key, entry.grant, grant)
        self.queues[entry.queue].regrant(entry, grant)

    def admit(self, entry: Entry, queue: Queue, grant: Grant) -> None:
        queue.regrant(entry, grant)
        self.claims.favoured.pop(entry.key, None)
        if self.policy.one_start_at_a_time:
            self.starting.add(entry.key)

    def give_way(self, holder: Entry, left: int, for_key: str) -> bool:
        """Whether it has pods to stop. If it had only a claim, it goes back in line."""
        grant = holder.granted
        if grant.held:
            self.regrant(holder, grant._replace(planned=left, floor=min(grant.floor, left), freed_for=for_key))
        else:
            self.claims.close(holder, self.queues[holder.queue])
            self.claims.favoured.pop(holder.key, None)
        return grant.held > 0

    def favoured_in(self, tree: Tree) -> Iterator[tuple[Entry, Queue]]:
        """The favoured Workloads that have no claim."""
        for key in list(self.claims.favoured):
            entry = self.entries[key]
            if entry.grant is None and self.queues[entry.queue].tree is tree and key in self.claims.favoured:
                yield entry, self.queues[entry.queue]
