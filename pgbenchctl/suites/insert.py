"""These are the two editions of Mark Callaghan's Insert Benchmark."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pgbenchctl.model.suite.base import Forecast, Maintenance
from pgbenchctl.model.suite.inserts import InsertData, InsertStep, InsertSuite, Query
from pgbenchctl.suites.pauses import pause_scale

CURRENT, OF_2023 = SUITES = ("insert", "insert2023")
RATES = (100, 500, 1000)
ROWS_PER_QUERY = 10
GROUPS = {"load": "loading and indexing", "churn": "churn", "query": "queries beside writes"}
# Both sizes include the row's entries in the primary key and the three indexes.
_BYTES_PER_ROW = 220
_BYTES_PER_DEAD_ROW = 250
_WAL_PER_ROW = 300
# Most of the WAL of a churned row is full-page images of index pages.
_WAL_PER_CHURNED_ROW = 2000
_INDEXED_ROWS_PER_SECOND = 300_000
_ROWS_BEFORE_A_VACUUM = 3_000_000
_PRICE_TYPES = {CURRENT: "int", OF_2023: "real"}
_INDEXES = {
    CURRENT: {
        "marketsegment": "productid, customerid, price",
        "registersegment": "cashregisterid, customerid, price",
        "pdc": "price, dateandtime, customerid",
    },
    OF_2023: {
        "marketsegment": "price, customerid",
        "registersegment": "cashregisterid, price, customerid",
        "pdc": "price, dateandtime, customerid",
    },
}
_DELETES = {
    CURRENT: "DELETE FROM pi{n} WHERE transactionid IN (SELECT transactionid FROM pi{n} "
    "WHERE transactionid >= {tail} ORDER BY transactionid LIMIT {batch})",
    OF_2023: "DELETE FROM pi{n} WHERE transactionid >= {tail} AND transactionid < {end}",
}


@dataclass(frozen=True)
class Sizes:
    # Both counts of rows are for all clients together.
    rows: int
    churn_rows: int
    # This is the length of one query step.
    seconds: float
    rates: tuple[int, ...]
    clients: int


def _dataset(edition: str, sizes: Sizes) -> InsertData:
    return InsertData(
        bytes=sizes.rows * _BYTES_PER_ROW,
        tables=sizes.clients,
        create=(
            "CREATE TABLE pi{n} (transactionid bigserial PRIMARY KEY, dateandtime timestamp, "
            "cashregisterid int NOT NULL, customerid int NOT NULL, productid int NOT NULL, "
            f"price {_PRICE_TYPES[edition]} NOT NULL, data varchar(4000))",
            "ALTER SEQUENCE pi{n}_transactionid_seq CACHE 1000",
        ),
        insert="INSERT INTO pi{n} (dateandtime, cashregisterid, customerid, productid, price, data)"
        " VALUES ",
        delete=_DELETES[edition],
        real_prices=edition == OF_2023,
        deletes_per_tail=None if edition == OF_2023 else 1000,
    )


def _range_queries(edition: str, rows: int) -> Iterator[Query]:
    for label, columns in _INDEXES[edition].items():
        first = columns.partition(",")[0]
        condition = f"{first} > $1" if label == "registersegment" else f"{first} >= $1"
        sql = f"SELECT {columns} FROM pi{{n}} WHERE {condition} ORDER BY {columns} LIMIT {rows}"
        yield Query(label, sql, first, _PRICE_TYPES[edition] if first == "price" else "int")


def _point_query(rows: int) -> Query:
    marks = ", ".join(f"${number}" for number in range(1, rows + 1))
    sql = f"SELECT transactionid, productid, data FROM pi{{n}} WHERE transactionid IN ({marks})"
    return Query("points", sql, "id", "bigint", rows)


def widened(edition: str, step: InsertStep, factor: int) -> InsertStep:
    """Return the step with so many times the rows in each of its statements."""
    rows = ROWS_PER_QUERY * factor
    wide = {query.label: query for query in (*_range_queries(edition, rows), _point_query(rows))}
    queries = tuple(wide[query.label] for query in step.queries)
    return replace(step, batch=step.batch * factor, queries=queries)


def _query_steps(edition: str, sizes: Sizes) -> Iterator[InsertStep]:
    ranges = tuple(_range_queries(edition, ROWS_PER_QUERY))
    points = (_point_query(ROWS_PER_QUERY),)
    for index, rate in enumerate(sizes.rates):
        if edition == OF_2023:
            named = {f"q{rate}.1": ranges}
        else:
            named = {f"qr{rate}.L{2 * index + 1}": ranges, f"qp{rate}.L{2 * index + 2}": points}
        for name, queries in named.items():
            yield InsertStep(
                name=name,
                group="query",
                unit="queries/s",
                rows=max(1, round(sizes.seconds * rate)),
                batch=50,
                pace=rate,
                deletes=True,
                queries=queries,
            )


def _write_steps(edition: str, sizes: Sizes) -> Iterator[InsertStep]:
    def per_client(rows: float) -> int:
        return math.ceil(rows / sizes.clients)

    yield InsertStep(
        name="l.i0",
        group="load",
        unit="inserts/s",
        rows=per_client(sizes.rows),
        batch=100,
        pace=150_000,
    )
    rows_after_indexing = min(100_000, sizes.rows // 10) if edition == OF_2023 else 100
    indexes = tuple(
        f"CREATE INDEX pi{{n}}_{label} ON pi{{n}} ({columns})"
        for label, columns in _INDEXES[edition].items()
    )
    yield InsertStep(
        name="l.x",
        group="load",
        unit="indexed rows/s",
        rows=per_client(rows_after_indexing),
        batch=100,
        pace=150_000,
        indexes=indexes,
    )
    first_churn = sizes.churn_rows if edition == OF_2023 else sizes.churn_rows * 4 // 5
    yield InsertStep(
        name="l.i1",
        group="churn",
        unit="inserts/s",
        rows=per_client(first_churn),
        batch=50,
        pace=20_000,
        deletes=True,
    )
    if edition == CURRENT:
        yield InsertStep(
            name="l.i2",
            group="churn",
            unit="inserts/s",
            rows=per_client(sizes.churn_rows - first_churn),
            batch=5,
            pace=5000,
            deletes=True,
        )


def _maintenance(edition: str, sizes: Sizes) -> Maintenance:
    if edition == OF_2023:
        return Maintenance("VACUUM pi{n}", 0, includes_vacuum=True, checkpoint=False)
    seconds = min(1200, 60 + sizes.rows / 1e6) * pause_scale(sizes.seconds)
    return Maintenance("VACUUM (ANALYZE, INDEX_CLEANUP ON) pi{n}", seconds, includes_vacuum=True)


def all_steps(edition: str, sizes: Sizes) -> list[InsertStep]:
    """Return an edition's steps in order, with their pauses and the time of their first row."""
    scale = pause_scale(sizes.seconds)
    steps, second = [], 0
    for position, step in enumerate([*_write_steps(edition, sizes), *_query_steps(edition, sizes)]):
        lead_seconds = 10 * scale if position == 0 else scale
        paused = replace(step, lead_seconds=lead_seconds, stagger_seconds=scale)
        steps.append(replace(paused, position=position, first_second=second))
        second += math.ceil(step.rows / step.pace)
    return steps


