"""Loaded data is used again only where nothing that shapes it has changed."""

import pytest

from benchmarks.support import LEAN
from tests.end_to_end.commands import TINY, sweep

pytestmark = pytest.mark.slow
SETUP = "CREATE TABLE t AS SELECT {} AS n FROM generate_series(1, 7);"


def cached(run):
    return list(run.report.get("cached_since", {}))


def test_a_twin_and_other_data_are_loaded_anew(tmp_path):
    words = [*TINY, "--rows=1234", "--rounds=1", "--tests=update-index"]
    assert cached(sweep(tmp_path, "18.4", *words)) == []
    twins = sweep(tmp_path, "18.4", "18.4", *words, "--set=work_mem=5MB")
    assert cached(twins) == [twins.report["arms"][0]["name"]]
    assert "--snapshot-limit 0" in " ".join((twins.path / "report.txt").read_text().split())
    for other in ("--seed=5", "--set=default_statistics_target=9", "--snapshot-limit=0"):
        assert cached(sweep(tmp_path, "18.4", *words, other)) == []


def test_an_edited_setup_and_one_that_goes_by_chance_are_loaded_anew(tmp_path):
    setup, query = tmp_path / "setup.sql", tmp_path / "query.sql"
    query.write_text("SELECT n FROM t WHERE n::text <> '1';")

    def swept(value, *servers):
        setup.write_text(SETUP.format(value))
        words = [f"--setup={setup}", f"--queries={query}", "--no-check-results", *LEAN]
        run = sweep(tmp_path, *servers, *words, "--profile=smoke", "--rounds=1")
        return cached(run), [sample["counters"]["rows"] / sample["work"] for sample in run.samples]

    assert swept(1, "18.4") == ([], [0])
    assert swept(2, "18.4") == ([], [7])
    assert swept(2, "17.10", "18.4") == (["18.4"], [7, 7])
    swept("gen_random_uuid()", "18.4")
    assert swept("gen_random_uuid()", "17.10", "18.4") == ([], [7, 7])


def test_every_round_finds_the_data_as_it_was_loaded(tmp_path):
    words = ["--rounds=4", "--transactions=300", "--tests=delete", "--tests=update-nonindex"]
    run = sweep(tmp_path, "17.10", "18.4", *TINY, *words)
    drains = [sample for sample in run.samples if sample["test"] == "drain"]
    assert {sample["round"] for sample in drains} == {1, 3}
    for sample in (own for own in run.samples if own not in drains):
        assert sample["counters"]["rows"] == 300
        # Without the warm-up, most of the table's 55 pages would have an image.
        assert sample["counters"]["full_page_images"] < 20
        assert 0 <= sample["stolen_seconds"] < sample["seconds"]
    first = next(own for own in run.samples if (own["test"], own["arm"]) == ("delete", "17.10"))
    (row,) = (row for row in run.report["tests"] if row["name"] == "delete")
    rate = first["work"] / (first["seconds"] - first["stolen_seconds"])
    assert row["results"][0]["samples"][0] == pytest.approx(rate)
    assert run.report["stolen"]["unknown_in"] == []
