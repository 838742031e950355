"""These benchmarks are made of whole sweeps. Each reports every run that it makes."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil

from benchmarks.precision import planted_arms
from benchmarks.support import PGBENCHCTL, Sweep, contains, figure, half_width, sweep

_PLANTED_PERCENT = 5


def _timing(run: Sweep) -> str:
    ansible = run.read("run.json")["timings"]["ansible_seconds"]
    widths = list(map(half_width, run.compared.values()))
    return (
        f"{run.seconds:.0f} s, Ansible {ansible:.1f} s, "
        f"interval median ±{median(widths):.2%}, widest ±{max(widths):.2%}"
    )


def speed(runs: Path, _: Path) -> Iterator[str]:
    for command in (["--help"], ["sweep", "--help"]):
        times = []
        for _attempt in range(20):
            started = time.monotonic()
            subprocess.run([PGBENCHCTL, *command], stdout=subprocess.DEVNULL, check=True)
            times.append(time.monotonic() - started)
        yield f"{' '.join(command)}: median {median(times):.3f} s, slowest {max(times):.3f} s"
    yield "smoke: " + _timing(sweep(runs, "17.10", "18.4", "--profile=smoke"))
    yield "default: " + _timing(sweep(runs, "17.10", "18.4"))


def identical_arms(runs: Path, _: Path) -> Iterator[str]:
    for _attempt in range(5):
        run = sweep(runs, "18.4", "18.4")
        results = run.compared.values()
        covering = sum(contains(result, 1) for result in results)
        covered = f"{covering} of {len(results)} contain 1"
        yield f"{covered}, false verdicts {run.changed}, {_timing(run)}"


def planted_slowdown(runs: Path, prefix: Path) -> Iterator[str]:
    yield f"the true ratio is about {1 / (1 + _PLANTED_PERCENT / 100):.3f}"
    with planted_arms(prefix, _PLANTED_PERCENT) as arms:
        for slice_ms in (1, 20):
            tests = ("--tests=point-query", "--tests=random-points_range=100")
            run = sweep(
                runs, *arms, *tests, "--seconds=0.6", "--rows=100k", f"--slice-ms={slice_ms}"
            )
            for name, result in run.compared.items():
                yield f"{slice_ms} ms slices, {name}: {figure(result)}, {result['verdict']}"


def scaling(runs: Path, _: Path) -> Iterator[str]:
    for rows, rounds in (("1M", 2), ("1M", 14), ("10M", 2)):
        tests = ("--tests=point-query", "--tests=delete")
        run = sweep(runs, "18.4", f"--rows={rows}", f"--rounds={rounds}", *tests)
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
