"""These benchmarks use compiled servers and pgbench scripts. They report every run."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import source
from benchmarks.precision import planted_arms
from benchmarks.support import Sweep, contains, figure, half_width, sweep

BTREE_EXAMPLE = Path(__file__).parents[1] / "examples/btree/experiment.yml"
_SPINS = 1000
_LONGER_ON_ONE_ARM = """
SELECT count(*) FROM pg_class;
SELECT count(*) > 0 FROM (SELECT generate_series(1,
    (2000000 * current_setting('cursor_tuple_fraction')::float)::int)) AS numbers;
SELECT count(*) FROM pg_attribute;
SELECT count(*) FROM (SELECT generate_series(1, 300000)) AS numbers;
"""
_NEIGHBOURS_SETUP = """
CREATE TABLE large AS SELECT md5(n::text) AS v FROM generate_series(1, 300000) AS n;
CREATE TABLE medium AS SELECT md5(n::text) AS v FROM generate_series(1, 60000) AS n;
CREATE TABLE small AS SELECT md5(n::text) AS v FROM generate_series(1, 8000) AS n;
"""
# Each of these neighbours does three times the work on the second arm.
_NEIGHBOURS = {
    "counting": "SELECT generate_series(1, 8 * current_setting('my.rows')::int)",
    "sorting": "SELECT v FROM (SELECT v FROM large LIMIT current_setting('my.rows')::int) AS part "
    "ORDER BY v OFFSET 0",
}
_UNTOUCHED = (
    "SELECT count(*) FROM small WHERE v LIKE '%abc%';",
    "SELECT count(*) FROM medium WHERE v LIKE '%abc%';",
    "CREATE INDEX i ON medium (v);\nDROP INDEX i;",
)


def _verdicts(run: Sweep) -> Iterator[str]:
    rows = run.report["tests"]
    for index, arm in list(enumerate(run.report["arms"]))[1:]:
        results = [row["results"][index] for row in rows]
        covering = sum(contains(result, 1) for result in results)
        yield (
            f"{arm['name']}: {dict(Counter(result['verdict'] for result in results))}, "
            f"{covering} intervals contain 1, median ±{median(map(half_width, results)):.2%}"
        )
        for row in rows + [group for group in run.report["groups"] if group["results"]]:
            result = row["results"][index]
            if "title" in row or result["verdict"] in ("slower", "faster"):
                yield f"  {row.get('title', row['name'])}: {figure(result)}, {result['verdict']}"
    yield f"the sweep took {run.seconds:.0f} s"


def btree_series(runs: Path, _: Path) -> Iterator[str]:
    with source.with_room_for_patches() as (tarball, directory):
        source.dead_code_patch(tarball, 1, directory)
        source.slow_btree_patch(tarball, _SPINS, directory / "0002-slow-index-builds.patch")
        yield from _verdicts(
            sweep(runs, str(tarball), f"--patch={directory}", f"--file={BTREE_EXAMPLE}")
        )


def _dead_code(runs: Path, *words: str) -> Iterator[str]:
    with source.with_room_for_patches() as (tarball, directory):
        patches = [f"--patch={source.dead_code_patch(tarball, n, directory)}" for n in (1, 2, 3)]
        yield from _verdicts(sweep(runs, str(tarball), *patches, "--no-reach", *words))


def dead_code(runs: Path, _: Path) -> Iterator[str]:
    return _dead_code(runs, "--budget=3m")


def dead_code_as_built(runs: Path, _: Path) -> Iterator[str]:
    return _dead_code(runs, "--no-relink")


def compiler_flags(runs: Path, _: Path) -> Iterator[str]:
    with source.with_room_for_patches() as (tarball, _directory):
        yield from _verdicts(sweep(runs, str(tarball), "--build=o2_nofp", "--build=o3_native_lto"))


def planted_under_pgbench(runs: Path, prefix: Path) -> Iterator[str]:
    yield "the true ratio of tps is about 0.952"
    with planted_arms(prefix, 5) as arms:
        yield from _verdicts(sweep(runs, *arms, "--suite=pgbench", "--tests=select-only"))


def long_statement_under_pgbench(runs: Path, _: Path) -> Iterator[str]:
    yield "the true ratio is about 0.909 for #2, and 1 for the others"
    with tempfile.TemporaryDirectory() as name:
        script = Path(name, "longer.sql")
        script.write_text(_LONGER_ON_ONE_ARM)
        arms = (f"--vary=cursor_tuple_fraction={share}" for share in (0.5, 0.55))
        yield from _verdicts(
            sweep(runs, "18.4", *arms, f"--script={script}", "--rounds=30", "--seconds=0.5")
        )


def neighbours_under_pgbench(runs: Path, _: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        setup, script = Path(name, "setup.sql"), Path(name, "beside.sql")
        setup.write_text(_NEIGHBOURS_SETUP)
        words = ["18.4", "--vary=my.rows=80000", "--vary=my.rows=240000", "--set=work_mem=128MB"]
        words += [f"--setup={setup}", f"--script={script}", "--rounds=24", "--seconds=1.5"]
        for kind, query in _NEIGHBOURS.items():
            neighbour = f"SELECT count(*) > 0 FROM ({query}) AS neighbour;"
            script.write_text("".join(f"{neighbour}\n{text}\n" for text in _UNTOUCHED))
            for test, result in sweep(runs, *words).compared.items():
                yield f"{kind}: {test[:60]}: {figure(result)}, {result['verdict']}"
