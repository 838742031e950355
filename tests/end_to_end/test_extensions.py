"""An extension's versions as arms, on a prebuilt server, and which tests reach their change."""

import json

import pytest

from benchmarks.support import LEAN, SMALLEST
from tests.end_to_end.commands import codes, direct, sweep
from tests.extensions import write_extension, write_versions
from tests.miniature import needs_build_tools, state_of

pytestmark = [pytest.mark.slow, needs_build_tools]


def test_two_versions_run_their_own_code_in_new_layouts(tmp_path, prefix):
    tests = {
        "spin": {"sql": "SELECT spin()"},
        "untimed": {"before": "SELECT turns()", "sql": "SELECT 1", "after": "SELECT spin()"},
    }
    (tmp_path / "t.sql").write_text("CREATE TABLE t AS SELECT turns();")
    (tmp_path / "s.yml").write_text(json.dumps({"setup": "t.sql", "tests": tests}))
    flags = write_versions(tmp_path / "spinner", 100_000, 2_000_000)
    before = state_of(prefix / "share"), state_of(prefix / "lib")
    run = sweep(tmp_path, "18.4", *flags, f"--suite={tmp_path}/s.yml", "--profile=smoke", *LEAN)

    assert run.compared["spin"]["ratio"] < 0.5
    functions = {own["name"]: own["tests"] for own in run.report["reach"][0]["functions"]}
    assert functions == {"spin": ["spin"], "turns": []}
    assert [arm["relinked_modules"] for arm in run.report["arms"]] == [["spinner"]] * 2
    assert len({sample["layout"] for sample in run.samples}) > 2
    assert (state_of(prefix / "share"), state_of(prefix / "lib")) == before


def test_an_extension_that_no_test_calls_is_not_cleared_and_that_is_cached(tmp_path, cache):
    flag = f"--extension={write_extension(tmp_path / 'spinner')}"
    words = ["sweep", "18.4", flag, *SMALLEST, "--fail-below=0.01", "--format=json"]
    report = json.loads(direct(*words, "--out", tmp_path / "run", status=4).stdout)
    assert report["summary"].startswith("No test reaches the change in spinner")
    assert "give --queries a statement that runs" in codes(report)["patch-not-reached"]
    assert report["arms"][1]["settings"]["shared_preload_libraries"] == "spinner"

    # The second sweep believes what the first one cached.
    (trace,) = (own for own in cache.glob("builds/*/*-trace-*") if "point-query" in own.read_text())
    trace.write_text(json.dumps({"ran": {"point-query": list(range(10))}}))
    again = json.loads(direct(*words, "--out", tmp_path / "again", status=4).stdout)
    assert again["reach"][0]["functions"][0]["tests"] == ["point-query"]


def test_an_extension_that_does_not_compile(tmp_path):
    directory = write_extension(tmp_path / "spinner", turns="many")
    words = ["sweep", "18.4", f"--extension={directory}", *SMALLEST, "--out", tmp_path / "run"]
    said = direct(*words, status=3).stderr
    assert "spinner does not compile" in said
    assert "spinner.c:" in said
    assert not (tmp_path / "run").exists()
