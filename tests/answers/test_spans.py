import pytest

from tidegate.answers.spans import in_one_unit, in_two_units, in_words


@pytest.mark.parametrize(
    ("seconds", "words", "one_unit", "two_units"),
    [
        (0, "0 s", "0s", "0s"),
        (119, "119 s", "119s", "1m59s"),
        (170, "about 3 minutes", "2m", "2m50s"),
        (5400, "about 90 minutes", "90m", "1h30m"),
        (47 * 3600, "about 47 hours", "47h", "47h00m"),
        (49 * 3600, "about 2 days", "2d", "2d01h"),
    ],
)
def test_a_time_is_worded_in_the_unit_that_suits_it(seconds, words, one_unit, two_units):
    assert (in_words(seconds), in_one_unit(seconds), in_two_units(seconds)) == (words, one_unit, two_units)


def test_a_clock_that_is_behind_gives_no_negative_age():
    assert in_one_unit(-3) == "0s"
