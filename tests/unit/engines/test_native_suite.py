import itertools
import random
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgbenchctl.runner.clients import values
from pgbenchctl.runner.clients.events import EventMaker
from pgbenchctl.runner.native.tally import Tally
from pgbenchctl.suites.sysbench import SUITES, suite
from tests import published


def in_report_order(edition):
    tests = suite(edition, rows=1000, tables=1, primary_key=True).tests
    return sorted(tests, key=lambda test: test.position)


def maker(name, edition="sysbench32", tables=1, prepared=False, seed="s", client=0):
    chosen = suite(edition, rows=1000, tables=tables, primary_key=True)
    test = next(test for test in chosen.tests if test.name == name)
    return EventMaker(test, chosen.dataset, prepared, seed, client)


def texts(event):
    return [text.decode() for text, _ in event]


def test_published_names_groups_and_order():
    assert [(test.group, test.name) for test in in_report_order("sysbench32")] == [
        (group, name) for group, names in published.SYSBENCH32.items() for name in names.split()
    ]
    tests = in_report_order("sysbench42")
    assert [test.name for test in tests] == published.SYSBENCH42.split()
    sizes = {"point-1": 11, "point-2": 6, "range-1": 9, "range-2": 6, "write": 10}
    assert Counter(test.group for test in tests) == sizes
    assert all((test.snapshot == "loaded") == (".pre" in test.name) for test in tests)


@pytest.mark.parametrize("edition", SUITES)
def test_queries_per_event_and_which_are_prepared(edition):
    for test in in_report_order(edition):
        event = maker(test.name, edition, prepared=True).make()
        assert len(event) == published.queries_per_event(test.name), test.name
        plain = test.family in ("insert", "scan")
        assert all((row is None) == plain for _, row in event), test.name
        assert test.writes == (test.group == "write")


C, PAD = r"'(\d{11}-){9}\d{11}'", r"'(\d{11}-){4}\d{11}'"


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("hot-points", r"SELECT c FROM sbtest1 WHERE id IN \(501, (\d+, ){98}600\)"),
        ("points-notcovered-si", r"SELECT k, c FROM sbtest1 WHERE k IN \((\d+, ){99}\d+\)"),
        ("update-inlist", rf"UPDATE sbtest1 SET c = {C} WHERE id IN \((\d+, ){{9}}\d+\)"),
        ("update-one", rf"UPDATE sbtest1 SET c = {C} WHERE id = 1"),
        ("insert", rf"INSERT INTO sbtest1 \(k, c, pad\) VALUES \(\d+, {C}, {PAD}\)"),
    ],
)
def test_statement_text(name, pattern):
    assert re.fullmatch(pattern, texts(maker(name).make())[0])


@pytest.mark.parametrize(
    ("name", "width"),
    [("range-covered-pk", 101), ("read-only-count", 1000), ("read-only_range=10", 10)],
)
def test_span_width(name, width):
    low, high = re.search(r"BETWEEN (\d+) AND (\d+)", " ".join(texts(maker(name).make()))).groups()
    assert int(high) - int(low) + 1 == width


def test_tables_are_drawn_once_for_the_points_and_once_for_delete_and_insert():
    make = maker("read-write_range=10", tables=8).make
    seen = set()
    for _ in range(50):
        statements = texts(make())[1:-1]
        tables = [re.search(r"sbtest(\d)", statement)[1] for statement in statements]
        seen.update(tables)
        assert len(set(tables[:10])) == 1
        assert tables[-2] == tables[-1]
        assert f"VALUES ({statements[-2].split()[-1]}, " in statements[-1]
    assert seen == set("12345678")
    assert "sbtest2 " in texts(maker("scan", tables=3, client=4).make())[0]


def test_a_seed_repeats_events_and_clients_differ():
    first, again, other = (maker("write-only", client=n).make() for n in (0, 0, 1))
    assert first == again != other


@given(st.integers(1, 2000), st.integers(1, 8), st.text(max_size=3))
def test_clients_never_delete_one_row_twice(count, clients, seed):
    streams = [values.distinct_numbers(seed, count, n, clients) for n in range(clients)]
    drawn = [next(stream) for stream in itertools.islice(itertools.cycle(streams), count)]
    assert sorted(drawn) == list(range(count))


def test_zipf_follows_its_law():
    draw = values.zipf(random.Random(1), 100, 0.8)
    counts = Counter(draw() for _ in range(200_000))
    total = sum(rank**-0.8 for rank in range(1, 101))
    assert set(counts) == set(range(1, 101))
    for rank in (1, 2, 3, 10, 100):
        expected = 200_000 * rank**-0.8 / total
        assert counts[rank] == pytest.approx(expected, abs=4 * expected**0.5)


def test_latency_percentiles_and_time_by_statement():
    durations = [ns for n in range(1, 1001) for ns in (n * 750, n * 250)]
    tally = Tally()
    tally.add_slice([0, *itertools.accumulate(durations)], ["a", "b"])
    expected = {"p50": 0.5, "p95": 0.95, "p99": 0.99, "max": 1.0}
    assert tally.latencies.percentiles_ms() == pytest.approx(expected, rel=0.006)
    assert (tally.events, tally.queries) == (1000, 2000)
    assert tally.statement_ns["a"] == 3 * tally.statement_ns["b"]
