"""What a report says of builds, and of a script's statements."""

from dataclasses import replace

import pytest

from pgbenchctl.analysis.gate import exit_status
from pgbenchctl.model.options import EngineName
from pgbenchctl.model.server import AppliedPatch, Compiled, Source
from tests.rendering import render, summary_of
from tests.synthetic import SCHEDULE, arm, report_of, report_on, run_of, steady, warnings_of

SLIGHTLY_SLOWER = {"point-query": [steady(1), steady(0.985)]}


def compiled(name, cflags="-O2", obstacle=None, **fields):
    source = Source("git", "postgres.git", "master", "c0ffee" * 7, False, None, "tree")
    record = {"source": source, "patches": [], "compiler": "gcc 12", "cflags": cflags}
    record |= {"ldflags": "", "configure": [], "not_relinked_because": obstacle}
    record |= {"key": name, "modules": "", **fields.pop("record", {})}
    record = Compiled(**record, cached=False, seconds=60, incremental=False)
    build = {"cflags": f"-Wall -g {cflags}"}
    return arm(
        name, compiled=record, relinked=not obstacle, build=build, binary_sha256=name, **fields
    )


@pytest.mark.parametrize(
    ("other", "codes"),
    [
        (compiled("B"), set()),
        (compiled("B", "-O2 -fno-plt"), {"builds-differ"}),
        (compiled("B", "-O2 -O0"), {"builds-differ", "unoptimised"}),
        (compiled("B", "-DX"), {"builds-differ", "unoptimised"}),
        (
            compiled("B", record={"key": "A", "patches": [AppliedPatch("docs.patch", "00")]}),
            {"same-build"},
        ),
        (compiled("B", record={"modules": "other"}), set()),
        (
            compiled("B", record={"modules": "other"}, settings={"shared_preload_libraries": "x"}),
            {"module-layout", "settings-differ"},
        ),
        (compiled("B", obstacle="LTO"), {"code-layout"}),
        (compiled("B", settings={"debug_assertions": "on"}), {"assertions", "settings-differ"}),
        (arm("B", build={"cflags": "-O2"}), {"prebuilt-against-compiled", "code-layout"}),
    ],
)
def test_warnings_about_builds(other, codes):
    report = report_of(SLIGHTLY_SLOWER, arms=[compiled("A"), other])
    assert set(warnings_of(report)) == codes
    assert ("may be code layout" in summary_of(report)) == any("layout" in code for code in codes)


def test_a_base_for_each_build():
    arms = [arm(name, build_name=build) for name, build in zip("ABCD", "xyxy", strict=True)]
    report = report_of({"point-query": [steady(1)] * 4}, within="build", arms=arms)
    assert [result.base for result in report.tests[0].results] == [None, None, "A", "B"]


def script_report(latencies, broken=lambda sample: False):
    """`latencies` has, by statement, each arm's milliseconds as pgbench printed them."""
    run = run_of({"mine.sql": [steady(1), steady(1)]})
    whole = [replace(s, invalid="a client aborted") if broken(s) else s for s in run.samples]
    statements = [
        replace(
            s, statement=label, work=1, seconds=ms[s.arm == "B"] / 1000, resolution_seconds=5e-7
        )
        for s in whole
        for label, ms in latencies.items()
        if not s.invalid
    ]
    run = replace(
        run,
        samples=whole + statements,
        options=replace(run.options, engine=EngineName.PGBENCH, suite="script"),
        schedule=replace(SCHEDULE, client="pgbench 18.4"),
    )
    return report_on(run)


def test_rounding_alone_never_gives_a_verdict():
    report = script_report(
        {
            "#1 BEGIN": (0.010, 0.011),
            "#2 SELECT 1": (0.010, 0.010),
            "#3 SELECT 1": (0.010, 0.020),
            "#4 SELECT 1": (1.000, 1.001),
            "#5 SELECT 1": (1.100, 1.000),
        }
    )
    rows = report.tests[1:]
    verdicts = [row.results[1].verdict for row in rows]
    assert verdicts == ["inconclusive", "inconclusive", "slower", "equivalent", "faster"]
    low, high = rows[0].results[1].interval
    assert low <= 0.0095 / 0.0115 + 0.002 and high >= 1
    assert (rows[2].name, rows[2].unit) == ("mine.sql #3 SELECT 1", "ms")
    assert rows[2].results[1].value == pytest.approx(0.020)
    assert "For 3 statements" in warnings_of(report)["latency-rounded"]


def test_an_aborted_round_takes_the_statements_with_it():
    report = script_report({"#1 SELECT": (1, 2)}, lambda s: (s.arm, s.round) == ("B", 2))
    result = report.tests[1].results[1]
    assert (result.verdict, result.samples[1]) == ("failed", None)


def test_long_statements_fit_a_mail():
    report = script_report({"#1 SELECT " + "column, " * 20: (63115.157, 1), "#2 END": (0.1, 0.1)})
    lines = render(report, "text").splitlines()
    assert max(map(len, lines)) <= 72
    assert any(line.startswith("#2 END") and "0.100" in line for line in lines)


def test_the_gate_does_not_wait_for_a_statement_that_rounding_hides():
    assert exit_status(script_report({"#1 BEGIN": (0.012, 0.012)}), 0.95) == 0
    assert exit_status(script_report({"#1 BEGIN": (0.012, 0.030)}), 0.95) == 1
    assert exit_status(script_report({"#1 SELECT": (0.050, 0.052)}), 0.95) == 4
