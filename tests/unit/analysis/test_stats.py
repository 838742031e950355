import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as reference

from pgbenchctl.analysis import stats

log_ratios = st.lists(st.integers(-500, 500).map(lambda n: n / 1000), min_size=3, max_size=30)


@given(log_ratios.filter(lambda values: len(set(values)) > 1))
def test_the_interval_is_scipys_t_interval(values):
    expected = reference.ttest_1samp(values, 0)
    found = stats.estimate(values)
    assert found.p_value == pytest.approx(expected.pvalue)
    assert found.interval == pytest.approx(tuple(map(math.exp, expected.confidence_interval())))


def test_two_rounds_give_a_ratio_and_no_interval():
    found = stats.estimate([math.log(0.5), math.log(0.5)])
    assert (found.ratio, found.interval) == (0.5, None)


def test_holm_steps_down_and_stops_at_the_first_miss():
    assert stats.holm([0.04, 0.001, None, 0.016, 0.03]) == [False, True, False, True, False]
    assert stats.holm([0.04, 0.001, 0.02]) == [True, True, True]
