"""An extension's versions as arms, on a prebuilt server, and which tests reach their change."""

import json

import pytest

from benchmarks.support import LEAN, SMALLEST
from tests.end_to_end.commands import codes, direct, recipe_sweep
from tests.extensions import write_extension, write_versions
from tests.miniature import needs_build_tools, state_of
from tests.recipes import Command, runs

pytestmark = [pytest.mark.slow, needs_build_tools]
LOADED = Command("Test an extension", "spinner$")
TWO_VERSIONS = Command("Test an extension", "spinner@HEAD")


@pytest.fixture
def work(tmp_path):
    """Return a working directory beside that of the extension."""
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@runs(TWO_VERSIONS)
def test_two_versions_run_their_own_code_in_new_layouts(tmp_path, work, prefix):
    tests = {
        "spin": {"sql": "SELECT spin()"},
        "untimed": {"before": "SELECT turns()", "sql": "SELECT 1", "after": "SELECT spin()"},
    }
    (work / "t.sql").write_text("CREATE TABLE t AS SELECT turns();")
    (work / "mine.yml").write_text(json.dumps({"setup": "t.sql", "tests": tests}))
    write_versions(tmp_path / "spinner", 100_000, 2_000_000)
    before = state_of(prefix / "share"), state_of(prefix / "lib")
    run = recipe_sweep(TWO_VERSIONS, "--profile=smoke", *LEAN, cwd=work)

    assert run.compared["spin"]["ratio"] < 0.5
    functions = {own["name"]: own["tests"] for own in run.report["reach"][0]["functions"]}
    assert functions == {"spin": ["spin"], "turns": []}
    assert [arm["relinked_modules"] for arm in run.report["arms"]] == [["spinner"]] * 2
    assert len({sample["layout"] for sample in run.samples}) > 2
    assert (state_of(prefix / "share"), state_of(prefix / "lib")) == before


@runs(LOADED)
def test_an_extension_that_no_test_calls_is_not_cleared_and_that_is_cached(tmp_path, work, cache):
    write_extension(tmp_path / "spinner")
    words = [*SMALLEST, "--fail-below=0.01"]
    report = recipe_sweep(LOADED, *words, cwd=work, status=4).report
    assert report["summary"].startswith("No test reaches the change in spinner")
    assert "give --queries a statement that runs" in codes(report)["patch-not-reached"]
    assert report["arms"][1]["settings"]["shared_preload_libraries"] == "spinner"

    # The second sweep believes what the first one cached.
    (trace,) = (own for own in cache.glob("builds/*/*-trace-*") if "point-query" in own.read_text())
    trace.write_text(json.dumps({"ran": {"point-query": list(range(10))}}))
    again = recipe_sweep(LOADED, *words, cwd=work, status=4).report
    assert again["reach"][0]["functions"][0]["tests"] == ["point-query"]


def test_an_extension_that_does_not_compile(tmp_path):
    directory = write_extension(tmp_path / "spinner", turns="many")
    words = ["sweep", "18.4", f"--extension={directory}", *SMALLEST, "--out", tmp_path / "run"]
    said = direct(*words, status=3).stderr
    assert "spinner does not compile" in said
    assert "spinner.c:" in said
    assert not (tmp_path / "run").exists()
