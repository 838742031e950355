"""Benchmarks made of whole sweeps. Each reports every run that it makes."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.support import PGBENCHCTL, Sweep, build_planted, half_width, open_directory, sweep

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
        rows = run.report["tests"] + run.report["groups"]
        false = [
            row["name"] for row in rows if row["results"][1]["verdict"] in ("slower", "faster")
        ]
        covering = sum(each["interval"][0] <= 1 <= each["interval"][1] for each in results)
        yield f"{covering} of {len(results)} contain 1, false verdicts {false}, {_timing(run)}"


def planted_slowdown(runs: Path, prefix: Path) -> Iterator[str]:
    yield f"the true ratio is about {1 / (1 + _PLANTED_PERCENT / 100):.3f}"
    with open_directory() as directory:
        library = build_planted(prefix, directory)
        for slice_ms in (2, 20):
            run = sweep(
                runs,
                "18.4",
                f"--set=shared_preload_libraries={library}",
                "--vary=planted.slowdown_percent=0",
                f"--vary=planted.slowdown_percent={_PLANTED_PERCENT}",
                *("--tests=point-query", "--tests=random-points_range=100", "--seconds=0.6"),
                *("--rows=100k", f"--slice-ms={slice_ms}"),
            )
            for name, result in run.compared.items():
                low, high = result["interval"]
                found = f"{result['ratio']:.3f} ({low:.3f} to {high:.3f}), {result['verdict']}"
                yield f"{slice_ms} ms slices, {name}: {found}"


def scaling(runs: Path, _: Path) -> Iterator[str]:
    for rows, rounds in (("1M", 2), ("1M", 14), ("10M", 2)):
        tests = ("--tests=point-query", "--tests=delete")
        run = sweep(runs, "18.4", f"--rows={rows}", f"--rounds={rounds}", *tests)
        load = run.from_host("schedule.json")["load_seconds"]["18.4"]
        memory = run.from_host("status.json")["peak_memory_bytes"] / 2**20
        yield f"{rows} rows, {rounds} rounds: load {load:.1f} s, runner's peak {memory:.1f} MB"
