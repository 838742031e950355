"""The Insert Benchmark as a plan, and the rows that it makes."""

import re
from collections import Counter

import pytest

from pgbenchctl.engines.insert.driver.job import Tally
from pgbenchctl.engines.insert.driver.rows import Batches
from pgbenchctl.model.errors import InputError
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host.cgroups import MemoryLimit
from tests.experiments import experiment, plan_of, stored_and_read
from tests.paths import EXAMPLES

ROW = re.compile(r"\('([\d: -]+)',(\d+),(\d+),(\d+),([\d.]+),'(a+[A-Za-z0-9+/]*)'\)")


def suite_of(*words):
    return experiment("18.4", *words).suite


def outline(suite):
    return [(s.name, s.rows, s.batch) if s.kind == "run" else s.seconds for s in suite.steps]


def test_both_editions_at_the_published_size():
    assert outline(suite_of("--suite=insert2023", "--profile=published")) == [
        *(("l.i0", 20_000_000, 100), ("l.x", 100_000, 100), ("l.i1", 300_000_000, 50), 0),
        *((f"q{rate}.1", 7200 * rate, 50) for rate in (100, 500, 1000)),
    ]
    current = suite_of("--suite=insert", "--profile=published", "--clients=4")
    assert outline(current)[:7] == [
        *(("l.i0", 5_000_000, 100), ("l.x", 25, 100), ("l.i1", 60_000_000, 50)),
        *(("l.i2", 15_000_000, 5), 80, ("qr100.L1", 720_000, 50), ("qp100.L2", 720_000, 50)),
    ]
    assert [(s.lead_seconds, s.stagger_seconds) for s in current.tests[:2]] == [(10, 1), (1, 1)]


def test_a_chosen_step_brings_the_loading_before_it():
    names = [step.name for step in suite_of("--suite=insert", "--tests=qp500").tests]
    assert names == ["l.i0", "l.x", "l.i1", "l.i2", "qp500.L4"]
    assert [step.kind for step in suite_of("--suite=insert", "--tests=l.x").steps] == ["run"] * 2


@pytest.mark.parametrize("edition", ["insert", "insert2023"])
def test_rows_are_drawn_as_published_and_repeat_with_their_seed(edition):
    suite = suite_of(f"--suite={edition}")
    same, again, other = (Batches(suite.dataset, suite.tests[2], 1, seed) for seed in "aab")
    text = b"".join(same.make(1000) for _ in range(40))
    assert text.startswith(again.make(1000))
    assert not text.startswith(other.make(1000))
    stamps, *numbers, prices, data = zip(*ROW.findall(text.decode()), strict=True)
    assert (len(stamps), len(set(stamps))) == (40_000, 2)
    for column, count in zip(numbers, (1000, 100_000, 10_000), strict=True):
        assert (
            0
            <= min(map(int, column))
            < count * 0.001
            < count * 0.998
            < max(map(int, column))
            < count
        )
    if edition == "insert":
        assert set(prices) == set(map(str, range(500)))
    else:
        assert all(
            -0.1 <= float(p) * 100 - int(c) <= 500.1
            for p, c in zip(prices, numbers[1], strict=True)
        )
    assert sorted(Counter(map(len, data))) == list(range(10, 21))
    assert all(text.startswith("a" * (len(text) - int(0.375 * len(text)))) for text in data)
    assert len(set(data)) > 39_000


def test_a_bound_of_the_histogram_is_in_its_bucket_and_a_stall_leaves_empty_seconds():
    tally = Tally(origin=0)
    for sent, ended in ((0, 0.000256), (0.5, 1.5), (1.5, 21.5)):
        tally.add(sent, ended, 50, 49)
    assert tally.histogram == [1, 0, 0, 0, 0, 0, 1, 0, 0, 1]
    assert tally.per_second == [50, 50, *[0] * 19, 50]
    assert (tally.operations, tally.rows, tally.slowest[-1]) == (150, 147, 20)


@pytest.mark.parametrize(
    ("name", "rows", "churned"), [("cached", 20e6, 300e6), ("io-bound", 800e6, 30e6)]
)
def test_the_published_study_has_its_size_and_can_run_small(name, rows, churned):
    file = EXAMPLES / f"published/insert-{name}.yml"
    real = experiment(file=file)
    assert (real.options.rows, real.options.churn_rows, real.options.seconds) == (
        rows,
        churned,
        7200,
    )
    assert {arm.config.preset for arm in real.arms} == {"a1", "a2"}
    assert experiment("--profile=smoke", file=file).suite.forecast.seconds < 10


def test_a_stored_experiment_repeats_it(tmp_path):
    first = experiment("18.4", "--rate=30", file=EXAMPLES / "insert-small-io-bound.yml")
    assert first.options.memory_limit == 256 * 2**20
    assert plan_of(stored_and_read(first, tmp_path)) == plan_of(first)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--suite=insert --clients=1 --clients=2", "one count of clients"),
        ("--suite=insert --schedule=interleaved", "one server at a time"),
        ("--suite=insert --engine=sysbench", "--engine does not go with"),
        ("--suite=insert --tables=2", "--tables does not go with"),
        ("--suite=insert --write-seconds=2", "--write-seconds does not go with"),
        ("--suite=insert --rows=5000 --clients=8", "too few"),
        ("--suite=insert --memory-limit=1", "192MB or more"),
        ("--memory-limit=1GB", "--memory-limit does not go with"),
        ("--churn-rows=1M", "--churn-rows does not go with"),
    ],
)
def test_what_clashes_with_it_is_refused(words, said):
    with pytest.raises(InputError, match=said):
        experiment("18.4", *words.split())


def test_under_cgroups_2_the_limit_goes_below_the_nearest_group_that_allows_one(tmp_path):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/user.slice/session-1.scope\n")
    group = tmp_path / "sys/fs/cgroup/user.slice"
    (group / "session-1.scope").mkdir(parents=True)
    with pytest.raises(RefusedError, match="no cgroup"):
        MemoryLimit("ours", 2**30, tmp_path)
    (group / "cgroup.subtree_control").write_text("memory pids\n")
    limit = MemoryLimit("ours", 2**30, tmp_path)
    assert (group / "ours/memory.max").read_text() == str(2**30)
    (group / "ours/memory.events").write_text("oom 3\noom_kill 2\n")
    assert limit.kills() == 2
