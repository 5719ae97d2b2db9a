import heapq

import pytest

from tidegate.runtime.pace import Pace

SECONDS = 100


def chores_per_second(answer_after, *, urgent_work):
    """With no end of chores to do, in virtual time."""
    pace, under_way, count = Pace(), [], 0
    for tick in range(SECONDS * 200):
        now = tick / 200
        if urgent_work:
            pace.note_urgent_work(now)
        while under_way and under_way[0] + answer_after <= now + 1e-9:
            pace.ended(heapq.heappop(under_way), now)
        while now >= pace.next_at:
            pace.began(now)
            heapq.heappush(under_way, now)
            count += 1
    return count / SECONDS


@pytest.mark.parametrize(
    ("answer_after", "urgent_work", "rate"),
    [(0.01, False, 400), (0.01, True, 20), (0.25, False, 4), (0.25, True, 4), (1.5, True, 2)],
)
def test_chores_slow_down_for_admissions_and_for_a_loaded_api_server(answer_after, urgent_work, rate):
    assert chores_per_second(answer_after, urgent_work=urgent_work) == pytest.approx(rate, rel=0.05)
