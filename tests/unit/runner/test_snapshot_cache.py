"""The cache gives back only what is intact and recent, and keeps to its limit."""

import time

import pytest

from pgbenchctl.psql.pieces import pieces
from pgbenchctl.runner.driver import Prepared
from pgbenchctl.runner.loading.cache import SnapshotCache
from pgbenchctl.runner.setups.surroundings import reaches_out
from plugins.modules.bench_host_clean import entries_of

A, B, C = (letter * 64 for letter in "abc")
PREPARED = Prepared({"t": "1/2"}, 7)
DUMP = "-- PostgreSQL database dump\n"


@pytest.fixture
def cache(tmp_path):
    return SnapshotCache(tmp_path / "snapshots", limit_bytes=250)


def keep(cache, tmp_path, key, size=100):
    data = tmp_path / f"loaded-{key}"
    data.mkdir()
    (data / "PG_VERSION").write_text(key[0] * size)
    cache.keep(key, data, PREPARED, "some rows")
    # The times of files come in ticks.
    time.sleep(0.02)


def test_a_snapshot_comes_back_and_is_listed(cache, tmp_path):
    keep(cache, tmp_path, A)
    assert cache.take(A[:9] + B[9:], tmp_path / "other") is None
    assert cache.take(A, tmp_path / "taken").prepared == PREPARED
    assert (tmp_path / "taken/PG_VERSION").read_text() == "a" * 100
    ((kind, name, about, _),) = entries_of(tmp_path)
    assert (kind, name, about.partition(",")[0]) == ("snapshots", A[:9], "some rows")


def test_the_one_that_was_used_longest_ago_makes_room(cache, tmp_path):
    keep(cache, tmp_path, A)
    keep(cache, tmp_path, B)
    (tmp_path / "snapshots/123456789").mkdir()
    cache.take(A, tmp_path / "taken")
    keep(cache, tmp_path, C)
    keep(cache, tmp_path, "d" * 64, size=300)
    assert [bool(cache.find(key)) for key in (A, B, C, "d" * 64)] == [True, False, True, False]
    assert (tmp_path / "snapshots/123456789").exists()


@pytest.mark.parametrize("file", ["data/PG_VERSION", "pgbenchctl-snapshot.json"])
def test_a_damaged_snapshot_is_not_used(cache, tmp_path, file):
    keep(cache, tmp_path, A)
    (tmp_path / "snapshots" / A[:9] / file).write_text("b" * 100)
    assert cache.take(A, tmp_path / "taken") is None
    assert not (tmp_path / "taken").exists()


def test_a_snapshot_lasts_a_week(cache, tmp_path, monkeypatch):
    keep(cache, tmp_path, A)
    now = time.time()
    for days, is_found in ((6, True), (8, False)):
        monkeypatch.setattr("time.time", lambda days=days: now + days * 86_400)
        assert bool(cache.find(A)) == is_found


@pytest.mark.parametrize(
    ("setup", "is_outside"),
    [
        ("CREATE TABLE t AS SELECT random(), 1 AS age; -- as of now\n\\set n 1\n", False),
        ("COPY t FROM stdin;\nnow\n\\.\n\\copy t FROM 'rows.csv' csv\n\\i more.sql\n", False),
        (
            f"{DUMP}CREATE TABLE t (at date DEFAULT now());\nINSERT INTO t VALUES ('copy to');",
            False,
        ),
        ("INSERT INTO t VALUES (CURRENT_DATE);", True),
        ("DO $$ BEGIN INSERT INTO t VALUES (now()); END $$;", True),
        ("COPY t FROM '/srv/rows.csv';", True),
        ("COPY t FROM :'file';", True),
        ("\\copy t FROM '/srv/rows.csv'\n", True),
        ("\\copy t FROM PROGRAM 'date'\n", True),
        ("\\i /srv/more.sql\n", True),
        ("\\set n `date`\n", True),
        ("\\! touch x\n", True),
        ("\\getenv n N\n", True),
        ("SELECT pg_read_file('x');", True),
        (f"{DUMP}CREATE FUNCTION f() RETURNS int LANGUAGE c AS '/srv/f.so';", True),
    ],
)
def test_a_setup_that_may_look_outside_itself_is_noticed(setup, is_outside):
    found = pieces(setup.encode().splitlines(keepends=True))
    assert any(reaches_out(piece, {"rows.csv", "more.sql"}) for piece in found) == is_outside
