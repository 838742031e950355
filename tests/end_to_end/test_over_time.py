"""A run is extended, listed and followed over time, and a workflow gates a change."""

import csv
import io
import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
import yaml

from benchmarks.configs import FIVE_SETTINGS, write_five_settings
from benchmarks.support import conda_install
from tests.end_to_end.commands import ROUNDS_FOR_A_VERDICT, TINY, direct, recipe_sweep
from tests.paths import EXAMPLES
from tests.recipes import Command, arguments_in, runs
from tests.sharing import made_once

pytestmark = pytest.mark.slow
WORKFLOW = EXAMPLES / "ci/benchmark.yml"
EACH_SETTING = Command("A/B a config or an index", "--each-setting")
GATE_CONFIG = Command("Gate CI", "^git show")
GATE_SWEEP = Command("Gate CI", "pgbenchctl sweep")
GATE_JUNIT = Command("Gate CI", "pgbenchctl report")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def as_json(*words, **options):
    return json.loads(direct(*words, "--format=json", **options).stdout)


def test_a_run_is_extended_by_a_server(tmp_path, prefix):
    first = as_json("sweep", "17.10", "18.4", "--tests=point-query", *TINY, cwd=tmp_path)
    old = tmp_path / "pgbenchctl-runs" / first["run"]
    before = contents(old)
    second = as_json("sweep", "--extend=latest", prefix, cwd=tmp_path)
    assert contents(old) == before
    assert [arm["name"] for arm in second["arms"]] == ["17.10", "18.4", str(prefix)]
    carried, measured = second["tests"][0]["results"][1:]
    assert carried["interval"] == first["tests"][0]["results"][1]["interval"]
    assert carried["value"] is None
    assert measured["interval"]
    assert second["options"]["seed"] == first["options"]["seed"]

    listed = as_json("runs", cwd=tmp_path)["runs"]
    assert [(run["id"], run["extends"]) for run in listed] == [
        (first["run"], None),
        (second["run"], first["run"]),
    ]
    (series,) = as_json("history", cwd=tmp_path)["series"]
    ratios = [value["ratio"] for value in series["lines"][0]["values"]]
    assert ratios == [carried["ratio"], measured["ratio"]]

    shutil.rmtree(old)
    assert as_json("report", "latest", cwd=tmp_path)["tests"] == second["tests"]
    rows = csv.DictReader(io.StringIO(direct("history", "--format=csv", cwd=tmp_path).stdout))
    assert [row["run"] for row in rows] == [first["run"], second["run"]]
    refused = direct("sweep", "--extend=latest", "18.4", "--rows=5", cwd=tmp_path, status=2)
    assert "--rows does not go with --extend" in refused.stderr


@runs(EACH_SETTING)
def test_each_setting_names_the_one_of_five_that_matters(tmp_path):
    write_five_settings(tmp_path)
    # With so many rows, a scan of the table takes far longer than a lookup in its index.
    words = ("--tests=point-query", "--rows=20000", "--set=enable_bitmapscan=off")
    run = recipe_sweep(EACH_SETTING, *TINY, ROUNDS_FOR_A_VERDICT, *words, cwd=tmp_path)
    arms = {arm["name"]: arm["settings"] for arm in run.report["arms"]}
    results = {own["arm"]: own for own in run.report["tests"][0]["results"]}
    effects = {own["setting"]: own for own in run.report["each_setting"]["settings"]}
    assert effects.keys() == FIVE_SETTINGS.keys()
    for name, effect in effects.items():
        own = arms[effect["arm"]]
        assert [key for key in FIVE_SETTINGS if own[key] != arms["old.conf"][key]] == [name]
        assert (results[effect["arm"]]["ratio"] < 0.5) == (name == "enable_indexscan")
    assert effects["enable_indexscan"]["changed"] == ["point-query"]
    assert "enable_indexscan" in run.report["summary"]
    assert "made a difference on its own" in run.report["summary"]


def test_actionlint_accepts_the_workflow():
    tools = made_once("actionlint", lambda directory: conda_install("actionlint", directory))
    done = subprocess.run([tools / "bin/actionlint", WORKFLOW], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@runs(GATE_CONFIG, GATE_SWEEP, GATE_JUNIT)
def test_the_commands_of_the_workflow_gate_a_slow_config(tmp_path):
    def git(*words):
        author = ("-c", "user.name=pgbenchctl", "-c", "user.email=pgbenchctl@example.org")
        subprocess.run(["git", *author, *words], cwd=tmp_path, check=True, capture_output=True)

    (tmp_path / "workload.sql").write_text("SELECT pg_sleep(current_setting('my.nap')::float8);\n")
    git("init")
    for nap in (0.001, 0.02):
        (tmp_path / "postgresql.conf").write_text(f"my.nap = {nap}\n")
        git("add", "--all")
        git("commit", "--message", "A config")
    GATE_CONFIG.run_in_shell(cwd=tmp_path)
    summary = GATE_SWEEP.run(direct, *TINY, ROUNDS_FOR_A_VERDICT, cwd=tmp_path, status=1).stdout
    assert "The gate --fail-below 0.95 failed" in summary
    GATE_JUNIT.run(direct, cwd=tmp_path, status=1)
    assert ElementTree.parse(tmp_path / "junit.xml").find(".//failure") is not None

    # The workflow's steps come to those same commands, so they need no sweep of their own.
    workflow = yaml.safe_load(WORKFLOW.read_text())
    steps = {step.get("name"): step.get("run") for step in workflow["jobs"]["sweep"]["steps"]}
    variables = {"SERVER": "18.4", "OPTIONS": "", "GITHUB_STEP_SUMMARY": "summary.md"}
    options = {"cwd": tmp_path, "env": os.environ | workflow["env"] | variables}
    before = (tmp_path / "before.conf").rename(tmp_path / "recipe.conf")
    assert arguments_in(steps["Compare the configs"], **options) == arguments_in(GATE_SWEEP.line)
    assert arguments_in(steps["Write the JUnit file"], **options) == arguments_in(GATE_JUNIT.line)
    assert (tmp_path / "before.conf").read_text() == before.read_text()
    assert (tmp_path / "summary.md").exists()
