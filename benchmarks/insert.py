"""These benchmarks measure the insert engine's client, rate limit, debt and memory."""

import gc
import math
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.servers import open_workspace, running_server
from benchmarks.support import figure, sweep
from pgbenchctl.analysis import stats
from pgbenchctl.engines.insert.driver.rows import Batches
from pgbenchctl.engines.insert.driver.trial import Trial
from pgbenchctl.model.suite.inserts import InsertData, InsertStep
from pgbenchctl.runner.journal import Journal
from pgbenchctl.suites import insert

_ROWS, _PAIRS = 500_000, 60
_CONF = "shared_buffers = 2GB\nsynchronous_commit = off\nautovacuum = off\nmax_wal_size = 20GB\n"


def first_load(rows: int) -> tuple[InsertData, InsertStep]:
    """Return the data set and the step l.i0, as the runner gets them."""
    sizes = insert.Sizes(rows, 100, 1, insert.RATES, 1)
    suite = insert.suite("insert", sizes, (insert.all_steps("insert", sizes)[0],))
    return suite.dataset, suite.tests[0]


def client_against_pgbench(_: Path, prefix: Path) -> Iterator[str]:
    """Run l.i0 and a replay of one of its batches in turns, each into a new table on one server."""
    gc.disable()
    dataset, step = first_load(_ROWS)
    ours, theirs, busy = [], [], []
    with open_workspace() as workspace, running_server(workspace, prefix, _CONF) as server:
        journal, script = Journal(workspace.clusters.parent), workspace.sockets / "batch.sql"
        script.write_bytes(Batches(dataset, step, 1, "seed").make(step.batch))

        def our_turn() -> None:
            measured = Trial(server, dataset, step, 0).run("seed", journal)
            ours.append((measured.work or 0) / (measured.seconds or 1))
            busy.append(measured.counters["backend_cpu_seconds"] / (measured.seconds or 1))

        def their_turn() -> None:
            server.query("; ".join(dataset.create).format(n=1))
            command = [prefix / "bin/pgbench", "-n", "-f", script, f"-t{_ROWS // step.batch}"]
            said = subprocess.check_output([*map(str, command), server.conninfo], text=True)
            theirs.append(float(re.findall(r"tps = ([\d.]+)", said)[0]) * step.batch)

        for pair in range(_PAIRS):
            for turn in (their_turn, our_turn) if pair % 2 else (our_turn, their_turn):
                turn()
                server.query("DROP TABLE pi1")
                server.query("CHECKPOINT")
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    yield f"median rows/s: ours {median(ours):,.0f}, pgbench {median(theirs):,.0f}"
    found = vars(stats.estimate(list(map(math.log, ratios))))
    yield f"ratio {figure(found)}, in turns from {min(ratios):.3f} to {max(ratios):.3f}"
    yield f"our backend was busy {median(busy):.1%}, from {min(busy):.1%} to {max(busy):.1%}"


def debt_and_rate(runs: Path, _: Path) -> Iterator[str]:
    vary = ("--vary=autovacuum=on", "--vary=autovacuum=off", "--set=autovacuum_naptime=2s")
    run = sweep(runs, "18.4", "--suite=insert", "--seconds=4", *vary)
    yield f"{run.seconds:.0f} s"
    for test in run.report["tests"]:
        for result in test["results"]:
            metrics, details = result["metrics"], result["details"]
            sla = details["sla"]
            yield (
                f"{test['name']}, {result['arm']}: {result['value']:.0f}/s, left "
                f"{metrics['dead_rows_left']:.0f} dead rows and "
                f"{(metrics['table_bytes_left'] + metrics['index_bytes_left']) / 2**20:.0f} MB, "
                f"{metrics['autovacuums']:.1f} vacuums, {len(details['fade_and_jump'])} jumps"
                + (f", background {sla['rate'] / sla['target'] - 1:+.2%}" if sla else "")
            )
    for drain in run.report["drain"]:
        yield f"drain, {drain['arm']}: vacuum {drain['metrics']['vacuum_seconds']:.2f} s"


def memory(runs: Path, _: Path) -> Iterator[str]:
    for rows, churned in (("500k", "20k"), ("5M", "200k")):
        sizes = (f"--rows={rows}", f"--churn-rows={churned}", "--seconds=1", "--rounds=1")
        run = sweep(runs, "18.4", "--suite=insert", *sizes)
        client = max(sample["counters"].get("client_peak_bytes", 0) for sample in run.samples)
        runner = run.from_host("status.json")["peak_memory_bytes"]
        yield f"{rows} rows: peak MB of a client {client / 2**20:.1f}, runner {runner / 2**20:.1f}"
