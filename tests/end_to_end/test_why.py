"""Changes with a known cause, in the report and under `explain`."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from benchmarks.support import LEAN
from tests.end_to_end.commands import direct, sweep

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("why")]
SORTING = "read-only_range=10000"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("why")
    arms = [
        {"server": "18.4", "name": name, "set": {"work_mem": "64MB", **own}}
        for name, own in {
            "base": {},
            "no index-only scans": {"enable_indexonlyscan": "off"},
            "spilling": {"work_mem": "64kB"},
        }.items()
    ]
    tests = ["*covered*", "point-query", "read-only_range=10*", "update-index"]
    # With some seeds, `explain` draws a range at the table's end, which is too short to spill.
    (directory / "e.yml").write_text(json.dumps({"arms": arms, "tests": tests, "seed": 1}))
    return sweep(directory, f"--file={directory}/e.yml", "--profile=smoke", "--rows=30000", *LEAN)


def observations(run, arm, kind):
    found = {
        test["name"]: [
            observation
            for observation in test["results"][arm].get("why", [])
            if observation["kind"] == kind
        ]
        for test in run.report["tests"]
    }
    return {name: own for name, own in found.items() if own}


def test_the_plan_change_is_named_on_the_covered_tests_alone(run):
    found = observations(run, 1, "plan")
    assert set(found) == {f"{a}-covered-{b}" for a in ("points", "range") for b in ("pk", "si")}
    assert all(own[0]["text"].startswith("Plan: Index Only Scan") for own in found.values())
    assert "Index Only Scan -> Index Scan" in (run.path / "report.txt").read_text()


def test_a_spill_is_traced_to_the_statements_that_sort(run):
    found = observations(run, 2, "spill")
    assert {
        name: [observation["statement"] for observation in own] for name, own in found.items()
    } == {SORTING: ["order", "distinct"]}
    assert observations(run, 2, "io")[SORTING][0]["text"].startswith("Temporary files: 0 ->")


def test_explain_rebuilds_a_moved_run_and_shows_both_ranges(run, tmp_path):
    moved = shutil.copytree(run.path, tmp_path / "moved")
    done = direct("explain", moved, SORTING, "--repeats=3", "--perf", "--seconds=0.5")
    assert "external merge" in done.stdout and "quicksort" in done.stdout
    assert re.search(r"quicksort, [\d,]+ kB in", done.stdout)
    assert max(map(len, done.stdout.splitlines())) <= 72
    (directory,) = (moved / "explain").iterdir()
    found = json.loads((directory / "explain.json").read_text())
    by_statement = {
        (statement["label"], statement["range"]): statement["results"]
        for statement in found["statements"]
    }
    assert list(by_statement) == [
        ("point", None),
        *((label, n) for label in ("range", "sum", "order", "distinct") for n in (10_000, 100_000)),
    ]
    base, _, spilling = by_statement["order", 10_000]
    assert base["plan"]["Plan"]["Actual Rows"] == spilling["plan"]["Plan"]["Actual Rows"] > 0
    assert base["counts"]["temp_blocks_written"] == 0 < spilling["counts"]["temp_blocks_written"]
    assert not {"arm-changed", "test-failed"} & {warning["code"] for warning in found["warnings"]}

    profile = found["profiles"][1]
    writing = next(
        function for function in profile["functions"] if function["name"].startswith("FileWrite")
    )
    assert writing["base_us"] == 0 < writing["arm_us"]
    assert "ExecSort" in "".join(
        ElementTree.parse(directory / profile["flame_graph"]).getroot().itertext()
    )
    # Only the opening differs, whose commands name the run directory.
    texts = direct("report", moved).stdout, (run.path / "report.txt").read_text()
    assert len({text.partition("\n\n")[2] for text in texts}) == 1


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("point-qeury", "did you mean point-query"),
        ("point-query --seconds 3", "it is for --perf"),
        ("point-query --clients 4", "it had 1"),
        ("point-query --repeats many", "--repeats: cannot use"),
        ("point-query --base nobody", "no arm is named"),
    ],
)
def test_explain_refuses_before_it_starts(run, words, expected):
    assert expected in direct("explain", run.path, *words.split(), status=2).stderr
    assert not (run.path / "explain").exists()
