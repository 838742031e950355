"""These benchmarks check --extend, `history` and `runs`."""

import json
import math
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks import source
from benchmarks.history import History
from benchmarks.support import PGBENCHCTL, SMALLEST, sweep
from pgbenchctl.analysis import stats
from pgbenchctl.analysis.history.model import Line, Value
from pgbenchctl.analysis.history.steps import alpha_of, steps_of

_NIGHTS, _SLOWED, _PERCENT = 12, 8, 5
_SIMULATIONS, _ROUNDS, _ROUND_NOISE = 1000, 10, 0.015


def extension_against_one_sweep(runs: Path, _: Path) -> Iterator[str]:
    versions, workload = ("16.14", "17.10", "18.4"), ("--tests=point", "--tests=write")
    # Each version's data is loaded once beforehand, as it would be for either way.
    sweep(runs, *versions, *workload, "--rounds=1")
    two = sweep(runs, *versions[:2], *workload, "--rounds=6")
    extended = sweep(runs, f"--extend={two.path}", versions[2])
    three = sweep(runs, *versions, *workload, "--rounds=6")
    yield (
        f"two versions {two.seconds:.0f} s, the extension {extended.seconds:.0f} s, all three "
        f"{three.seconds:.0f} s: {extended.seconds / three.seconds:.2f} of its time"
    )
    pairs = [
        pair
        for rows in zip(extended.report["tests"], three.report["tests"], strict=True)
        for pair in zip(*(row["results"][1:] for row in rows), strict=True)
    ]
    gaps = sorted(abs(ours["ratio"] / theirs["ratio"] - 1) for ours, theirs in pairs)
    overlaps = sum(
        ours["interval"][0] <= theirs["interval"][1]
        and theirs["interval"][0] <= ours["interval"][1]
        for ours, theirs in pairs
    )
    yield (
        f"{overlaps} of {len(pairs)} intervals overlap; the ratios differ by "
        f"{gaps[len(gaps) // 2]:.1%} in the median and {gaps[-1]:.1%} at most"
    )
    yield f"verdicts: {Counter((ours['verdict'], theirs['verdict']) for ours, theirs in pairs)}"


def twelve_nights(runs: Path, _: Path) -> Iterator[str]:
    """Measure twelve commits of real source against one base, out of their order."""
    folder = Path(tempfile.mkdtemp(prefix="nights-", dir=runs))
    with tempfile.TemporaryDirectory() as name:
        history = History(source.tarball(Path(name)), Path(name, "postgres"), spinning=True)
        base, *commits = history.branch(_NIGHTS, _SLOWED, None, _PERCENT)
        options = ("--tests=point-query", "--rows=100k", "--rounds=6", "--no-reach")
        for commit in random.Random(1).sample(commits, _NIGHTS):
            sweep(folder, *(f"{history.path}@{own}" for own in (base, commit)), *options)
        printed = subprocess.check_output([PGBENCHCTL, "history", folder, "--format=json"])
        (series,) = json.loads(printed)["series"]
        yield f"in order of commit: {[point['commit'] for point in series['points']] == commits}"
        yield " ".join(f"{value['ratio']:.3f}" for value in series["lines"][0]["values"])
        for step in series["steps"]:
            yield f"step at {step['at'] + 1}: {step['ratio_before']:.3f}, {step['ratio_after']:.3f}"
            planned = subprocess.run(
                f"{step['bisect']} --dry-run", shell=True, capture_output=True, check=False
            )
            yield f"its bisect command, as a dry run, exits with {planned.returncode}"


def simulated_line(dice: random.Random, levels: list[float]) -> Line:
    """Return a line whose runs have these true ratios, under the noise of a round."""
    values: list[Value | None] = []
    for level in levels:
        rounds = [dice.gauss(math.log(level), _ROUND_NOISE) for _ in range(_ROUNDS)]
        estimate = stats.estimate(rounds)
        assert estimate
        values.append(Value(estimate.ratio, estimate.interval, None, _ROUNDS))
    return Line("test", 1, "test", values)


def _simulated_places(dice: random.Random, nights: int, tests: int, size: float) -> set[int]:
    """Return where steps are marked, when the first test steps down by `size` at the eighth run."""
    stepped = [1 - size * (night >= _SLOWED - 1) for night in range(nights)]
    lines = [simulated_line(dice, [1.0] * nights if test else stepped) for test in range(tests)]
    alpha = alpha_of(lines)
    return {
        step.at + 1
        for line in lines
        for step in steps_of(line, alpha, lambda *_: stats.SMALLEST_CHANGE)
    }


def simulated_steps(_runs: Path, _prefix: Path) -> Iterator[str]:
    dice = random.Random(1)
    for nights, tests in ((12, 1), (12, 32), (100, 1)):
        for size in (0, 0.02, 0.03, 0.05):
            found = [_simulated_places(dice, nights, tests, size) for _ in range(_SIMULATIONS)]
            right = {_SLOWED} if size else set()
            exact = sum(places == right for places in found) / _SIMULATIONS
            wrong = sum(bool(places - right) for places in found) / _SIMULATIONS
            yield (
                f"{nights} runs of {tests} tests, a step of {size:.0%}: exactly right {exact:.1%}, "
                f"a mark elsewhere {wrong:.1%}"
            )


def a_thousand_runs(runs: Path, _: Path) -> Iterator[str]:
    run = sweep(runs, "17.10", "18.4", *SMALLEST)
    with tempfile.TemporaryDirectory() as name:
        for number in range(1000):
            shutil.copytree(run.path, Path(name, str(number)), copy_function=os.link)
        for _repeat in range(3):
            started = time.monotonic()
            lines = subprocess.check_output([PGBENCHCTL, "runs", name]).splitlines()
            yield f"{len(lines) - 1} runs in {time.monotonic() - started:.2f} s"
