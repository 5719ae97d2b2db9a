"""How long a Workload waits before it grows. Each resize restarts ranks, so a growth that does not last is a loss."""

import math
from typing import NamedTuple

SHORTEST_PAUSE = 3  # of ranks, in seconds
FIRST_LEARNED_PAUSE = 20
LONGEST_LEARNED_PAUSE = 30 * 60
LASTING_GROWTH = 10 * 60


class GrowthPause(NamedTuple):
    """For how long there must have been room for a growth. The default is no pause at all."""

    least: int = 0
    learns: bool = False  # from growths that are taken back
    learned: int = 0
    grew_at: float = math.inf  # when it last grew, unless that was taken back

    def ends_at(self, room_since: float) -> float:
        """When it may grow, if there is room from that time on."""
        learned_ends_at = min(room_since + self.learned, self.grew_at + LASTING_GROWTH)
        return max(room_since + self.least, learned_ends_at)

    def is_short(self, now: float) -> bool:
        """Whether those behind it in line wait for it. No quota stays idle for a longer pause."""
        return self.ends_at(now) <= now + SHORTEST_PAUSE

    def after_growth(self, now: float) -> "GrowthPause":
        if not self.learns:
            return self
        learned = 0 if self._has_lasted(now) else self.learned
        return self._replace(learned=learned, grew_at=now // 1)  # a status keeps whole seconds

    def after_preemption(self, now: float) -> "GrowthPause":
        if self.grew_at == math.inf:
            return self
        longer = min(max(FIRST_LEARNED_PAUSE, 2 * self.learned), LONGEST_LEARNED_PAUSE)
        return self._replace(learned=0 if self._has_lasted(now) else longer, grew_at=math.inf)

    def _has_lasted(self, now: float) -> bool:
        return self.grew_at + LASTING_GROWTH <= now


NO_PAUSE = GrowthPause()
