"""An estimate learns from earlier runs on the host."""

from dataclasses import replace

import pytest

from pgbenchctl.model.codec import decode
from pgbenchctl.model.plan import Timing
from pgbenchctl.runner import timings
from pgbenchctl.runner.strategies import strategy_of
from plugins.modules.bench_host_locate import earlier_timings
from tests.experiments import experiment, plan_of


def plan_on(cache, *words):
    plan = plan_of(experiment("17.10", "18.4", *words))
    noted = decode(dict[str, list[Timing]], earlier_timings(cache))
    return replace(plan, host=replace(plan.host, cache_dir=str(cache), timings=noted))


def run_slower(cache, factor, *words):
    plan = plan_on(cache, *words)
    strategy = strategy_of(plan)
    guesses = {"load": strategy.guessed_load_seconds(), "round": strategy.guessed_round_seconds()}
    for work, guessed in guesses.items():
        timings.note(plan, work, Timing(guessed, factor * guessed))


def test_the_nearest_run_of_the_same_suite_corrects_the_estimate(tmp_path):
    def estimate(*words):
        return strategy_of(plan_on(tmp_path, *words)).seconds_left()

    sizes = ["--rounds=30"], ["--profile=smoke"], ["--suite=pgbench"]
    usual, smoke, other = (estimate(*words) for words in sizes)
    run_slower(tmp_path, 9)
    run_slower(tmp_path, 2)
    run_slower(tmp_path, 3, "--profile=smoke")
    assert [estimate(*words) for words in sizes] == pytest.approx([2 * usual, 3 * smoke, other])


@pytest.mark.parametrize("text", ["", "[]", '{"a": [{}]}', '{"a": [1]}'])
def test_a_damaged_file_says_nothing(tmp_path, text):
    (tmp_path / "pgbenchctl-timings.json").write_text(text)
    assert earlier_timings(tmp_path) == {}
