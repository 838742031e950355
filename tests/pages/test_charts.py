import re
from dataclasses import replace
from xml.etree import ElementTree

from pgbenchctl.analysis.model.result import Observation
from pgbenchctl.engines.insert.report import timeline
from pgbenchctl.model import upkeep
from pgbenchctl.model.status import State, Status
from pgbenchctl.report.charts import bins, ratios, rounds, trend
from pgbenchctl.report.document import Chart, Medium
from pgbenchctl.report.engine import Context, EngineReport
from tests.pages.reports import VERSIONS, varied, with_seconds
from tests.rendering import render
from tests.synthetic import arm, report_of, steady


def words(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())


def charts(report, section=ratios.section):
    blocks = section(Context(report, EngineReport(), Medium.PAGE))
    return [block for block in blocks if isinstance(block, Chart)]


def test_a_chart_stands_alone_and_gives_the_figure_of_its_outlier():
    chart = charts(varied(["old", "new"]))[0]
    for text in map(words, (chart.svg, chart.narrow_svg)):
        assert "new relative to old" in text
        assert "does not start at 0" in text
        assert re.search(r"hot-points 2\.4\d\d", text)
        assert "beyond the axis" in text
        assert "The mean includes hot-points" in text


def test_a_chart_owns_up_to_failures_missing_intervals_and_an_unfinished_run():
    text = words(charts(varied(["old", "new"], rounds=2, status=Status(State.RUNNING)))[1].svg)
    assert "scan ✗ failed" in text
    assert "no interval: may be noise" in text
    assert "95%" not in text
    assert text.startswith("PROVISIONAL")


def test_a_chart_names_postgresql_and_has_the_caveats_of_its_own_tests_alone():
    def extra(test, *_):
        client_seconds = 0.9 if test == "point-query" else 0.1
        return {"counters": {"client_cpu_seconds": client_seconds, "server_cpu_seconds": 0.3}}

    rates = {name: [steady(1)] * 2 for name in ("point-query", "hot-points", "update-one")}
    reads, writes = (words(chart.svg) for chart in charts(report_of(rates, extra=extra)))
    assert "PostgreSQL 18.4" in reads and "PostgreSQL 18.4" in writes
    assert "in point-query, the client used more CPU than the server" in reads
    assert "client used" not in writes


def test_long_names_stay_apart_in_a_key():
    names = [f"shared_buffers=128MB work_mem={size}MB effective_cache_size=4GB" for size in (4, 8)]
    report = varied(names)
    chart, _ = rounds.charts(Context(report, EngineReport(), Medium.PAGE), report.tests[0])
    assert all(name in words(chart.svg) for name in names)


def test_a_trend_has_a_scale_on_both_sides_of_1():
    arms = [arm(name, version=name) for name in VERSIONS[:3]]
    report = report_of({"t": [steady(1), steady(1.2), steady(1.6)]}, arms=arms)
    (chart,) = charts(report, trend.section)
    assert re.search(r" 0\.9 1 1\.1 | 0\.8 1 1\.2 ", words(chart.svg))


def test_each_base_has_its_own_chart():
    arms = [arm(name, config=name[0]) for name in ("a1", "a2", "b1", "b2")]
    report = report_of({"point-query": [steady(1)] * 4}, within="config", arms=arms)
    first, second = (words(chart.svg) for chart in charts(report))
    assert "a2 relative to a1" in first
    assert "b2 relative to b1" in second


def test_a_trend_is_in_the_order_of_versions_and_names_what_moves_a_mean():
    versions = ["10.23", "19.0", "9.6.24", "19beta1"]
    assert list(trend.lineages(varied(versions, versions))) == [(0, [2, 0, 3, 1])]
    (chart,) = charts(varied(VERSIONS), trend.section)
    assert "moving a mean: hot-points" in words(chart.svg)


def test_no_trend_joins_arms_of_one_version():
    assert not list(trend.lineages(varied("abc", ["18.4"] * 3)))
    report = varied("abcdef", ["16.1", "17.1", "18.1"] * 2)
    report.arms = [
        replace(arm, name=arm.version, server=arm.version, config=f"c{number // 3}")
        for number, arm in enumerate(report.arms)
    ]
    report.pairs = lambda: [(number, 0) for number in range(1, 6)]
    assert list(trend.lineages(report)) == [(0, [0, 1, 2]), (0, [3, 4, 5])]


def test_a_stall_of_one_second_survives_binning():
    parts = bins.binned([1000] * 3000 + [0] + [1000] * 4199, 0, 7200, 52)
    assert [(part.start, part.end) for part in parts if part.low == 0] == [(2964, 3016)]
    assert parts[-1].end == 7200


def test_a_vacuum_between_two_looks_is_marked():
    times, running, finished = [0, 1, 2, 3, 4, 5], [0, 0, 0, 1, 1, 0], [0, 1, 1, 1, 1, 2]
    assert upkeep.spans(times, running, finished) == [[0, 1], [2, 5]]


def test_two_hours_make_a_small_chart_that_reaches_the_slowest_statement():
    report = with_seconds(varied(["old", "new"]), 7200, stall=3000)
    old, new = timeline.charts(report.tests[0], "", "")
    assert (old.name, new.name) == ("hot-points on old, 1 client", "hot-points on new, 1 client")
    assert len(new.svg) < 30_000
    assert re.search(r"maximum response time.* 1000 vacuum", words(new.svg))


def test_the_page_has_observations_patterns_and_the_next_step():
    report = varied(["old", "new"])
    result = report.tests[0].results[1]
    result.why, result.pattern = [Observation("plan", "Seq Scan -> Index Scan")], "They drift."
    page = render(report, "html")
    assert "Seq Scan -&gt; Index Scan" in page
    assert "They drift." in page
    assert "pgbenchctl explain RUN hot-points" in page


def test_other_pools_are_on_the_page():
    report = varied(["old", "new"])
    report.other_pools = [varied(["alone"])]
    assert "alone was measured alone" in render(report, "html")
