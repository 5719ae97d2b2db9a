"""Kueue's usage-based fair sharing: in a ClusterQueue, the LocalQueue that has used the least goes first.

Samples fall on whole multiples of the interval. Nobody has to be awake for one: between two cycles usage does not
change, so the samples that were missed are taken in one step.

Consumption is kept in each resource's own units, and weighted only when it is compared.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.rules import Consumption, UsageRules


@dataclass(slots=True)
class _Account:
    """One LocalQueue. Amounts are by resource."""

    consumed: dict[str, float] = field(default_factory=dict)
    sampled_at: float | None = None
    held: Counter[str] = field(default_factory=Counter)
    seen: dict[str, int] | None = None  # what it held when the last cycle ended


class UsageLedger:
    """The past usage of one ClusterQueue's LocalQueues."""

    def __init__(self, rules: UsageRules) -> None:
        self._accounts: dict[str, _Account] = defaultdict(_Account)
        self._scores: dict[str, float] = {}
        self._changed: set[str] = set()
        self._penalties: dict[str, dict[str, float]] = {}  # since the last sample, by Workload
        self._quota: Counter[str] = Counter()  # by resource
        self.configure(rules)

    def configure(self, rules: UsageRules) -> None:
        """Take new rules, and forget what is held, which is booked again. Stored usage counts until the first cycle."""
        self._rules = rules
        self._sampled_at = -math.inf
        for name in self._accounts.keys() - rules.weights.keys():
            del self._accounts[name]
        for name in rules.weights:
            account = self._accounts[name]
            account.held.clear()
            stored = rules.stored.get(name)
            if stored and account.seen is None:
                account.consumed = dict(stored.resources)
                account.sampled_at = stored.at
        self._changed = set(self._accounts)
        self._scores.clear()

    def set_quota(self, ceiling: Usage) -> None:
        """Take the most that the ClusterQueue could get."""
        self._quota = Counter()
        for (_, resource), amount in ceiling.items():
            self._quota[resource] += amount
        self._scores.clear()

    @property
    def next_sample(self) -> float:
        return self._sampled_at + self._rules.interval

    def book(self, local_queue: str, usage: Usage, sign: int) -> None:
        held = self._accounts[local_queue].held
        for (_, resource), amount in usage.items():
            held[resource] += sign * amount
        self._changed.add(local_queue)

    def sample(self, now: float) -> None:
        """Take the samples that are due, and note what is held from now on."""
        at = self._last_sample_time(now)
        if at != self._sampled_at:
            for account in self._accounts.values():
                account.consumed = self._consumed(account, at)
                account.sampled_at = at
            self._sampled_at = at
            self._scores.clear()
            self._penalties.clear()
        while self._changed:
            account = self._accounts[self._changed.pop()]
            account.seen = dict(account.held)

    def consumption(self, local_queue: str, now: float) -> Consumption:
        at = self._last_sample_time(now)
        account = self._accounts.get(local_queue) or _Account()
        return Consumption(self._consumed(account, at), at)

    def _last_sample_time(self, now: float) -> float:
        return now - now % self._rules.interval

    def score(self, local_queue: str) -> float:
        """The LocalQueue's weighted consumption. The lowest goes first."""
        score = self._scores.get(local_queue)
        if score is None:
            score = self._score(local_queue, self._accounts[local_queue].consumed.items())
            self._scores[local_queue] = score
        return score

    def score_in_whole_units(self, local_queue: str, now: float) -> float:
        """The score as the metrics give it, which weighs cores and bytes rather than their thousandths."""
        score = self._score(local_queue, self.consumption(local_queue, now).resources.items())
        return score / 1000 if self._rules.resource_weights else score

    def interleave(self, ordered: list[tuple[WorkloadInfo, Usage]]) -> list[tuple[WorkloadInfo, Usage]]:
        """The order in which pending Workloads would go, as each admission adds to its LocalQueue's score."""
        part = self._part(self._rules.interval)
        reached: dict[str, float] = {}  # each LocalQueue's score after its admissions so far
        scores: dict[WorkloadInfo, float] = {}
        for entry, usage in ordered:
            name = entry.local_queue
            if name not in reached:
                reached[name] = self.score(name)
            scores[entry] = reached[name]
            penalty = ((resource, part * amount) for (_, resource), amount in usage.items())
            reached[name] += self._score(name, penalty)
        return sorted(ordered, key=lambda each: scores[each[0]])

    def _score(self, local_queue: str, amounts: Iterable[tuple[str, float]]) -> float:
        total = sum(self._weighted(resource, amount) for resource, amount in amounts)
        weight = self._rules.weights.get(local_queue, 1)
        return total / weight if weight else math.inf

    def _weighted(self, resource: str, amount: float) -> float:
        """What the amount counts for: with no weights set, its share of the quota, so that bytes compare with GPUs."""
        weights = self._rules.resource_weights
        if weights:
            return weights.get(resource, 1) * amount
        quota = self._quota[resource]
        return amount / quota if quota else 0

    def add_penalty(self, entry: WorkloadInfo) -> None:
        """Count one sample of an admission at once, so that a burst cannot outrun the samples."""
        self.cancel_penalty(entry)
        grant = entry.granted
        part = self._part(self._rules.interval)
        penalty = self._penalties[entry.key] = defaultdict(float)
        for (_, resource), amount in grant.usage(grant.held).items():
            penalty[resource] += part * amount
        self._add(entry.local_queue, penalty, +1)

    def cancel_penalty(self, entry: WorkloadInfo) -> None:
        self._add(entry.local_queue, self._penalties.pop(entry.key, {}), -1)

    def _add(self, local_queue: str, amounts: dict[str, float], sign: int) -> None:
        consumed = self._accounts[local_queue].consumed
        for resource, amount in amounts.items():
            consumed[resource] = max(0, consumed.get(resource, 0) + sign * amount)
        self._scores.pop(local_queue, None)

    def _consumed(self, account: _Account, at: float) -> dict[str, float]:
        """The account's consumption once the samples up to that time are taken."""
        since = account.sampled_at
        if since is None:
            since = self._sampled_at
        part = 0.0
        if -math.inf < since < at:
            part = self._part(at - since)
        before = account.consumed
        held = account.held if account.seen is None else account.seen
        return {name: (1 - part) * before.get(name, 0) + part * held.get(name, 0) for name in {**before, **held}}

    def _part(self, seconds: float) -> float:
        """How much of the consumption is replaced in that time."""
        half_life = self._rules.half_life
        if not half_life:
            return 1
        return 1 - math.pow(0.5, seconds / half_life)
