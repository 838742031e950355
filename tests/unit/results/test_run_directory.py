"""A run directory of each released format opens, whole."""

import json
import shutil

import pytest

from pgbenchctl.cli import main
from tests.paths import DATA


@pytest.fixture
def run(tmp_path):
    shutil.unpack_archive(DATA / "format-1.tar.gz", tmp_path)
    return tmp_path / "run"


def test_format_1_gives_the_figures_that_it_gave_when_it_was_written(run, capsys):
    written = json.loads((run / "report.json").read_text())
    assert main(["report", str(run), "--format=json"]) == 0
    now = json.loads(capsys.readouterr().out)
    assert [arm["settings"] for arm in now["arms"]] == [arm["settings"] for arm in written["arms"]]
    assert {test["schedule"] for test in now["tests"]} == {"interleaved", "serial"}
    for test, old in zip(now["tests"], written["tests"], strict=True):
        assert (test["name"], test["clients"]) == (old["name"], old["clients"])
        # The sweep was given --base 2, so the first arm has the ratio.
        ours, theirs = test["results"][0], old["results"][0]
        assert ours["samples"] == pytest.approx(theirs["samples"])
        assert ours["interval"] == pytest.approx(theirs["interval"])
        assert ours["verdict"] == theirs["verdict"]


@pytest.mark.parametrize(
    ("pattern", "damage", "expected"),
    [
        ("run.json", lambda text: text.replace('"format": 1', '"format": 99'), "upgrade"),
        ("run.json", lambda text: text[:50], "run.json is damaged"),
        ("**/round-0002-interleaved.jsonl", lambda text: text[:50], "line 1, is damaged"),
        ("**/arms/arm-02.json", lambda text: "{}", "arm-02.json is damaged: data_from is missing"),
        ("run.json", lambda text: text.replace('"unit"', '"x"'), "tests[0].unit is missing"),
        ("**/facts.json", lambda text: "[]", "facts.json is damaged: its content cannot be []"),
    ],
)
def test_damage_is_named(run, capsys, pattern, damage, expected):
    (path,) = run.glob(pattern)
    path.write_text(damage(path.read_text()))
    assert main(["report", str(run)]) == 2
    assert expected in capsys.readouterr().err


def test_a_missing_file_is_named(run, capsys):
    (run / "hosts/localhost/plan-001/facts.json").unlink()
    assert main(["report", str(run)]) == 2
    assert "plan-001 is damaged: facts.json is missing" in capsys.readouterr().err


def test_a_run_of_a_script_on_a_patch_series_opens(tmp_path, capsys):
    shutil.unpack_archive(DATA / "format-1-script.tar.gz", tmp_path)
    written = json.loads((tmp_path / "run/report.json").read_text())
    assert main(["report", str(tmp_path / "run"), "--format=json"]) == 0
    now = json.loads(capsys.readouterr().out)
    unrecorded = {"clients": {}, "client_changes": [], "installed": None}
    expected = [arm["compiled"] | unrecorded for arm in written["arms"]]
    for compiled in expected:
        compiled["source"]["commit_time"] = None
    assert [arm["compiled"] for arm in now["arms"]] == expected
    assert len(now["tests"]) == 28
    for test, old in zip(now["tests"], written["tests"], strict=True):
        assert (test["name"], test["unit"]) == (old["name"], old["unit"])
        assert test["results"][2]["interval"] == pytest.approx(old["results"][2]["interval"])


def test_a_resumed_run_on_two_hosts_opens(tmp_path, capsys):
    shutil.unpack_archive(DATA / "format-1-hosts.tar.gz", tmp_path)
    written = json.loads((tmp_path / "run/report.json").read_text())
    assert main(["report", str(tmp_path / "run"), "--format=json"]) == 0
    now = json.loads(capsys.readouterr().out)
    assert (now["rounds"], now["provisional"]) == (list(range(1, 13)), False)
    for part, old in zip([now, *now["hosts"]], [written, *written["hosts"]], strict=True):
        ours, theirs = (content["tests"][0]["results"][1]["interval"] for content in (part, old))
        assert ours == pytest.approx(theirs)
    assert "resumed" in {warning["code"] for warning in now["warnings"]}


# The first release wrote 0 for the counts that an engine does not record.
@pytest.mark.parametrize(
    ("kind", "tests", "unknown"),
    [
        ("sysbench", 2, ["retries", "failed_transactions"]),
        ("insert", 10, ["retries", "failed_transactions", "ignored_errors"]),
        ("budget", 2, ["retries", "failed_transactions"]),
    ],
)
def test_a_run_of_another_engine_suite_or_sizing_opens(tmp_path, capsys, kind, tests, unknown):
    shutil.unpack_archive(DATA / f"format-1-{kind}.tar.gz", tmp_path)
    written = json.loads((tmp_path / "run/report.json").read_text())
    assert main(["report", str(tmp_path / "run"), "--format=json"]) == 0
    now = json.loads(capsys.readouterr().out)
    assert (len(now["tests"]), now["rounds"]) == (tests, written["rounds"])
    for test, old in zip(now["tests"], written["tests"], strict=True):
        ours, theirs = test["results"][1], old["results"][1]
        assert (test["name"], ours["verdict"]) == (old["name"], theirs["verdict"])
        assert ours["interval"] == pytest.approx(theirs["interval"])
        expected = theirs["metrics"] | dict.fromkeys(unknown)
        assert {key: ours["metrics"][key] for key in expected} == pytest.approx(expected)


def test_resume_keeps_the_sweeps_gate(run):
    assert main(["resume", str(run)]) == 0
    manifest = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(manifest | {"fail_below": 1}))
    assert main(["resume", str(run)]) in (1, 4)
