from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tidegate.api.quantity import MAX_UNITS, QuantityError, exact_quantity, format_quantity, parse_quantity, summarize


@pytest.mark.parametrize(
    ("text", "milli"),
    [
        ("2", 2000),
        ("500m", 500),
        ("0.1", 100),
        (".5", 500),
        ("+3.", 3000),
        ("-1", -1000),
        ("1.5Gi", 1536 * 2**20 * 1000),
        ("1k", 10**6),
        ("1E", 10**21),
        ("1E3", 10**6),
        ("12e-3", 12),
        ("9007199254740993", 9007199254740993000),
    ],
)
def test_a_quantity_is_read_exactly(text, milli):
    assert parse_quantity(text) == milli


def test_a_value_finer_than_a_thousandth_is_rounded_away_from_zero():
    assert [parse_quantity(text) for text in ("1n", "1001u", "-1n")] == [1, 2, -1]
    assert exact_quantity("1n") == Fraction(1, 10**9)


@pytest.mark.parametrize("junk", ["", "m", "1K", "4GB", "1 Gi", "1,5", "1e", "1e3Mi", "nan", "1_000", "\u0663"])
def test_junk_is_refused_by_name(junk):
    with pytest.raises(QuantityError, match="is not a quantity") as refusal:
        parse_quantity(junk)
    assert repr(junk) in str(refusal.value)


@pytest.mark.parametrize("text", ["8Ei", "5000000000Ti", "1e30", "9223372036854775808"])
def test_a_quantity_beyond_64_bits_is_capped_as_in_kubernetes(text):
    assert parse_quantity(text) == 1000 * (2**63 - 1)
    assert parse_quantity(f"-{text}") == -1000 * (2**63 - 1)


@pytest.mark.parametrize("text", ["1e999999999", "1e-999999999", "9" * 5000])
def test_an_outsized_quantity_is_refused_with_the_limit(text):
    with pytest.raises(QuantityError, match="the limit"):
        parse_quantity(text)


@pytest.mark.parametrize(
    ("typed", "resource", "shown"),
    [
        ("0", "memory", "0"),
        ("1.5", "cpu", "1500m"),
        ("2000m", "cpu", "2"),
        ("1024", "cpu", "1024"),
        ("4096Mi", "memory", "4Gi"),
        ("1000Mi", "memory", "1000Mi"),
        ("2G", "memory", "2G"),
        ("128G", "memory", "128G"),
        ("6442450944", "ephemeral-storage", "6Gi"),
        ("-2Mi", "hugepages-2Mi", "-2Mi"),
    ],
)
def test_a_quantity_is_written_in_its_shortest_exact_form(typed, resource, shown):
    assert format_quantity(parse_quantity(typed), resource) == shown


@settings(derandomize=True, database=None)
@given(st.integers(-MAX_UNITS, MAX_UNITS), st.sampled_from([1, 1000]), st.sampled_from(["cpu", "memory"]))
def test_what_is_written_reads_back_the_same(number, scale, resource):
    assert parse_quantity(format_quantity(number * scale, resource)) == number * scale


@pytest.mark.parametrize(
    ("amounts", "summary"),
    [
        ({"cpu": "192", "memory": "1162664Mi", "nvidia.com/gpu": "24"}, "24 gpu, 192 cpu, 1.11Ti"),
        ({"cpu": "1500m", "memory": "0"}, "1.5 cpu"),
        ({"cpu": "0"}, "0"),
        ({"cpu": "12345", "a.example/gpu": "1024"}, "1024 gpu, 12.3k cpu"),
        ({"a.example/gpu": "1", "b.example/gpu": "0"}, "1 a.example/gpu"),
        ({"cpu": "8", "memory": "1Gi", "ephemeral-storage": "1Ti", "pods": "3"}, "8 cpu, 1Gi +2"),
    ],
)
def test_a_summary_is_short_and_leads_with_the_extended_resources(amounts, summary):
    assert summarize({name: parse_quantity(amount) for name, amount in amounts.items()}) == summary