def _forecast(steps: list[InsertStep | Maintenance], sizes: Sizes) -> Forecast:
    runs = [step for step in steps if isinstance(step, InsertStep)]
    seconds = 1 + sum(step.seconds for step in steps if isinstance(step, Maintenance))
    seconds += sum(step.rows / step.pace + step.stagger_seconds * sizes.clients for step in runs)
    seconds += sizes.rows / sizes.clients / _INDEXED_ROWS_PER_SECOND
    churned = sum(step.rows * sizes.clients for step in runs if step.deletes)
    # Building an index needs about as much space as a third of the rows, for its sort.
    dead = max(sizes.rows // 3, min(churned, max(sizes.rows // 2, _ROWS_BEFORE_A_VACUUM)))
    return Forecast(
        seconds,
        wal_bytes=sizes.rows * _WAL_PER_ROW + churned * _WAL_PER_CHURNED_ROW,
        grown_bytes=dead * _BYTES_PER_DEAD_ROW,
        unvacuumed_bytes=max(0, churned - dead) * _BYTES_PER_DEAD_ROW,
    )


def suite(edition: str, sizes: Sizes, chosen: tuple[InsertStep, ...]) -> InsertSuite:
    """Return the chosen steps, with the earlier loads and churns, whose rows they need."""
    last = max(step.position for step in chosen)
    tests = [
        step
        for step in all_steps(edition, sizes)
        if step in chosen or (not step.queries and step.position < last)
    ]
    steps: list[InsertStep | Maintenance] = [step for step in tests if not step.queries]
    if querying := [step for step in tests if step.queries]:
        steps += [_maintenance(edition, sizes), *querying]
    return InsertSuite(
        name=edition,
        groups=GROUPS,
        tests=tuple(tests),
        dataset=_dataset(edition, sizes),
        steps=tuple(steps),
        forecast=_forecast(steps, sizes),
    )
