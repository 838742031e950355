"""Results that others have published give the figures that they published."""

import json

import pytest

from pgbenchctl.cli import main
from pgbenchctl.importers.files import read_file
from tests.paths import SAMPLES
from tests.saved_output import compared

# They are not ours to ship.
STUDY = SAMPLES / "mytools/pg12-17-18"
NAMES = {
    "tps": "transactions_per_second",
    "qps": "queries_per_second",
    "latency_avg_ms": "latency_avg_ms",
    "transactions": "transactions",
    "intervals": "log_intervals",
}

pytestmark = pytest.mark.skipif(
    not SAMPLES.exists(), reason="the published samples are not beside the checkout"
)


def test_every_result_file_gives_its_expected_values():
    entries = json.loads((SAMPLES / "expected.json").read_text())
    results = {n: e for n, e in entries.items() if "runs" in e or "transactions" in e}
    assert results
    for name, entry in results.items():
        readings, runs = read_file(SAMPLES / name).readings, entry.get("runs", [entry])
        if not readings:
            assert runs == [{"tps": None, "latency_avg_ms": None, "valid": False}], name
            continue
        for found, expected in zip(readings, runs, strict=True):
            figures = {key: expected[key] for key in NAMES if key in expected}
            ours = {key: found.printed.get(NAMES[key]) for key in figures}
            assert ours == pytest.approx(figures, abs=1e-4), name
            assert (not found.invalid) == expected.get("valid", True), name


@pytest.mark.parametrize("name", ["pgbench", "sysbench", "mytools/pg12-17-18"])
def test_their_noise_is_not_taken_for_a_change(name, capsys):
    assert "repeats-differ" not in compared(capsys, SAMPLES / name)["said"]


def rows(table, columns):
    cells = (line.split("\t") for line in table.splitlines() if "\t" in line and "_range=" in line)
    return [
        [*(row[n] for n in columns), row[-1]] for row in cells if "points_range=1000" not in row[-1]
    ]


def test_the_published_tables_are_reproduced(capsys):
    assert main(["compare", str(STUDY), "--format=published"]) == 0
    absolute, relative = capsys.readouterr().out.split("Relative to:")
    assert rows(absolute, (0, 1, 2)) == rows(
        (STUDY / "qps.abs.pg.latest.tsv").read_text(), (0, 5, 6)
    )
    assert rows(relative, (0, 1)) == rows((STUDY / "qps.rel.pg.latest.tsv").read_text(), (4, 5))


def test_the_btree_patches_show_their_reindex_times(capsys):
    files = (
        SAMPLES / f"pgbench/btree-patch/{name}.txt" for name in ("master", "0001", "0001+0002")
    )
    tests = compared(capsys, *files)["tests"]
    for index, expected in (("tnt", [18, 15]), ("accl", [-12, -15])):
        (test,) = (test for test in tests if test["name"].endswith(f"REINDEX INDEX {index}"))
        assert [round(100 / result["ratio"] - 100) for result in test["results"][1:]] == expected
