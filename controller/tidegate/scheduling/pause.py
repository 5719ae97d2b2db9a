"""How long a Workload waits between resizes. Each one restarts ranks, so a growth that does not last is a loss."""

import math
from typing import NamedTuple

SHORTEST_PAUSE = 3  # of ranks, in seconds
FIRST_LEARNED_PAUSE = 20
LONGEST_LEARNED_PAUSE = 30 * 60
LASTING_GROWTH = 10 * 60
MEETING = 20  # after a resize. Ranks that lose one of them while they meet again wait for it until a timeout
MEMORY = 60 * 60  # or lower ranks that take all room within a long pause could keep it small for good


class GrowthPause(NamedTuple):
    """For how long there must have been room for a growth. The default is no pause at all."""

    least: int = 0
    learns: bool = False  # from growths that are taken back
    learned: int = 0
    grew_at: float = math.inf  # when it last grew, unless that was taken back
    taken_back_at: float = math.inf  # when its last growth was, if it was
    resized_at: float = -math.inf  # when its ranks last grew, or a shrink ended

    def ends_at(self, room_since: float) -> float:
        """When it may grow, if there is room from that time on."""
        learned_ends_at = min(room_since + self.learned, self._forgets_at)
        return max(room_since + self.least, learned_ends_at)

    def is_short(self, now: float) -> bool:
        """Whether those behind it in line wait for it. No quota stays idle for a longer pause."""
        return self.ends_at(now) <= now + SHORTEST_PAUSE

    def after_growth(self, now: float) -> "GrowthPause":
        if not self.learns:
            return self
        learned = 0 if self._forgets_at <= now else self.learned
        second = now // 1  # a status has whole seconds
        return self._replace(learned=learned, grew_at=second, taken_back_at=math.inf, resized_at=second)

    def after_shrink(self, now: float) -> "GrowthPause":
        """The pause once the pods that it gave up have stopped."""
        return self._replace(resized_at=now // 1) if self.learns else self

    def after_preemption(self, now: float) -> "GrowthPause":
        if self.grew_at == math.inf:
            return self
        if self._forgets_at <= now:
            return GrowthPause(self.least, learns=True)
        longer = min(max(FIRST_LEARNED_PAUSE, 2 * self.learned), LONGEST_LEARNED_PAUSE)
        return self._replace(learned=longer, grew_at=math.inf, taken_back_at=now // 1)

    @property
    def _forgets_at(self) -> float:
        """When the learned pause no longer holds."""
        return min(self.grew_at + LASTING_GROWTH, self.taken_back_at + MEMORY)


NO_PAUSE = GrowthPause()
