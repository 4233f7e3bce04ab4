import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.analysis.statistics import Interval
from harness.analysis.wording import change, listed, number, percent, printable, seconds


@settings(derandomize=True, max_examples=200)
@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_written_number_reads_back_within_half_a_percent(value):
    assert float(number(value).replace(",", "")) == pytest.approx(value, rel=0.005, abs=0)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (number(44649.3), "44,649"),
        (number(0.27801), "0.2780"),
        (number(math.nan), "n/a"),
        (percent(-0.00001, signed=True), "0.0%"),
        (percent(0.123, signed=True), "+12%"),
        (seconds(0.0412), "41 ms"),
        (change(Interval(0.012, -0.003, 0.027, 5)), "+1.2% (-0.3% to +2.7%)"),
        (change(Interval(0.012, -1, math.inf, 1)), "+1.2% (no interval)"),
        (listed("a"), "a"),
        (listed("abcde", most=3), "a, b and 3 more"),
        (printable("价格\x1b[2J\u202e"), "价格 [2J "),
    ],
)
def test_wording(written, expected):
    assert written == expected
