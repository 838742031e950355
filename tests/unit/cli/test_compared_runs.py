"""Between run directories, a verdict needs the same work, and one that a run withheld stays so."""

from dataclasses import replace

import pytest

from pgbenchctl.analysis.engine import EngineAnalysis
from pgbenchctl.analysis.sources.comparison import compare_sources
from pgbenchctl.analysis.sources.groups import PublishedSuite
from pgbenchctl.analysis.verdicts import Finding, Withholding
from pgbenchctl.control.comparisons import report_of_sources
from pgbenchctl.engines.registry import ANALYSES
from pgbenchctl.model.manifest import StoredInput
from pgbenchctl.model.options import ComparisonOptions, EngineName
from pgbenchctl.model.saved import StoredRun
from pgbenchctl.model.suite import scripts, setups
from pgbenchctl.model.warning import WarningCode
from tests.synthetic import run_of, steady, warnings_of

USUAL = {
    "setup": "CREATE TABLE t AS SELECT generate_series(1, :size) n;\n",
    "setup_name": "setup.sql",
    "dump": "1" * 64,
    "data": "2" * 64,
    "script": "\\set n random(1, 9)\nSELECT :n;\n",
    "weights": (1, 3),
    "variables": {"size": "10", "rows": "100"},
    "tries": 1,
    "options": {},
}


def script_run(**changes):
    given = USUAL | changes
    mix = zip(("a.sql", "b.sql"), given["weights"], (given["script"], "SELECT 2;"), strict=True)
    files = (
        setups.Input(given["setup_name"], "sql", "setup-1"),
        setups.Input("shop.dump", "archive", "setup-2"),
        setups.Input("rows.csv", "data", "data-1"),
    )
    test = scripts.ScriptTest(
        name="mix", writes=False, scripts=tuple(scripts.Script(*own) for own in mix)
    )
    suite = scripts.ScriptSuite(
        name="script",
        groups={},
        tests=(test,),
        dataset=setups.SetupData(bytes=1, scale=None, inputs=files),
        variables=given["variables"],
        max_tries=given["tries"],
    )
    inputs = {
        "setup-1": StoredInput(text=given["setup"]),
        "setup-2": StoredInput(path="shop.dump", sha256=given["dump"]),
        "data-1": StoredInput(path="rows.csv", sha256=given["data"]),
    }
    run = run_of({"mix": [steady(1)]}, suite=suite, inputs=inputs)
    options = {"engine": EngineName.PGBENCH, "prepared": False} | given["options"]
    return replace(run, options=replace(run.options, **options))


def sources(*runs):
    return [StoredRun(f"run{n}", f"run{n}", run) for n, run in enumerate(runs, start=1)]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"setup": USUAL["setup"] + "CREATE INDEX ON t (n);\n"}, "setup "),
        ({"dump": "3" * 64}, "+ 333333333333"),
        ({"data": "3" * 64}, "data rows.csv 222222222222 -> 333333333333"),
        ({"script": USUAL["script"].replace("9", "9000")}, "script a.sql "),
        ({"weights": (3, 1)}, "weights 1:3 -> 3:1"),
        ({"variables": {"size": "20"}}, "variable size 10 -> 20"),
        ({"variables": {"size": "10", "more": "1"}}, "variable more none -> 1"),
        ({"tries": 5}, "tries 1 -> 5"),
        ({"options": {"protocol": "extended"}}, "protocol simple -> extended"),
        ({"options": {"prepared": True}}, "protocol simple -> prepared"),
    ],
)
def test_runs_with_other_setups_get_no_verdict(changes, said):
    report = report_of_sources(sources(script_run(), script_run(**changes)), ComparisonOptions())
    result = report.tests[0].results[1]
    assert (result.ratio, result.interval, result.verdict) == (1, None, "inconclusive")
    assert result.withheld == ("setups-differ",)
    assert said in warnings_of(report)["setups-differ"]


@pytest.mark.parametrize(
    "changes",
    [
        {"setup_name": "renamed.sql"},
        {"script": "-- A note.\n\n" + USUAL["script"].rstrip()},
        {"weights": (25, 75)},
        {"variables": {"size": "10", "rows": "999"}},
        {"options": {"protocol": "simple"}},
    ],
)
def test_what_changes_no_work_is_no_difference(changes):
    report = report_of_sources(sources(script_run(), script_run(**changes)), ComparisonOptions())
    assert report.tests[0].results[1].verdict == "equivalent"


class DoubtingFastArms(EngineAnalysis):
    """It withholds the verdict of an arm that is suspiciously fast in the first test."""

    def check(self, run, draft):
        results = [result for result in draft.tests[0].results if (result.ratio or 1) > 2]
        if results:
            yield Finding(
                WarningCode.RESULTS_DIFFER, "Other rows.", list(map(Withholding, results))
            )


@pytest.mark.parametrize(
    ("rates", "own_base", "base", "doubted"),
    [
        ((1, 7), None, "1", 1),
        ((1, 7), None, "3", 1),
        ((1, 7), None, "2", 2),
        ((7, 1), "B", "3", 0),
    ],
    ids=["paired", "against another run", "as the base", "a run with its own base"],
)
def test_a_verdict_that_a_run_withheld_does_not_come_back(rates, own_base, base, doubted):
    first = run_of({"x": [*map(steady, rates)], "y": [*map(steady, rates)]})
    first = replace(first, options=replace(first.options, base=own_base))
    second = run_of({"x": [steady(2)], "y": [steady(2)]})
    engines = {**ANALYSES, EngineName.NATIVE: DoubtingFastArms()}
    suite = PublishedSuite({"both": "both tests"}, {}, {"x": "both", "y": "both"})
    options = ComparisonOptions(base=base)
    report = compare_sources(sources(first, second), engines, [suite], options, "2026-01-01")
    x, y, mean = (row.results[doubted] for row in report.rows())
    assert x.ratio
    assert x.withheld == mean.withheld == ("results-differ",)
    assert x.verdict == mean.verdict == "inconclusive"
    assert y.verdict in ("slower", "faster")
