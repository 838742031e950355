"""These benchmarks show how sharp and trustworthy the intervals are. They report every run."""

import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from benchmarks.releases import Release, in_turns
from benchmarks.support import (
    Sweep,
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
_FIVE_MINUTES = ("17.10", "18.4", "--budget=5m")
# Both go through more memory than a core's cache holds. The second rests for half of the time.
_BUSY = "while True: sum(bytearray(2**24))"
_BURSTY = """
import random, time
memory = bytearray(2**24)
while True:
    end = time.monotonic() + random.expovariate(1 / 0.05)
    while time.monotonic() < end:
        memory.count(1)
    time.sleep(random.expovariate(1 / 0.05))
"""


@contextmanager
def planted_arms(prefix: Path, percent: float) -> Iterator[list[str]]:
    with open_directory() as directory:
        arms = [f"--vary=planted.slowdown_percent={planted}" for planted in (0, percent)]
        yield ["18.4", f"--set=shared_preload_libraries={build_planted(prefix, directory)}", *arms]


@contextmanager
def _beside(program: str) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        try:
            yield
        finally:
            process.kill()


def summary(run: Sweep) -> str:
    widths = sorted(map(half_width, run.compared.values()))
    stolen = sum(sample.get("stolen_seconds", 0) for sample in run.samples)
    return (
        f"{run.seconds:.0f} s, {len(run.report['rounds'])} rounds, "
        f"{run.timed_seconds / run.seconds:.1%} timed, {stolen / run.timed_seconds:.2%} stolen, "
        f"median ±{median(widths):.2%}, widest ±{widths[-1]:.2%}, "
        f"{sum(width <= 0.005 for width in widths)} of {len(widths)} within ±0.5%"
    )


def fill_the_cache(runs: Path) -> None:
    sweep(runs, "17.10", "18.4", "--tests=point-query", "--rounds=1")


def five_minutes(runs: Path, _: Path) -> Iterator[str]:
    fill_the_cache(runs)
    for release in in_turns(1):
        yield f"{release.name}: {summary(release.sweep(runs, *_FIVE_MINUTES))}"


def bursty_neighbour(runs: Path, _: Path) -> Iterator[str]:
    fill_the_cache(runs)
    with _beside(_BURSTY):
        yield summary(sweep(runs, *_FIVE_MINUTES))


def one_percent(runs: Path, prefix: Path) -> Iterator[str]:
    truth = 1 / 1.01
    with planted_arms(prefix, 1) as arms:
        for release in in_turns(10, 2):
            run = release.sweep(runs, *arms, "--tests=point-query", "--rows=100k", "--budget=60s")
            result = run.compared["point-query"]
            yield (
                f"{release.name}: {figure(result, 4)}, {result['verdict']}, "
                f"{'contains' if contains(result, truth) else 'misses'} {truth:.4f}, "
                f"{len(run.report['rounds'])} rounds, {run.seconds:.0f} s"
            )


def planted_costs(runs: Path, prefix: Path) -> Iterator[str]:
    yield f"the true ratio is {1 / 1.1:.3f}"
    sizes = ("--tests=point-query", "--rows=100k", "--rounds=8", "--seconds=0.8")
    with planted_arms(prefix, 10) as arms:
        for kind, sleep_ms in {"spin": 0, "sleep": 0.5, "stall": 20}.items():
            words = (*arms, f"--set=planted.sleep_ms={sleep_ms}", *sizes)
            for release in in_turns(1):
                result = release.sweep(runs, *words).compared["point-query"]
                yield f"{kind}, {release.name}: {figure(result)}, {result['verdict']}"
            # With a busy process for each core, much is stolen, and the cost must still stay in.
            with ExitStack() as held:
                for _core in os.sched_getaffinity(0):
                    held.enter_context(_beside(_BURSTY))
                run = sweep(runs, *words)
            yield f"{kind}, crowded: {figure(run.compared['point-query'])}, {summary(run)}"


def short_identical_arms(runs: Path, _: Path) -> Iterator[str]:
    words = [*(f"--tests={name}" for name in _SHORT), "--rows=20k", "--rounds=8", "--seconds=0.03"]
    done: Counter[Release] = Counter()
    for release in in_turns(20, 2):
        is_busy = done[release] % 2
        done[release] += 1
        with _beside(_BUSY) if is_busy else ExitStack():
            run = release.sweep(runs, "18.4", "18.4", *words)
        covering = sum(contains(result, 1) for result in run.compared.values())
        yield (
            f"{release.name}, {'busy' if is_busy else 'idle'}: {covering} of {len(_SHORT)} "
            f"contain 1, false verdicts {run.changed}, {summary(run)}"
        )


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
