"""Our method and the usual ones, on a planted slowdown, in the same wall time."""

import math
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.precision import planted_arms
from benchmarks.servers import open_workspace, running_server
from benchmarks.support import build_planted, figure, half_width, open_directory, sweep
from pgbenchctl.analysis import stats
from pgbenchctl.runner.cluster.server import PORT, SUPERUSER

_SECONDS, _ROWS, _PERCENT, _RUNS = 100, 100_000, 2, 10


def _sysbench(sockets: Path, *arguments: str) -> float:
    """Queries a second, if it ran any."""
    command = [
        *("sysbench", "oltp_point_select", "--db-driver=pgsql", "--pgsql-db=postgres"),
        *(f"--pgsql-host={sockets}", f"--pgsql-port={PORT}", f"--pgsql-user={SUPERUSER}"),
        *(f"--table-size={_ROWS}", "--rand-type=uniform", *arguments),
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.search(r"queries:\s+\d+\s+\(([\d.]+) per sec", output)
    return float(found[1]) if found else 0


def _log_ratios(prefix: Path, runs: int) -> tuple[list[float], float]:
    """And their seconds. Its servers are started, loaded and warmed off the clock."""
    with ExitStack() as held:
        library = build_planted(prefix, held.enter_context(open_directory()))
        workspace, sockets = held.enter_context(open_workspace()), []
        for percent in (0, _PERCENT):
            conf = "shared_buffers = 1GB\nautovacuum = off\n"
            conf += (
                f"shared_preload_libraries = '{library}'\nplanted.slowdown_percent = {percent}\n"
            )
            server = held.enter_context(running_server(workspace, prefix, conf, name=f"d{percent}"))
            sockets.append(workspace.sockets / server.data.name)
            _sysbench(sockets[-1], "prepare")
            server.query("VACUUM ANALYZE")
            server.query("CHECKPOINT")
            _sysbench(sockets[-1], "--time=1", "run")
        started, each = time.monotonic(), f"--time={_SECONDS // 2 // runs}"
        rates = [[_sysbench(own, each, "run") for own in sockets] for _ in range(runs)]
        return [math.log(new / old) for old, new in rates], time.monotonic() - started


def against_sysbench(runs: Path, prefix: Path) -> Iterator[str]:
    if not shutil.which("sysbench"):
        raise SystemExit("this benchmark needs sysbench: apt-get install sysbench")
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
