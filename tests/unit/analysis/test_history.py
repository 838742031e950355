"""A history lines runs up, and marks only the steps that are there."""

import random
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from benchmarks.over_time import simulated_line
from pgbenchctl.analysis.history.model import History
from pgbenchctl.analysis.history.series import entries_of, series_of
from pgbenchctl.analysis.history.steps import add_steps, alpha_of, steps_of
from pgbenchctl.experiment.bisect_command import BisectCommands
from pgbenchctl.model.schedule import Schedule
from pgbenchctl.model.server import Compiled, Source
from pgbenchctl.report.folders.history import render
from tests.synthetic import arm, report_on, run_of, steady

DAY = 86400


def commit_of(commit, time):
    source = Source("repository", "/src/postgres", "master", commit, False, None, commit, time)
    recipe = {"patches": [], "compiler": "gcc", "cflags": "-O2", "ldflags": "", "configure": []}
    build = {"key": commit, "modules": "", "cached": False, "seconds": 1, "incremental": False}
    return Compiled(source=source, **recipe, **build, not_relinked_because=None)


def nightly(day, ratio, base=None, rows=1000):
    arms = [
        base or arm("18.4", binary_sha256="base"),
        arm("master", version="19devel", compiled=commit_of(f"{day:02}" * 20, day * DAY)),
    ]
    # The oldest commit is measured last.
    created = f"2026-06-{30 - day:02}T00:00:00+00:00"
    run = run_of({"x": [steady(1), steady(ratio)], "y": [steady(1)] * 2}, arms, created=created)
    return replace(run, id=f"run-{day}", options=replace(run.options, rows=rows))


def history_of(runs):
    entries = [own for run in runs for own in entries_of(run, report_on(run), run.id, "suite")]
    found = series_of(entries)
    for series in found:
        add_steps(series)
    return History(".", found, [])


def test_nightly_builds_line_up_by_commit_and_only_the_eighth_is_marked():
    runs = [nightly(day, 0.95 if day >= 8 else 1) for day in range(1, 13)]
    history = history_of(random.Random(1).sample(runs, 12))
    (series,) = history.series
    assert [point.run for point in series.points] == [run.id for run in runs]
    assert {(step.name, step.before, step.at) for step in series.steps} == {
        ("x", 6, 7),
        ("point (group mean)", 6, 7),
    }
    assert render(history, "text").count("*0.950") == 1
    assert len(render(history, "csv").splitlines()) == 1 + 3 * 12
    charts = re.findall(r"<svg.*?</svg>", render(history, "html"), re.DOTALL)
    assert any("1970-01-08" in "".join(ElementTree.fromstring(own).itertext()) for own in charts)


def test_runs_with_another_base_or_workload_stay_apart():
    other = arm("18.4", {"jit": "on"}, binary_sha256="base")
    runs = [nightly(1, 1), nightly(2, 1), nightly(3, 0.5, base=other), nightly(4, 0.5, rows=5)]
    found = history_of(runs).series
    assert [len(series.points) for series in found] == [2, 1, 1]
    assert not any(series.steps for series in found)


def places(dice, levels, tests):
    lines = [simulated_line(dice, levels) for _ in range(tests)]
    alpha = alpha_of(lines)
    return {step.at for line in lines for step in steps_of(line, alpha, lambda *_: 0.005)}


@pytest.mark.parametrize(("runs", "tests"), [(2, 8), (12, 4), (50, 1)])
def test_noise_rarely_makes_a_step(runs, tests):
    dice = random.Random(runs)
    assert sum(bool(places(dice, [1] * runs, tests)) for _ in range(200)) <= 16


def test_a_loss_and_its_repair_are_two_steps():
    assert places(random.Random(1), [1] * 4 + [0.9] + [1] * 4, 1) == {4, 5}


def test_the_bisect_command_has_the_two_commits_and_the_test(tmp_path):
    (tmp_path / "experiment.yml").write_text("arms: [{server: '18.4', name: master, config: a1}]")
    old, new = (nightly(day, 1).arms[1] for day in (7, 8))
    command = BisectCommands(tmp_path, old, new, []).for_test("x", 2)
    assert command == (
        f"pgbenchctl bisect /src/postgres@{'07' * 6} /src/postgres@{'08' * 6} "
        f"--file={tmp_path}/experiment.yml --config=a1 --tests=x --clients=2"
    )
    assert BisectCommands(tmp_path, new, new, []).for_test("x", 2) is None


def test_a_config_is_in_one_series_whichever_server_has_it():
    def run(number, *arms):
        arms = [
            replace(arm(f"{server} {config}", config=config, version=server), server=server)
            for server, config in (("17.10", "a1"), *arms)
        ]
        return replace(run_of({"x": [steady(1)] * len(arms)}, arms), id=number)

    crossed = run("1", ("17.10", "a2"), ("18.4", "a1"), ("18.4", "a2"))
    found = history_of([crossed, run("2", ("18.3", "a1"))]).series
    assert [[point.arm for point in series.points] for series in found] == [
        ["17.10 a2", "18.4 a2"],
        ["18.3 a1", "18.4 a1"],
    ]


def test_another_schedule_makes_no_step():
    last = nightly(3, 0.5)
    samples = [replace(sample, schedule=Schedule.SERIAL) for sample in last.samples]
    (series,) = history_of([nightly(1, 1), nightly(2, 1), replace(last, samples=samples)]).series
    assert not series.steps
