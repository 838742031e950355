"""`runs`, `history` and `latest` read a folder of run directories, whatever else is in it."""

import json
import shutil

import pytest

from pgbenchctl.cli import main
from tests.paths import DATA


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """It has two runs of format 1 whose names mislead, a damaged one, and a stray file."""
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(DATA / "format-1.tar.gz", tmp_path)
    manifest = json.loads((tmp_path / "run/run.json").read_text())
    for name, day in (("a", "02"), ("b/deep", "01"), ("broken", None)):
        copy = shutil.copytree("run", tmp_path / "pgbenchctl-runs" / name)
        own = manifest | {"id": name, "created": f"2026-05-{day}T00:00:00+00:00"}
        (copy / "run.json").write_text(json.dumps(own) if day else "{")
    (tmp_path / "pgbenchctl-runs/notes.txt").write_text("Not a run.")
    return tmp_path / "pgbenchctl-runs"


def printed(capsys, *words):
    assert main([*words, "--format=json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_runs_are_listed_by_date_and_the_latest_is_the_last(folder, capsys):
    runs = printed(capsys, "runs")["runs"]
    assert [(run["id"], run["state"]) for run in runs] == [
        (None, "damaged"),
        ("b/deep", "done"),
        ("a", "done"),
    ]
    assert printed(capsys, "report", "latest")["run"] == "a"


def test_a_history_of_released_runs_leaves_out_the_damaged_one(folder, capsys):
    history = printed(capsys, "history", str(folder))
    (series,) = history["series"]
    assert [point["run"] for point in series["points"]] == ["b/deep", "a"]
    assert not series["steps"]
    assert "broken" in history["warnings"][0]["message"]


@pytest.mark.parametrize("command", ["runs", "history"])
@pytest.mark.parametrize(
    ("suffix", "start"), [("html", "<!"), ("json", "{"), ("md", "#"), ("csv", ("path,", "base,"))]
)
def test_the_name_of_the_output_chooses_its_format(folder, command, suffix, start):
    assert main([command, "-o", f"out.{suffix}"]) == 0
    assert (folder.parent / f"out.{suffix}").read_text().startswith(start)


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["runs", "nowhere"], "nowhere is not a folder"),
        (["history", "run/hosts"], "has no run that compared two arms"),
        (["history", "-o", "run/report.html"], "is part of the run"),
    ],
)
def test_bad_input_is_refused(folder, capsys, words, problem):
    assert main(words) == 2
    assert problem in capsys.readouterr().err


def test_latest_needs_a_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["report", "latest"]) == 2
    assert "there is no sweep in ./pgbenchctl-runs" in capsys.readouterr().err
