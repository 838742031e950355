"""This benchmark gives our method and the usual ones the same time to find a planted slowdown."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.precision import planted_arms
from benchmarks.servers import open_workspace, point_select, require_sysbench, running_server
from benchmarks.support import build_planted, figure, half_width, open_directory, sweep
from pgbenchctl.analysis import stats
from pgbenchctl.runner.cluster.server import Server

_SECONDS, _ROWS, _PERCENT, _RUNS = 100, 100_000, 2, 10


def _queries_per_second(server: Server, seconds: int) -> float:
    output = point_select(server, _ROWS, f"--time={seconds}", "run")
    return float(re.findall(r"queries:\s+\d+\s+\(([\d.]+) per sec", output)[0])


def _log_ratios(prefix: Path, runs: int) -> tuple[list[float], float]:
    """Return each run's log ratio, and the seconds of all runs without start, load and warm-up."""
    with ExitStack() as held:
        library = build_planted(prefix, held.enter_context(open_directory()))
        workspace, servers = held.enter_context(open_workspace()), []
        for percent in (0, _PERCENT):
            conf = "shared_buffers = 1GB\nautovacuum = off\n"
            conf += (
                f"shared_preload_libraries = '{library}'\nplanted.slowdown_percent = {percent}\n"
            )
            server = held.enter_context(running_server(workspace, prefix, conf, name=f"d{percent}"))
            servers.append(server)
            point_select(server, _ROWS, "prepare")
            server.query("VACUUM ANALYZE")
            server.query("CHECKPOINT")
            _queries_per_second(server, 1)
        started, seconds = time.monotonic(), _SECONDS // 2 // runs
        rates = [[_queries_per_second(server, seconds) for server in servers] for _ in range(runs)]
        return [math.log(new / old) for old, new in rates], time.monotonic() - started


def against_sysbench(runs: Path, prefix: Path) -> Iterator[str]:
    require_sysbench()
    yield f"the true ratio is about {1 / (1 + _PERCENT / 100):.3f}"
    with planted_arms(prefix, _PERCENT) as arms:
        run = sweep(runs, *arms, "--tests=point-query", f"--rows={_ROWS}", f"--budget={_SECONDS}")
    ours = run.compared["point-query"]
    yield f"ours: {figure(ours)}, ±{half_width(ours):.2%}, {run.seconds:.0f} s with its load"
    (once,), seconds = _log_ratios(prefix, 1)
    yield f"sysbench once for each arm: {math.exp(once):.3f}, no interval, {seconds:.0f} s"
    log_ratios, seconds = _log_ratios(prefix, _RUNS)
    theirs = vars(stats.estimate(log_ratios))
    yield f"{_RUNS} alternating runs: {figure(theirs)}, ±{half_width(theirs):.2%}, {seconds:.0f} s"
    yield f"ours is {half_width(theirs) / half_width(ours):.1f} times narrower"
