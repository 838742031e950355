"""These benchmarks are made of whole sweeps. Each reports every run that it makes."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil

from benchmarks.precision import fill_the_cache, summary
from benchmarks.releases import in_turns
from benchmarks.support import PGBENCHCTL, contains, sweep


def speed(runs: Path, _: Path) -> Iterator[str]:
    times = []
    for _attempt in range(20):
        started = time.monotonic()
        subprocess.run([PGBENCHCTL, "--help"], stdout=subprocess.DEVNULL, check=True)
        times.append(time.monotonic() - started)
    yield f"--help: median {median(times):.3f} s"
    fill_the_cache(runs)
    for release in in_turns(1):
        yield f"{release.name}: {summary(release.sweep(runs, '17.10', '18.4'))}"


def identical_arms(runs: Path, _: Path) -> Iterator[str]:
    run = sweep(runs, "18.4", "18.4", "--budget=4m")
    covering = sum(contains(result, 1) for result in run.compared.values())
    yield f"{covering} intervals contain 1, false verdicts {run.changed}, {summary(run)}"


def scaling(runs: Path, _: Path) -> Iterator[str]:
    for rows, rounds in (("1M", 2), ("1M", 14), ("10M", 2)):
        tests = ("--tests=point-query", "--tests=delete")
        run = sweep(
            runs, "18.4", f"--rows={rows}", f"--rounds={rounds}", *tests, "--snapshot-limit=0"
        )
        load = run.from_host("schedule.json")["load_seconds"]["18.4"]
        memory = run.from_host("status.json")["peak_memory_bytes"] / 2**20
        yield f"{rows} rows, {rounds} rounds: load {load:.1f} s, runner's peak {memory:.1f} MB"


def watching(runs: Path, _: Path) -> Iterator[str]:
    """Measure the CPU of the process that sends a host's files, during the rounds."""
    command = [PGBENCHCTL, "sweep", "17.10", "18.4", "--rounds=6", f"--out={runs / 'watched'}"]
    marks = []
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as controller:
        for line in controller.stderr or ():
            if "round 1 of" in line or "round 6 of" in line:
                (outbox,) = psutil.Process(controller.pid).children()
                nanoseconds = Path(f"/proc/{outbox.pid}/schedstat").read_text().split()[0]
                marks.append((time.monotonic(), int(nanoseconds) / 1e9))
    seconds, cpu = (last - first for first, last in zip(*marks, strict=True))
    yield f"{cpu * 1000:.0f} ms of CPU in {seconds:.0f} s: {cpu / seconds:.3%} of a core"
