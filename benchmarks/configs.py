"""These benchmarks check steady runs, latencies and --each-setting against what is known."""

import math
import re
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.servers import open_workspace, running_server
from benchmarks.support import FEW_BUFFERS, LEAN, Sweep, figure, open_directory, sweep
from pgbenchctl.analysis import stats
from pgbenchctl.runner.cluster.counters import WAL_POSITION
from pgbenchctl.runner.cluster.server import Server

STALLING_SCRIPT = """\\set aid random(1, 100000)
\\set dice random(1, 100)
SELECT abalance, CASE WHEN :dice <= 2 THEN pg_sleep(current_setting('my.stall')::float8) END
FROM pgbench_accounts WHERE aid = :aid;
"""
# Of these, only the lost index scan can matter to a point query.
FIVE_SETTINGS = {
    "cpu_tuple_cost": ("0.01", "0.02"),
    "effective_cache_size": ("4GB", "8GB"),
    "enable_indexscan": ("on", "off"),
    "random_page_cost": ("4", "2"),
    "work_mem": ("4MB", "16MB"),
}
# Plain pgbench leads in and runs for as long as a steady round does by default.
_PLAIN_LEAD_SECONDS, _PLAIN_SECONDS = 12, 60
# The two methods take turns, two pairs at a time, so that both meet the same hours of the host.
_STEADY_TURNS = 6


def _pgbench(prefix: Path, server: Server, *words: str) -> str:
    command = [str(prefix / "bin/pgbench"), *words, server.conninfo]
    return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)


@contextmanager
def _plain_server(prefix: Path, arm: dict[str, Any], scale: int) -> Iterator[Server]:
    """Start a server with the config that an arm had, and with pgbench's tables."""
    conf = "".join(f"{name} = '{value}'\n" for name, value in arm["requested"].items())
    with open_workspace() as workspace, running_server(workspace, prefix, conf) as server:
        _pgbench(prefix, server, "--initialize", f"--scale={scale}")
        yield server


def _ratio(base: list[float], other: list[float]) -> str:
    estimate = stats.estimate([math.log(new / old) for old, new in zip(base, other, strict=True)])
    assert estimate
    return figure({"ratio": estimate.ratio, "interval": estimate.interval})


@dataclass(frozen=True)
class _Figures:
    """These figures are of one arm, in one round of a sweep or one run of plain pgbench."""

    tps: float
    # This is the WAL of one transaction.
    wal_bytes: float


# A pair has the figures of the two arms, the base's first.
_Pair = tuple[_Figures, ...]


def _plain_run(prefix: Path, arm: dict[str, Any]) -> _Figures:
    words = ("--no-vacuum", "--builtin=simple-update", "--client=2", "--jobs=2")
    with _plain_server(prefix, arm, scale=2) as server:
        _pgbench(prefix, server, *words, f"--time={_PLAIN_LEAD_SECONDS}")
        before = int(server.query(f"SELECT {WAL_POSITION}")[0][0])
        printed = _pgbench(prefix, server, *words, f"--time={_PLAIN_SECONDS}")
        written = int(server.query(f"SELECT {WAL_POSITION}")[0][0]) - before
    count = int(re.findall(r"actually processed: (\d+)", printed)[0])
    return _Figures(float(re.findall(r"tps = ([\d.]+)", printed)[0]), written / count)


def _plain_pairs(prefix: Path, arms: list[dict[str, Any]]) -> list[_Pair]:
    """Return two pairs, which ran in opposite orders."""
    base, other, other_again, base_again = (_plain_run(prefix, arms[own]) for own in (0, 1, 1, 0))
    return [(base, other), (base_again, other_again)]


def _swept_pairs(done: Sweep) -> list[_Pair]:
    runs = {
        (sample["round"], sample["arm"]): _Figures(
            sample["work"] / sample["seconds"],
            sample["counters"]["wal_bytes"] / sample["counters"]["events"],
        )
        for sample in done.samples
        if sample["test"] == "simple-update" and not sample.get("statement")
    }
    names = [arm["name"] for arm in done.report["arms"]]
    return [tuple(runs[number, name] for name in names) for number in done.report["rounds"]]


def _pairs_text(pairs: list[_Pair]) -> str:
    by_arm = list(zip(*pairs, strict=True))
    rates = [[run.tps for run in runs] for runs in by_arm]
    sizes = (statistics.mean(run.wal_bytes for run in runs) for runs in by_arm)
    return (
        f"{_ratio(*rates)}, from {statistics.mean(rates[0]):,.0f} tps; "
        f"{' and '.join(f'{size:,.0f}' for size in sizes)} bytes of WAL"
    )


