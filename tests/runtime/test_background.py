import heapq

import pytest

from tidegate.runtime.background import Throttle

SECONDS = 100


def writes_per_second(answer_after, *, urgent_work):
    """With no end of writes to send, in virtual time."""
    throttle, under_way, count = Throttle(), [], 0
    for tick in range(SECONDS * 200):
        now = tick / 200
        if urgent_work:
            throttle.note_urgent_work(now)
        while under_way and under_way[0] + answer_after <= now + 1e-9:
            throttle.ended(heapq.heappop(under_way), now)
        while now >= throttle.next_at:
            throttle.began(now)
            heapq.heappush(under_way, now)
            count += 1
    return count / SECONDS


@pytest.mark.parametrize(
    ("answer_after", "urgent_work", "rate"),
    [(0.01, False, 400), (0.01, True, 20), (0.25, False, 4), (0.25, True, 4), (1.5, True, 2)],
)
def test_background_writes_slow_down_for_admissions_and_for_a_loaded_api_server(answer_after, urgent_work, rate):
    assert writes_per_second(answer_after, urgent_work=urgent_work) == pytest.approx(rate, rel=0.05)
