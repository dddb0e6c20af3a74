import math
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sexp_rgp.estimates import estimate, paired_difference

LARGEST, INF = sys.float_info.max, math.inf


def test_the_interval_is_students():
    found = estimate([1, 2, 3, 4, 5])
    assert found == (3.0, pytest.approx(math.sqrt(0.5)), 5)
    assert (found.low, found.high) == pytest.approx((1.036757, 4.963243))


@pytest.mark.parametrize("count", [3, 10, 200])
def test_intervals_cover_a_known_mean_as_often_as_they_claim(count):
    trials = map(estimate, np.random.default_rng(count).normal(7.0, 3.0, (1000, count)))
    assert 930 <= sum(found.low <= 7.0 <= found.high for found in trials) <= 970


@pytest.mark.parametrize("value", [0.1, -1e-320, LARGEST, -INF])
def test_equal_values_have_no_error(value):
    found = estimate([value] * 7)
    assert (*found, found.low, found.high) == (value, 0.0, 7, value, value)


def test_one_sample_bounds_nothing():
    found = estimate([2.0])
    assert (*found, found.low, found.high) == (2.0, 0.0, 1, -INF, INF)


@pytest.mark.parametrize(
    ("values", "mean", "error"),
    [
        ([LARGEST, LARGEST / 2], 0.75 * LARGEST, 0.25 * LARGEST),
        ([LARGEST, -LARGEST], 0.0, LARGEST),
        ([1e-200, 3e-200], 2e-200, 1e-200),
        ([1.0, INF], INF, INF),
        ([1.0, -INF], -INF, INF),
        ([INF, -INF], -INF, INF),
    ],
)
def test_extreme_values(values, mean, error):
    assert estimate(values)[:2] == pytest.approx((mean, error), rel=1e-12, abs=0)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(st.floats(allow_nan=False), st.floats(allow_nan=False)), min_size=1))
def test_nothing_overflows_or_is_nan(pairs):
    first, second = zip(*pairs, strict=True)
    for found in estimate(first), paired_difference(first, second):
        assert found.low <= found.mean <= found.high
        assert found.standard_error >= 0


def test_pairing_takes_out_the_luck_that_is_shared():
    assert paired_difference([11, 102, -INF], [10, 100, -INF]) == estimate([1, 2, 0])