def steady_against_plain_pgbench(runs: Path, prefix: Path) -> Iterator[str]:
    arms = ("18.4", "--vary=max_wal_size=48MB", "--vary=max_wal_size=96MB", FEW_BUFFERS)
    workload = ("--suite=pgbench", "--tests=simple-update", "--scale=2", "--clients=2")
    words = (*arms, "--set=min_wal_size=32MB", *workload)
    short = sweep(runs, *words, "--schedule=serial", f"--rounds={2 * _STEADY_TURNS}")
    yield f"serial: {_pairs_text(_swept_pairs(short))}"
    ours: list[_Pair] = []
    plain: list[_Pair] = []
    for _ in range(_STEADY_TURNS):
        ours += _swept_pairs(sweep(runs, *words, "--schedule=steady", "--rounds=2"))
        plain += _plain_pairs(prefix, short.report["arms"])
    yield f"steady: {_pairs_text(ours)}"
    yield f"plain: {_pairs_text(plain)}"
    ratios = ([other.tps / base.tps for base, other in pairs] for pairs in (plain, ours))
    yield f"our ratio over plain pgbench's: {_ratio(*ratios)}"


def _logged(prefix: Path, server: Server, *words: str) -> dict[str, float]:
    """Return the latencies, in ms, of one run of plain pgbench, from its log."""
    with open_directory() as directory:
        _pgbench(prefix, server, "--no-vacuum", "--log", f"--log-prefix={directory}/log", *words)
        lines = [line for log in directory.iterdir() for line in log.read_text().splitlines()]
    times = [int(line.split()[2]) / 1000 for line in lines]
    cuts = statistics.quantiles(times, n=100)
    return {"mean": statistics.mean(times), "p50": cuts[49], "p95": cuts[94], "p99": cuts[98]}


def _stall(runs: Path, prefix: Path, text: str, stall: float, rate: int) -> Iterator[str]:
    with open_directory() as directory:
        (script := directory / "stall.sql").write_text(text)
        arms = ("18.4", "--vary=my.stall=0", f"--vary=my.stall={stall}", *LEAN)
        done = sweep(
            runs, *arms, f"--script={script}", "--scale=1", f"--rate={rate}", "--clients=8"
        )
        words = (f"--file={script}", f"--rate={rate}", "--client=8", "--jobs=8", "--time=5")
        old, new = (_plain_server(prefix, arm, scale=1) for arm in done.report["arms"])
        with old as first, new as second:
            plain = [[_logged(prefix, own, *words) for own in (first, second)] for _ in range(8)]
    for row in done.report["tests"]:
        base, stalled = row["results"]
        before, after = ([pair[arm][row["latency"]] for pair in plain] for arm in (0, 1))
        yield (
            f"{row['latency']}: {base['value']:.3f} to {stalled['value']:.3f} ms, "
            f"{figure(stalled)}, {stalled['verdict']}; plain pgbench {statistics.mean(before):.3f} "
            f"to {statistics.mean(after):.3f} ms, {_ratio(after, before)}"
        )


def stall_at_a_fixed_rate(runs: Path, prefix: Path) -> Iterator[str]:
    yield "a point query, with stalls of 5 ms"
    yield from _stall(runs, prefix, STALLING_SCRIPT, 0.005, 400)
    yield "the same and a wait of 2 ms, with stalls of 20 ms"
    yield from _stall(runs, prefix, STALLING_SCRIPT + "SELECT pg_sleep(0.002);\n", 0.02, 200)


def percentiles_against_plain_pgbench(runs: Path, prefix: Path) -> Iterator[str]:
    """Set the percentiles of interleaved scripts, without --rate, beside a plain log's."""
    with open_directory() as directory:
        (script := directory / "stall.sql").write_text(STALLING_SCRIPT)
        arms = ("18.4", "--vary=my.stall=0", "--vary=my.stall=0.005", *LEAN)
        clients = ("--clients=1", "--clients=4")
        done = sweep(runs, *arms, f"--script={script}", "--scale=1", "--rounds=5", *clients)
        for index, arm in enumerate(done.report["arms"]):
            with _plain_server(prefix, arm, scale=1) as server:
                for row in (own for own in done.report["tests"] if not own["statement"]):
                    words = (f"--client={row['clients']}", f"--jobs={row['clients']}", "--time=3")
                    plain = _logged(prefix, server, f"--file={script}", *words)
                    ours = row["results"][index]["metrics"]
                    pairs = (
                        f"{name} {ours[f'latency_{name}_ms']:.3f} against {plain[name]:.3f}"
                        for name in ("p50", "p95", "p99")
                    )
                    yield f"{arm['name']}, {row['clients']} clients: {', '.join(pairs)} ms"


def write_five_settings(directory: Path) -> list[str]:
    """Write two configs that differ in FIVE_SETTINGS, and return their flags."""
    for place, name in enumerate(("old.conf", "new.conf")):
        lines = (f"{key} = {values[place]}\n" for key, values in FIVE_SETTINGS.items())
        (directory / name).write_text("".join(lines))
    return [f"--config={directory}/old.conf", f"--config={directory}/new.conf"]


def one_of_five_settings(runs: Path, _: Path) -> Iterator[str]:
    with open_directory() as directory:
        configs = write_five_settings(directory)
        done = sweep(runs, "18.4", *configs, "--each-setting", "--tests=point-query", *LEAN)
    for result in done.report["tests"][0]["results"][1:]:
        yield f"{result['arm']}: {figure(result)}, {result['verdict']}"
    named = [own["setting"] for own in done.report["each_setting"]["settings"] if own["changed"]]
    yield f"named {named}, in {done.seconds:.0f} s"
