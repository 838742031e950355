"""What a report says of builds, and of a script's statements."""

from dataclasses import replace

import pytest

from pgbenchctl.analysis.diagnostics.bisection.speeds import sweep_speeds
from pgbenchctl.control.comparisons import report_of_sources
from pgbenchctl.model.options import ComparisonOptions, EngineName
from pgbenchctl.model.saved import StoredRun
from pgbenchctl.model.server import AppliedPatch, ClientChange, Compiled, InstalledKeys, Source
from tests.rendering import render, summary_of
from tests.synthetic import (
    SCHEDULE,
    arm,
    exit_status,
    report_of,
    report_on,
    run_of,
    steady,
    warnings_of,
)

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


BASE = compiled("A", record={"installed": InstalledKeys("s", "m"), "clients": {"libpq": "1"}})
UNREACHED = ("inconclusive", ("patch-not-reached",))


def patched(server, modules="m", clients=(), changes_server=True, **fields):
    """Its patch changes these clients, and leaves these hashes of what is installed."""
    record = {
        "patches": [AppliedPatch("x.patch", "00")],
        "installed": InstalledKeys(server, modules),
    }
    record["clients"] = {"libpq": "2" if "libpq" in clients else "1"}
    if clients:
        record["client_changes"] = [ClientChange("x.patch", "00", clients, changes_server)]
    return compiled("B", record=record | fields.pop("record", {}), **fields)


def other_commit(server, **fields):
    source = replace(BASE.compiled.source, commit="beef" * 10, tree="other")
    record = {"source": source, "installed": InstalledKeys(server, "m"), "clients": {"libpq": "2"}}
    return compiled("B", record=record, **fields)


@pytest.mark.parametrize(
    ("other", "verdict", "said"),
    [
        (patched("new"), ("equivalent", ()), None),
        (patched("s", clients=["libpq"], changes_server=False), UNREACHED, "differ in libpq"),
        (patched("s"), UNREACHED, "code that this build leaves out"),
        (patched("s", modules="new"), UNREACHED, "differ in loadable modules"),
        (patched("new", clients=["libpq"]), UNREACHED, "x.patch changes libpq"),
        # An earlier patch of the series, or a flag, changed the server.
        (patched("new", clients=["psql"], changes_server=False), UNREACHED, "changes psql"),
        (patched("new", clients=["psql"]), ("equivalent", ()), "x.patch changes psql"),
        (other_commit("s"), UNREACHED, "differ in libpq"),
        (other_commit("new"), ("equivalent", ()), "also differ in libpq"),
        (other_commit("new", version="19.0"), ("equivalent", ()), None),
        (patched("s", record={"key": "A"}), ("inconclusive", ("same-build",)), None),
        # A run of an earlier release has only the hash of the binary.
        (replace(patched("", record={"installed": None}), binary_sha256="A"), UNREACHED, "same"),
    ],
)
def test_what_never_ran_is_not_equivalent(other, verdict, said):
    report = report_of({"point-query": [steady(1)] * 2}, arms=[BASE, other])
    result = report.tests[0].results[1]
    assert (result.verdict, result.withheld) == verdict
    assert result.interval
    message = warnings_of(report).get("patch-not-reached")
    assert said in message if said else not message


@pytest.mark.parametrize(("clients", "verdict"), [([], ("equivalent", ())), (["libpq"], UNREACHED)])
def test_what_never_ran_is_not_equivalent_between_two_runs(clients, verdict):
    arms = BASE, patched("new", clients=clients)
    runs = [StoredRun(own.name, own.name, run_of({"scan": [steady(1)]}, [own])) for own in arms]
    result = report_of_sources(runs, ComparisonOptions()).tests[0].results[1]
    assert (result.verdict, result.withheld) == verdict


def test_a_patch_to_a_client_is_not_equivalent_to_an_installed_server():
    arms = [arm("A"), patched("s", clients=["pgbench"], changes_server=False)]
    result = report_of({"point-query": [steady(1)] * 2}, arms=arms).tests[0].results[1]
    assert (result.verdict, result.withheld) == UNREACHED


@pytest.mark.parametrize(
    ("other", "same_server", "fixed_layout"),
    [
        (other_commit("new"), False, False),
        (other_commit("s"), True, False),
        (other_commit("new", obstacle="LTO"), False, True),
        (patched("s", modules="new", settings={"shared_preload_libraries": "x"}), False, True),
        (
            patched(
                "new",
                record={"installed": InstalledKeys("new", "new", plpgsql_layout="moved")},
                settings={"shared_preload_libraries": "x"},
            ),
            False,
            True,
        ),
    ],
)
def test_what_a_bisection_learns_of_two_builds(other, same_server, fixed_layout):
    speeds = sweep_speeds(report_of(SLIGHTLY_SLOWER, arms=[BASE, other]), lambda row: True)
    assert (speeds.same_server, speeds.fixed_layout) == (same_server, fixed_layout)


@pytest.mark.parametrize(
    ("compiler", "said"),
    [
        ("x86_64-conda-linux-gnu-cc (conda-forge gcc 14.3.0-19) 14.3.0", "gcc 14.3.0"),
        ("Debian clang version 14.0.6", "clang 14.0.6"),
        ("gcc (GCC) 11.4.1 20230605 (Red Hat 11.4.1-2)", "gcc 11.4.1"),
        ("gcc-12 (Debian 12.2.0-14+deb12u1) 12.2.0", None),
        (None, None),
    ],
)
def test_the_compilers_of_prebuilt_servers_are_compared(compiler, said):
    arms = [
        arm(name, banner=own and f"PostgreSQL 18.4 on x86_64-linux, compiled by {own}, 64-bit")
        for name, own in (("A", "gcc (Debian 12.2.0-14) 12.2.0"), ("B", compiler))
    ]
    message = warnings_of(report_of(SLIGHTLY_SLOWER, arms=arms)).get("builds-differ")
    assert f"compiler gcc 12.2.0 -> {said}." in message if said else not message


def test_the_flag_that_early_releases_need_is_no_difference():
    early = compiled("B", record={"configure": ["CPPFLAGS=-DU_DEFINE_FALSE_AND_TRUE=1"]})
    assert not warnings_of(report_of(SLIGHTLY_SLOWER, arms=[compiled("A"), early]))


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
