"""These benchmarks measure suite files and --queries."""

import json
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks import shop
from benchmarks.servers import open_workspace, running_server
from benchmarks.support import SMALLEST, contains, figure, half_width, open_directory, sweep
from pgbenchctl.model.units import MB

_EXAMPLES = Path(__file__).parents[1] / "examples"
# It prints its own peak memory, which is in kB, after reading the log as a sweep does.
_READ_A_LOG = """
import resource, sys
from pgbenchctl.experiment.request import gather
from pgbenchctl.experiment.resolve import resolve
resolve(gather({"servers": ["18.4"], "queries": [sys.argv[1]]}, None))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
_MIXED_TESTS = {
    "lookup": {
        "sql": "SELECT * FROM customers WHERE id = $1",
        "values": "SELECT generate_series(1, 5000)",
    },
    "join": {"sql": "SELECT count(*) FROM order_lines JOIN products ON id = product_id"},
    "sort": {"sql": "SELECT count(*) FROM (SELECT name FROM products ORDER BY name OFFSET 0) s"},
    "copy-out": {"sql": "COPY customers TO STDOUT"},
    "insert": {"sql": "INSERT INTO visits (customer_id) VALUES ($1)", "values": [1, 2, 3]},
    "update": {
        "sql": "UPDATE orders SET status = 'paid' WHERE id = $1",
        "values": "SELECT generate_series(1, 20000)",
        "rollback": True,
    },
    "delete": {
        "before": "INSERT INTO stock SELECT 9, generate_series(1, 100), 0",
        "sql": "DELETE FROM stock WHERE depot = 9",
    },
    "index-build": {
        "before": "DROP INDEX IF EXISTS i",
        "sql": "CREATE INDEX i ON order_lines (quantity, product_id)",
    },
}


def _suite_file(directory: Path, tests: object) -> str:
    path = directory / "suite.yml"
    path.write_text(json.dumps({"setup": str(shop.SETUP), "tests": tests}))
    return f"--suite={path}"


def _older_prefix(runs: Path) -> Path:
    """Return the prefix of 17.10, which can still run all of the shop's queries."""
    return sweep(runs, "17.10", *SMALLEST).prefix("17.10")


def upgrade_check(runs: Path, _: Path) -> Iterator[str]:
    with open_directory() as directory:
        shop.record(_older_prefix(runs), directory, passes=200)
        files = f"--setup={directory}/shop.dump", f"--queries={directory}/postgresql.csv"
        run = sweep(runs, "17.10", "18.4", *files, status=3)
    timed = []
    for test in run.report["tests"]:
        old, new = test["results"]
        if new["verdict"] == "failed" or new["plans"] != old["plans"]:
            yield f"{new.get('withheld', ['new plan'])[0]}: {test['sql']}"
        else:
            timed.append(half_width(new))
    yield f"{len(timed)} others, median ±{median(timed):.1%}, in {run.seconds:.0f} s"


def _write_log(path: Path, sample: list[str], size: int) -> None:
    """Repeat a real log with other values. One statement in ten has a shape of its own."""
    rng, written = random.Random(0), 0
    with path.open("w") as file:
        while written < size:
            for line in sample:
                line = re.sub(r"(?<=\$1 = ')\d+", str(rng.randrange(5000)), line)
                if rng.random() < 0.1:
                    line = line.replace(" FROM ", f" AS c{written} FROM ", 1)
                written += file.write(line)


def large_log(runs: Path, _: Path) -> Iterator[str]:
    with open_directory() as directory:
        shop.record(_older_prefix(runs), directory, passes=10)
        for ending, sizes in (("csv", (5, 50, 500)), ("log", (500,)), ("json", (500,))):
            sample = (directory / f"postgresql.{ending}").read_text().splitlines(keepends=True)
            for size in sizes:
                _write_log(path := directory / f"large.{ending}", sample, size * MB)
                began = time.monotonic()
                peak = subprocess.check_output([sys.executable, "-c", _READ_A_LOG, path])
                seconds = time.monotonic() - began
                yield f"{size} MB of .{ending}: {seconds:.1f} s, {int(peak) / 1024:.0f} MB at most"


def many_tests(runs: Path, _: Path) -> Iterator[str]:
    for count in (50, 500):
        tests = {
            f"q{number}": {"sql": f"SELECT count(*) FROM order_lines WHERE order_id < {number + 2}"}
            for number in range(count)
        }
        with open_directory() as directory:
            suite = _suite_file(directory, tests)
            run = sweep(runs, "17.10", "18.4", suite, "--profile=smoke")
        yield f"{count} tests: {run.seconds:.1f} s"


def identical_arms(runs: Path, _: Path) -> Iterator[str]:
    intervals: list[dict[str, object]] = []
    with open_directory() as directory:
        suite = _suite_file(directory, _MIXED_TESTS)
        for number in range(1, 11):
            run = sweep(runs, "18.4", "18.4", suite)
            intervals += run.compared.values()
            width = median(map(half_width, run.compared.values()))
            yield f"sweep {number}: ±{width:.2%} in {run.seconds:.0f} s, false: {run.changed}"
    yield f"{sum(contains(own, 1) for own in intervals)} of {len(intervals)} intervals contain 1"


def _plain_ms(prefix: Path, conninfo: str, script: Path) -> float:
    command = [f"{prefix}/bin/pgbench", "-n", "-T", "1", f"--file={script}", conninfo]
    found = re.search(r"latency average = ([\d.]+)", subprocess.check_output(command, text=True))
    assert found
    return float(found[1])


def against_plain_pgbench(runs: Path, prefix: Path) -> Iterator[str]:
    """Compare two settings on one binary, here and with plain pgbench by turns."""
    queries = {
        "join": "SELECT count(*) FROM order_lines JOIN products ON id = product_id",
        "group": "SELECT count(*) FROM (SELECT DISTINCT product_id FROM order_lines) s",
        "unaffected": "SELECT sum(quantity) FROM stock",
    }
    settings = {"enable_hashjoin": "off", "enable_hashagg": "off"}
    with open_directory() as directory:
        suite = _suite_file(directory, queries)
        arms = [{"server": "18.4"}, {"server": "18.4", "set": settings}]
        (directory / "arms.yml").write_text(json.dumps({"arms": arms}))
        run = sweep(runs, f"--file={directory}/arms.yml", suite)
        with open_workspace() as workspace, running_server(workspace, prefix, "") as server:
            server.query(shop.SETUP.read_text())
            server.query("VACUUM ANALYZE")
            options = " ".join(f"-c {name}={value}" for name, value in settings.items())
            logins = server.conninfo, f"{server.conninfo} options='{options}'"
            for name, sql in queries.items():
                (script := directory / "query.sql").write_text(sql)
                pairs = [[_plain_ms(prefix, own, script) for own in logins] for _ in range(15)]
                plain = geometric_mean(old / new for old, new in pairs)
                yield f"{name}: {figure(run.compared[name])}, and plain pgbench {plain:.3f}"


def examples(runs: Path, _: Path) -> Iterator[str]:
    for name, status in (("upgrade", 3), ("index", 0), ("curve", 0)):
        run = sweep(runs, f"--file={_EXAMPLES / name}/experiment.yml", status=status)
        yield f"{name}: {run.seconds:.0f} s"
