"""These benchmarks measure the core suite, and the reach of a patch."""

import itertools
import json
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import source
from benchmarks.support import LEAN, PGBENCHCTL, Sweep, contains, figure, half_width, sweep

_CORE = "--suite=core"
_RELEASES = ("13.23", "14.23", "15.8", "16.14", "17.10", "18.4")
_PARTS = {
    "executor": "src/backend/executor/",
    "optimizer": "src/backend/optimizer/",
    "sort": "src/backend/utils/sort/",
    "index": "src/backend/access/(nbtree|hash|gin|gist|spgist|brin|index)/",
}
_INDEX_FUNCTIONS = re.compile(r"(bt|hash|gin|gist|spg|brin)(build|insert|beginscan|bulkdelete)")
_MOST_NAMED = 3
_SLICED_TABLE = """
    CREATE TABLE t AS
    SELECT hashint4(g) AS id, md5(g::text) AS name FROM generate_series(1, 100000) AS g;"""


def _timed(run: Sweep) -> list[dict[str, Any]]:
    return [result for result in run.compared.values() if result["interval"]]


def _summary(run: Sweep) -> str:
    suspects = sum(bool(test.get("suspect")) for test in run.report["tests"])
    verdicts = dict(Counter(own.get("omission") or own["verdict"] for own in run.compared.values()))
    width = median(map(half_width, _timed(run)))
    return f"{run.seconds:.0f} s, median ±{width:.2%}, {suspects} suspects, {verdicts}"


def speed(runs: Path, _: Path) -> Iterator[str]:
    yield _summary(sweep(runs, "17.10", "18.4", _CORE))


def _moved(report: Any, arm: int, is_faster: bool) -> str:
    """Count the tests that moved by a tenth, with an interval that excludes 1. Name the first."""
    results = {test["name"]: test["results"][arm] for test in report["tests"]}
    ratios = {
        name: own["ratio"]
        for name, own in results.items()
        if own["interval"] and not contains(own, 1)
        if (own["ratio"] >= 1.1 if is_faster else own["ratio"] <= 0.9)
    }
    names = sorted(ratios, key=ratios.__getitem__, reverse=is_faster)[:_MOST_NAMED]
    return f"{len(ratios)}: " + ", ".join(f"{name} {ratios[name]:.2f}" for name in names)


def majors(runs: Path, _: Path) -> Iterator[str]:
    run = sweep(runs, *_RELEASES, _CORE, "--rounds=4", "--seconds=0.01", *LEAN)
    yield f"{run.seconds:.0f} s"
    for arm, (old, new) in enumerate(itertools.pairwise(_RELEASES), start=1):
        command = [PGBENCHCTL, "report", str(run.path), f"--base={old}", "--format=json"]
        report = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        yield f"{old} to {new}: down {_moved(report, arm, False)}; up {_moved(report, arm, True)}"


def identical_arms(runs: Path, _: Path) -> Iterator[str]:
    for number in range(1, 11):
        # The rounds are the default ones. These sizes fit ten sweeps into an hour.
        run = sweep(runs, "18.4", "18.4", _CORE, "--seconds=0.02", *LEAN)
        covering = f"{sum(contains(own, 1) for own in _timed(run))} of {len(_timed(run))} contain 1"
        yield f"sweep {number}: {_summary(run)}, {covering}, false: {run.changed}"


def slicing(runs: Path, _: Path) -> Iterator[str]:
    """One arm reads a tenth more rows. Slices of 10 ms leave each query whole."""
    rows = "SELECT * FROM t LIMIT current_setting('my.rows')::int"
    queries = {
        "scan": rows,
        "sort": f"SELECT * FROM ({rows} / 3) AS r ORDER BY name",
        "hash": f"SELECT DISTINCT id FROM ({rows} / 2) AS r",
    }
    tests = {
        name: {"sql": f"SELECT count(*) > 0 FROM ({sql}) AS q"} for name, sql in queries.items()
    }
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "t.sql").write_text(_SLICED_TABLE)
        Path(directory, "s.yml").write_text(json.dumps({"setup": "t.sql", "tests": tests}))
        words = ["--vary=my.rows=60000", "--vary=my.rows=66000", f"--suite={directory}/s.yml"]
        words += ["--set=work_mem=64MB", "--rounds=10", "--seconds=0.25", *LEAN]
        for slice_ms in (10, 1, 0.5):
            for test in sweep(runs, "18.4", *words, f"--slice-ms={slice_ms}").report["tests"]:
                base, arm = test["results"]
                yield f"{slice_ms} ms, {test['name']}: {1000 / base['value']:.1f} ms, {figure(arm)}"


