"""Client CPU per point query: our client and real sysbench, in turns, on one server and core."""

import gc
import os
import re
import resource
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import median

from benchmarks.servers import open_workspace, running_server
from pgbenchctl.engines.native.driver.client import Assignment, Client
from pgbenchctl.engines.native.driver.trial import VALUES_PER_BATCH
from pgbenchctl.runner.clients.events import values_per_event
from pgbenchctl.runner.cluster.server import PORT, SUPERUSER
from pgbenchctl.suites.sysbench import suite

_ROWS = 1_000_000
_QUERIES = 20_000
_PAIRS = 40
_QUERIES_PER_SLICE = 64


def _sysbench(sockets: Path, *arguments: str) -> tuple[str, float]:
    """Its output, and its CPU seconds."""
    command = [
        *("sysbench", "oltp_point_select", "--db-driver=pgsql", "--pgsql-db=postgres"),
        *(f"--pgsql-host={sockets}", f"--pgsql-port={PORT}", f"--pgsql-user={SUPERUSER}"),
        *(f"--table-size={_ROWS}", "--rand-type=uniform", "--time=0", *arguments),
    ]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _theirs(sockets: Path) -> float:
    # Starting and connecting are not part of a query's cost.
    _, start_up = _sysbench(sockets, "--events=1", "run")
    output, seconds = _sysbench(sockets, f"--events={_QUERIES}", "run")
    if not re.search(rf"queries:\s+{_QUERIES} ", output):
        raise RuntimeError(f"sysbench did not finish:\n{output}")
    return (seconds - start_up) / _QUERIES


def _ours(conninfo: str, seed: int) -> tuple[float, float]:
    """Inside the timed slices; and in all, with making values and counting latencies."""
    workload = asdict(suite("sysbench32", rows=_ROWS, tables=1, primary_key=True))
    test = next(each for each in workload["tests"] if each["name"] == "point-query")
    client = Client(0, {"arm": conninfo})
    client.assign(Assignment(test, workload["dataset"], True, str(seed), 1, "", 0))
    client.prepare("arm")
    before = time.process_time()
    batch = VALUES_PER_BATCH // values_per_event(test)
    for _ in range(_QUERIES // batch):
        client.generate(batch, False)
        for start in range(0, batch, _QUERIES_PER_SLICE):
            client.run("arm", (start, start + _QUERIES_PER_SLICE))
    tally = client.take_tallies()["arm"]
    total = time.process_time() - before
    client.close()
    return tally.client_cpu_ns / 1e9 / tally.queries, total / tally.queries


def against_sysbench(_: Path, prefix: Path) -> Iterator[str]:
    if not shutil.which("sysbench"):
        raise SystemExit("this benchmark needs sysbench: apt-get install sysbench")
    # As in the runner.
    gc.disable()
    allowed = os.sched_getaffinity(0)
    conf = "shared_buffers = 1GB\nautovacuum = off\n"
    # The server and both clients inherit this.
    os.sched_setaffinity(0, {max(allowed)})
    try:
        with open_workspace() as workspace, running_server(workspace, prefix, conf) as server:
            sockets = workspace.sockets / server.data.name
            _sysbench(sockets, "prepare")
            server.query("VACUUM ANALYZE")
            server.query("CHECKPOINT")
            pairs = [(_theirs(sockets), *_ours(server.conninfo, seed)) for seed in range(_PAIRS)]
    finally:
        os.sched_setaffinity(0, allowed)
    yield f"sysbench: median {median(pair[0] for pair in pairs) * 1e6:.1f} µs"
    for place, label in ((1, "ours, timed loop"), (2, "ours, everything")):
        ours = [pair[place] for pair in pairs]
        ratio = sum(ours) / sum(pair[0] for pair in pairs)
        yield f"{label}: median {median(ours) * 1e6:.1f} µs, {ratio:.2f} times sysbench in total"
