"""This benchmark sets our ratios beside those of plain pgbench, in long runs that alternate."""

import json
import math
import os
import re
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.known_ratios import WORKLOADS, Workload
from benchmarks.servers import open_workspace, running_server
from benchmarks.support import LEAN, contains, figure, open_directory, sweep
from pgbenchctl.analysis import stats

_CLIENTS = (1, 4, 8)
_TOLERANCE = 0.05
# The plain servers get what the default preset and LEAN give ours.
_PLAIN_SETTINGS = {
    "jit": "off",
    "max_parallel_workers_per_gather": 0,
    "shared_buffers": "64MB",
    "synchronous_commit": "off",
}


def _arm_settings(workload: Workload, arm: int) -> dict[str, object]:
    return workload.common | {name: values[arm] for name, values in workload.settings.items()}


def write_scripts(workload: Workload, directory: Path) -> list[str]:
    """Write the scripts, and return each as FILE@WEIGHT."""
    weighted = []
    for number, (text, weight) in enumerate(workload.scripts.items(), start=1):
        (directory / f"{number}.sql").write_text(text + "\n")
        weighted.append(f"{directory}/{number}.sql@{weight}")
    return weighted


def write_experiment(workload: Workload, directory: Path) -> Path:
    arms = [
        {"server": "18.4", "name": name, "set": _arm_settings(workload, arm)}
        for arm, name in enumerate("AB")
    ]
    keys = {"script": write_scripts(workload, directory), "protocol": workload.protocol}
    if workload.setup:
        (directory / "setup.sql").write_text(workload.setup)
        keys["setup"] = "setup.sql"
    # JSON is YAML too.
    (directory / "experiment.yml").write_text(json.dumps({"arms": arms, **keys}))
    return directory / "experiment.yml"


def _ours(workload: Workload, runs: Path, directory: Path) -> dict[int, Any]:
    words = [
        f"--file={write_experiment(workload, directory)}",
        f"--rounds={workload.rounds}",
        *LEAN,
    ]
    tests = sweep(runs, *words, *(f"--clients={count}" for count in _CLIENTS)).report["tests"]
    return {row["clients"]: row["results"] for row in tests if not row["statement"]}


def _plain(workload: Workload, prefix: Path, directory: Path) -> dict[int, list[list[float]]]:
    """Return by client count each arm's tps in each pair of runs."""
    command = [str(prefix / "bin/pgbench"), "-n", f"--time={workload.plain_seconds}"]
    command += [f"--file={script}" for script in write_scripts(workload, directory)]
    command.append(f"--protocol={workload.protocol}")
    with ExitStack() as held:
        workspace, servers = held.enter_context(open_workspace()), []
        for arm in (0, 1):
            settings = _PLAIN_SETTINGS | _arm_settings(workload, arm)
            conf = "".join(f"{name} = '{value}'\n" for name, value in settings.items())
            servers.append(
                held.enter_context(running_server(workspace, prefix, conf, name=f"{arm}"))
            )
            servers[arm].query(f"{workload.setup} ANALYZE")
        rates: dict[int, list[list[float]]] = {clients: [[], []] for clients in _CLIENTS}
        for clients in _CLIENTS:
            for pair in range(workload.plain_pairs):
                words = [f"--client={clients}", f"--jobs={clients}", f"--random-seed={pair}"]
                for arm in (pair % 2, 1 - pair % 2):
                    printed = subprocess.check_output(
                        [*command, *words, servers[arm].conninfo],
                        text=True,
                        stderr=subprocess.STDOUT,
                    )
                    rates[clients][arm].append(float(re.findall(r"tps = ([\d.]+)", printed)[0]))
    return rates


def _pooled(blocks: list[list[list[float]]]) -> dict[str, Any]:
    """Return the ratio and the base's tps over all blocks, each of which has both arms' rates."""
    pairs = [pair for block in blocks for pair in zip(*block, strict=True)]
    estimate = stats.estimate([math.log(new / old) for old, new in pairs])
    assert estimate
    base = statistics.mean(old for old, _ in pairs)
    return {"ratio": estimate.ratio, "interval": estimate.interval, "base": base}


def _judgement(verdicts: list[str], ours: Any, plain: Any, known: float | None) -> str:
    truth = known or plain["ratio"]
    signs = {"slower": truth < 1, "faster": truth > 1, "equivalent": abs(truth - 1) <= 0.02}
    if not all(signs.get(verdict, True) for verdict in verdicts):
        return "WRONG VERDICT"
    if abs(ours["ratio"] / plain["ratio"] - 1) <= _TOLERANCE:
        return "within 5%"
    return "in its interval" if contains(plain, ours["ratio"]) else "APART"


def _row(workload: Workload, clients: int, sweeps: list[Any], rates: list[Any]) -> str:
    """Return a row of the table, from each sweep's results and each block of plain rates."""
    plain = _pooled(rates)
    pooled = _pooled([[result["samples"] for result in results] for results in sweeps])
    # A single sweep is quoted as reported, since a report may widen or withhold its interval.
    ours = sweeps[0][1] if len(sweeps) == 1 else pooled
    verdicts = sorted({second["verdict"] for _, second in sweeps})
    known = workload.known(clients) if workload.known else None
    cells = (
        f"`{workload.name}`",
        str(clients),
        f"{known:.3f}" if known else "",
        figure(plain),
        figure(ours) if ours["interval"] else f"{ours['ratio']:.3f}",
        ", ".join(verdicts),
        _judgement(verdicts, ours, plain, known),
        f"{pooled['base'] / plain['base']:.2f}",
    )
    return f"| {' | '.join(cells)} |"


def against_plain_pgbench(runs: Path, prefix: Path) -> Iterator[str]:
    """Yield a table in Markdown. PGBENCHCTL_WORKLOADS may be a pattern that chooses some."""
    yield "| Workload | Clients | Known | Plain pgbench | Ours | Verdict | Agreement | Base's tps |"
    yield "|---" * 8 + "|"
    for workload in WORKLOADS:
        if not re.search(os.environ.get("PGBENCHCTL_WORKLOADS", ""), workload.name):
            continue
        sweeps, rates = [], []
        with open_directory() as directory:
            for _ in range(workload.sweeps):
                sweeps.append(_ours(workload, runs, directory))
                rates.append(_plain(workload, prefix, directory))
        for clients in _CLIENTS:
            yield _row(
                workload, clients, [own[clients] for own in sweeps], [own[clients] for own in rates]
            )
