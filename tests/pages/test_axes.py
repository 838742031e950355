import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgbenchctl.analysis.model.result import Result
from pgbenchctl.report.charts import axes


def results(*ratios, width=None):
    return [
        Result("B", base="A", ratio=ratio, interval=width and (ratio / width, ratio * width))
        for ratio in ratios
    ]


@pytest.mark.parametrize("outlier", [2.47, 0.3])
def test_one_outlier_does_not_flatten_the_rest(outlier):
    axis = axes.for_ratios(results(0.97, 1.01, 1.04, outlier, width=1.01), 0.02)
    assert not axis.holds(outlier)
    assert axis.share(1.04) - axis.share(0.97) > 0.6


@pytest.mark.parametrize(
    "ratios", [(2.47,), (2.1, 2.3, 2.47), (1.0, 2.3, 2.4, 2.5), (1.001, 1.002, 1.15)]
)
def test_changes_that_are_usual_or_moderate_are_no_outliers(ratios):
    assert all(map(axes.for_ratios(results(*ratios), 0.02).holds, ratios))


def test_a_mean_that_follows_an_outlier_is_cut_off_with_it():
    assert not axes.for_ratios(results(1, 1.01, 2.47), 0.02, results(1.36)).holds(1.36)


def test_one_huge_interval_does_not_flatten_the_rest():
    axis = axes.for_ratios(results(0.98, 1, 1.02, width=1.01) + results(1, width=9), 0.02)
    assert axis.holds(1.02 * 1.01)
    assert axis.high < 1.1


def test_a_failed_result_has_no_say():
    failed = Result("B", base="A", ratio=1.2, verdict="failed")
    assert not axes.for_ratios([*results(1), failed], 0.02).holds(1.2)


@given(
    st.lists(st.floats(1e-6, 1e6), max_size=9),
    st.floats(1, 1e9),
    st.floats(1e-4, 0.49),
    st.integers(4, 8),
)
def test_an_axis_holds_the_base_and_the_margin_and_never_0(ratios, width, margin, most):
    axis = axes.for_ratios(results(*ratios, width=width), margin)
    assert 0 < axis.low < 1 - margin < 1 + margin < axis.high
    assert 1 in axis.ticks(most)
    assert len(axis.ticks(most)) <= most + 1
