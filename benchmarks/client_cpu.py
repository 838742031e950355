"""This benchmark compares the CPU per point query of our client and of real sysbench.

They take turns, on one server and one core.
"""

import gc
import os
import re
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.servers import open_workspace, point_select, require_sysbench, running_server
from pgbenchctl.engines.native.driver.assignment import Assignment
from pgbenchctl.runner.clients.events import values_per_event
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.native.client import Client
from pgbenchctl.runner.native.trial import VALUES_PER_BATCH
from pgbenchctl.suites.sysbench import suite

_ROWS = 1_000_000
_QUERIES = 20_000
_PAIRS = 40
_QUERIES_PER_SLICE = 64


def _sysbench(server: Server, events: int) -> tuple[str, float]:
    """Run sysbench, and return its output and its CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = point_select(server, _ROWS, "--time=0", f"--events={events}", "run")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _theirs(server: Server) -> float:
    # Starting and connecting are not part of a query's cost.
    _, start_up = _sysbench(server, 1)
    output, seconds = _sysbench(server, _QUERIES)
    if not re.search(rf"queries:\s+{_QUERIES} ", output):
        raise RuntimeError(f"sysbench did not finish:\n{output}")
    return (seconds - start_up) / _QUERIES


def _ours(conninfo: str, seed: int) -> tuple[float, float]:
    """Return the CPU per query in the timed slices, and with making values and tallying too."""
    sysbench32 = suite("sysbench32", rows=_ROWS, tables=1, primary_key=True)
    test = next(test for test in sysbench32.tests if test.name == "point-query")
    client = Client(0, {"arm": conninfo})
    client.assign(Assignment(test, str(seed), 1, sysbench32.dataset, True, "", 0))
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
    require_sysbench()
    # The runner turns the collector off too.
    gc.disable()
    allowed = os.sched_getaffinity(0)
    conf = "shared_buffers = 1GB\nautovacuum = off\n"
    # The server and both clients inherit this.
    os.sched_setaffinity(0, {max(allowed)})
    try:
        with open_workspace() as workspace, running_server(workspace, prefix, conf) as server:
            point_select(server, _ROWS, "prepare")
            server.query("VACUUM ANALYZE")
            server.query("CHECKPOINT")
            pairs = [(_theirs(server), *_ours(server.conninfo, seed)) for seed in range(_PAIRS)]
    finally:
        os.sched_setaffinity(0, allowed)
    yield f"sysbench: median {median(pair[0] for pair in pairs) * 1e6:.1f} µs"
    for place, label in ((1, "ours, timed loop"), (2, "ours, everything")):
        ours = [pair[place] for pair in pairs]
        ratio = sum(ours) / sum(pair[0] for pair in pairs)
        yield f"{label}: median {median(ours) * 1e6:.1f} µs, {ratio:.2f} times sysbench in total"
