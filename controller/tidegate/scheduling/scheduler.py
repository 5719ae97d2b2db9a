"""The scheduler's front door: tell it what is, and ask it what should be."""

from collections.abc import Iterator, Mapping

from tidegate.scheduling.books import Books
from tidegate.scheduling.cycle import Cycle
from tidegate.scheduling.decisions import Decision
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.forest import link
from tidegate.scheduling.queue import Queue, Tree
from tidegate.scheduling.quota import Node
from tidegate.scheduling.rules import CohortRules, Policy, QueueRules

_UNKNOWN = QueueRules(active=False)


class Scheduler:
    def __init__(self, policy: Policy) -> None:
        self.books = Books(policy)
        self.cohorts: dict[str, Node] = {}
        self.cycles = 0
        self._due: dict[Tree, None] = {}

    def configure(self, queues: Mapping[str, QueueRules], cohorts: Mapping[str, CohortRules]) -> None:
        """Replace all rules. Workloads stay, and a queue that has gone lingers, inactive, while it has any."""
        books = self.books
        books.claims.close_all()
        in_use = {name for name, queue in books.queues.items() if queue.lines or queue.holders}
        books.queues = {name: books.queues.get(name) or Queue(name) for name in sorted(queues.keys() | in_use)}
        for name, queue in books.queues.items():
            queue.configure(queues.get(name, _UNKNOWN))
        trees, self.cohorts = link(books.queues.values(), cohorts)
        self._due = dict.fromkeys(trees)

    def put(self, entry: Entry) -> None:
        """State a fact. It replaces whatever was known or assumed about that Workload."""
        known = self.books.entries.get(entry.key)
        if known and known.facts() == entry.facts():
            return
        if known:
            self._take_out(known)
        if entry.grant:
            self.books.claims.favoured.pop(entry.key, None)
        self._changed(entry, self.books.add(entry), by_grant=entry.grant is not None)

    def remove(self, key: str) -> None:
        if known := self.books.entries.get(key):
            if known.grant:
                self.books.queues[known.queue].tree.feuds.forget()
            self._take_out(known)
            self.books.claims.favoured.pop(key, None)

    def favour(self, key: str) -> None:
        """Say that others have given way to this waiting Workload, so that it gets what they free."""
        entry = self.books.entries.get(key)
        if entry and entry.grant is None:
            self.books.claims.favoured[key] = None
            self._wake(self.books.queues[entry.queue].tree)

    def set_starting(self, key: str, starting: bool) -> None:
        books = self.books
        if starting and books.policy.one_start_at_a_time:
            books.starting.add(key)
        elif key in books.starting:
            books.starting.remove(key)
            for queue in books.queues.values() if books.may_start else ():
                self._wake(queue.tree)

    def decide(self, now: float) -> Iterator[Decision | None]:
        """Schedule the trees that have changed. Run it to its end before stating another fact.

        It yields None between decisions, so that the caller can keep an event loop alive.
        """
        due, self._due = self._due, {}
        for tree in due:
            self.cycles += 1
            yield from Cycle(self.books, tree, now).run()

    def _take_out(self, entry: Entry) -> None:
        had_grant = entry.grant is not None
        self._changed(entry, self.books.remove(entry), by_grant=had_grant)

    def _changed(self, entry: Entry, queue: Queue, by_grant: bool) -> None:
        leads_a_strict_queue = queue.rules.strict and (
            not queue.lines or entry.place_in_line() <= queue.lines[0].place()
        )
        if by_grant or leads_a_strict_queue or self.books.claims.has_contestable(queue.tree):
            self._wake(queue.tree)
        elif queue.tree.touched:
            self._due[queue.tree] = None

    def _wake(self, tree: Tree) -> None:
        tree.wake()
        self._due[tree] = None