def _after_the_compile(runs: Path, *arguments: str) -> Sweep:
    """Run a sweep, and give it the seconds from the end of its last compile."""
    out = Path(tempfile.mkdtemp(prefix="run-", dir=runs))
    command = [PGBENCHCTL, "sweep", *arguments, f"--out={out}"]
    began, was_compiling = time.monotonic(), False
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        for line in process.stderr or ():
            began = time.monotonic() if was_compiling else began
            was_compiling = b"compile" in line and line.startswith((b"[", b"The compile"))
    return Sweep(out, time.monotonic() - began)


def hash_join_patch(runs: Path, _: Path) -> Iterator[str]:
    """Clean the builds first, or the time may be that of a cached reach."""
    with source.with_room_for_patches() as (tarball, directory):
        patch = source.hash_join_patch(tarball, directory / "0001-hash-join.patch")
        for words in (
            [_CORE, "--tests=affected"],
            ["--suite=sysbench32", "--tests=affected", "--rounds=3"],
        ):
            run = _after_the_compile(runs, str(tarball), f"--patch={patch}", *words)
            (reach,) = run.report["reach"]
            tests = {own["name"]: len(own["tests"]) for own in reach["functions"]}
            codes = [warning["code"] for warning in run.report["warnings"]]
            yield f"{words[0]}: {run.seconds:.0f} s, {len(run.compared)} tests, {tests}, {codes}"
            for name, own in run.compared.items():
                if name in run.changed:
                    yield f"  {name}: {figure(own)}, {own['verdict']}"


def _functions_run(run: Sweep, test: str) -> dict[tuple[str, str], bool]:
    """Return whether each function ran, by its file and name, from the newest trace with a test."""
    prefix = Path(run.from_host("plan.json")["host"]["builds"]["arm 0001"]["instrumented"])
    files = sorted(prefix.glob("pgbenchctl-trace-*.json"), key=lambda path: -path.stat().st_mtime)
    traces = (json.loads(file.read_bytes())["ran"] for file in files)
    ran = set().union(*next(trace for trace in traces if test in trace).values())
    functions = json.loads((prefix / "pgbenchctl-functions.json").read_bytes())
    return {(own["file"], own["name"]): place in ran for place, own in enumerate(functions)}


def _share(ran: dict[tuple[str, str], bool], pattern: str) -> str:
    own = [has_run for (file, _), has_run in ran.items() if re.match(pattern, file)]
    return f"{sum(own)} of {len(own)} ({sum(own) / len(own):.1%})"


def coverage(runs: Path, _: Path) -> Iterator[str]:
    with source.with_room_for_patches() as (tarball, directory):
        patch = source.hash_join_patch(tarball, directory / "0001-hash-join.patch")
        for suite in ("core", "sysbench32"):
            words = [f"--patch={patch}", f"--suite={suite}", "--tests=affected", "--rounds=1"]
            run = sweep(runs, str(tarball), *words)
            ran = _functions_run(run, next(iter(run.compared)))
            parts = ", ".join(f"{name} {_share(ran, path)}" for name, path in _PARTS.items())
            yield f"{suite}: together {_share(ran, '|'.join(_PARTS.values()))}; {parts}"
            yield f"{suite}: the whole server {_share(ran, 'src/backend/')}"
            idle = [(file, name) for (file, name), has_run in ran.items() if not has_run]
            nodes = [
                name.removeprefix("ExecInit")
                for file, name in idle
                if f"/executor/node{name.removeprefix('ExecInit')}.c".lower() in file.lower()
            ]
            methods = [name for _, name in idle if _INDEX_FUNCTIONS.fullmatch(name)]
            yield f"{suite}: nodes that never ran: {nodes}; of the index methods: {methods}"
