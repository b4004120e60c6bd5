import pytest
from hypothesis import given
from hypothesis import strategies as st

from extender.model.duration import parse_duration
from extender.model.errors import InputError
from extender.model.quantity import LARGEST, format_amount, parse_amount
from tests.planning import seeded


@pytest.mark.parametrize(
    ("resource", "text", "amount"),
    [
        ("cpu", "2.8", 2800),
        ("cpu", "100m", 100),
        ("cpu", "1n", 1),
        ("cpu", ".5", 500),
        ("cpu", "1.", 1000),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "1E", 10**18),
        ("memory", "1E3", 1000),
        ("memory", "12e-1", 2),
        ("memory", "+1k", 1000),
        ("memory", "9007199254740993", 2**53 + 1),
        ("memory", "100Ei", LARGEST),
        ("memory", "1e999999999", LARGEST),
    ],
)
def test_quantities_are_exact(resource, text, amount):
    assert parse_amount(resource, text) == amount


@pytest.mark.parametrize("text", ["", "1K", "1GB", "Gi", "1 Gi", "1,5", "-1", "0x10", "nan", "\u0661", "1e", "1e3Ki"])
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        parse_amount("memory", text)


@seeded(300)
@given(st.sampled_from(["cpu", "memory", "x.io/y"]), st.integers(0, 10**6), st.sampled_from([1, 1000, 2**20, 10**9]))
def test_an_amount_reads_back_as_itself(resource, count, unit):
    assert parse_amount(resource, format_amount(resource, count * unit)) == count * unit


@pytest.mark.parametrize(("text", "seconds"), [("2m", 120), ("1h30m", 5400), ("500ms", 0.5), ("7", 7), ("1.5s", 1.5)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds
