"""These benchmarks show how sharp and trustworthy the intervals are. They report every run."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from benchmarks.support import (
    build_planted,
    contains,
    figure,
    half_width,
    open_directory,
    sweep,
)
from pgbenchctl.analysis import stats

_SHORT = (
    *("point-query", "points-notcovered-si", "range-covered-pk", "read-only-order"),
    *("update-index", "update-nonindex", "read-write_range=10", "insert"),
)


@contextmanager
def planted_arms(prefix: Path, percent: float) -> Iterator[list[str]]:
    with open_directory() as directory:
        arms = [f"--vary=planted.slowdown_percent={planted}" for planted in (0, percent)]
        yield ["18.4", f"--set=shared_preload_libraries={build_planted(prefix, directory)}", *arms]


def ten_minutes(runs: Path, _: Path) -> Iterator[str]:
    run = sweep(runs, "17.10", "18.4", "--budget=10m")
    widths = sorted(map(half_width, run.compared.values()))
    yield (
        f"{run.seconds:.0f} s, {len(run.report['rounds'])} rounds, median ±{median(widths):.2%}, "
        f"widest ±{widths[-1]:.2%}, {sum(w <= 0.015 for w in widths)} of {len(widths)} within ±1.5%"
    )


def two_percent(runs: Path, prefix: Path) -> Iterator[str]:
    truth, called, covered = 1 / 1.02, 0, 0
    with planted_arms(prefix, 2) as arms:
        for _ in range(10):
            run = sweep(runs, *arms, "--tests=point-query", "--rows=100k", "--budget=60s")
            result = run.compared["point-query"]
            called += result["verdict"] == "slower"
            covered += contains(result, truth)
            rounds = len(run.report["rounds"])
            yield f"{figure(result, 4)}, {result['verdict']}, {rounds} rounds, {run.seconds:.0f} s"
    yield f"{called} of 10 are slower, and {covered} contain {truth:.4f}"


@contextmanager
def _busy_process() -> Iterator[None]:
    """Run a process that goes through more memory than a core's cache holds."""
    with subprocess.Popen([sys.executable, "-c", "while True: sum(bytearray(2**24))"]) as process:
        try:
            yield
        finally:
            process.kill()


def short_identical_arms(runs: Path, _: Path) -> Iterator[str]:
    tests, covered, with_false = [f"--tests={name}" for name in _SHORT], 0, 0
    for number in range(20):
        with _busy_process() if number % 2 else ExitStack():
            run = sweep(runs, "18.4", "18.4", *tests, "--rows=20k", "--rounds=8", "--seconds=0.03")
        own = sum(contains(result, 1) for result in run.compared.values())
        covered += own
        with_false += bool(run.changed)
        yield (
            f"{'busy' if number % 2 else 'idle'}: {own} of {len(_SHORT)} contain 1, false verdicts "
            f"{run.changed}, median ±{median(map(half_width, run.compared.values())):.2%}, "
            f"{run.seconds:.0f} s"
        )
    yield f"{with_false} of 20 have a false verdict; {covered} of {20 * len(_SHORT)} contain 1"


def schedules(runs: Path, prefix: Path) -> Iterator[str]:
    yield f"the true ratio is about {1 / 1.1:.3f}"
    found = []
    with planted_arms(prefix, 10) as arms:
        for schedule in ("interleaved", "serial"):
            sizes = ("--tests=update-index", "--rows=20k", "--rounds=60", "--seconds=0.1")
            run = sweep(runs, *arms, *sizes, f"--schedule={schedule}")
            result = run.compared["update-index"]
            found.append((tuple(result["interval"]), len(run.report["rounds"])))
            yield f"{schedule}: {figure(result)}, {result['verdict']}, {run.seconds:.0f} s"
    yield f"Welch's test of a difference between them: p = {stats.p_of_difference(*found):.2f}"
