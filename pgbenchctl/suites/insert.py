"""The two editions of Mark Callaghan's Insert Benchmark."""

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
# With the primary key and the three indexes, and what a dead row holds in them.
_BYTES_PER_ROW, _BYTES_PER_DEAD_ROW = 220, 250
# Most of the WAL of a churned row is full-page images of index pages.
_WAL_PER_ROW, _WAL_PER_CHURNED_ROW = 300, 2000
_ROWS_BEFORE_A_VACUUM = 3_000_000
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
    # Of all clients together.
    rows: int
    churn_rows: int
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
            f"price {'real' if edition == OF_2023 else 'int'} NOT NULL, data varchar(4000))",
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
        test = f"{first} {'>' if label == 'registersegment' else '>='} $1"
        sql = f"SELECT {columns} FROM pi{{n}} WHERE {test} ORDER BY {columns} LIMIT {rows}"
        yield Query(label, sql, first, "real" if (edition, first) == (OF_2023, "price") else "int")


def _point_query(rows: int) -> Query:
    marks = ", ".join(f"${number}" for number in range(1, rows + 1))
    sql = f"SELECT transactionid, productid, data FROM pi{{n}} WHERE transactionid IN ({marks})"
    return Query("points", sql, "id", "bigint", rows)


def widened(edition: str, step: InsertStep, factor: int) -> InsertStep:
    """With so many times the rows in each statement."""
    rows = ROWS_PER_QUERY * factor
    wide = {each.label: each for each in (*_range_queries(edition, rows), _point_query(rows))}
    queries = tuple(wide[each.label] for each in step.queries)
    return replace(step, batch=step.batch * factor, queries=queries)


def _query_steps(edition: str, sizes: Sizes) -> Iterator[InsertStep]:
    ranges = tuple(_range_queries(edition, ROWS_PER_QUERY))
    points = (_point_query(ROWS_PER_QUERY),)
    for index, rate in enumerate(sizes.rates):
        named = {f"qr{rate}.L{2 * index + 1}": ranges, f"qp{rate}.L{2 * index + 2}": points}
        for name, queries in ({f"q{rate}.1": ranges} if edition == OF_2023 else named).items():
            rows = max(1, round(sizes.seconds * rate))
            yield InsertStep(
                name=name,
                group="query",
                unit="queries/s",
                rows=rows,
                batch=50,
                pace=rate,
                deletes=True,
                queries=queries,
            )


def _write_steps(edition: str, sizes: Sizes) -> Iterator[InsertStep]:
    def each(rows: float) -> int:
        return math.ceil(rows / sizes.clients)

    yield InsertStep(
        name="l.i0", group="load", unit="inserts/s", rows=each(sizes.rows), batch=100, pace=150_000
    )
    few = min(100_000, sizes.rows // 10) if edition == OF_2023 else 100
    indexes = tuple(
        f"CREATE INDEX pi{{n}}_{label} ON pi{{n}} ({columns})"
        for label, columns in _INDEXES[edition].items()
    )
    yield InsertStep(
        name="l.x",
        group="load",
        unit="indexed rows/s",
        rows=each(few),
        batch=100,
        pace=150_000,
        indexes=indexes,
    )
    first = sizes.churn_rows if edition == OF_2023 else sizes.churn_rows * 4 // 5
    yield InsertStep(
        name="l.i1",
        group="churn",
        unit="inserts/s",
        rows=each(first),
        batch=50,
        pace=20_000,
        deletes=True,
    )
    if edition == CURRENT:
        yield InsertStep(
            name="l.i2",
            group="churn",
            unit="inserts/s",
            rows=each(sizes.churn_rows - first),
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
    steps, second, scale = [], 0, pause_scale(sizes.seconds)
    for position, step in enumerate([*_write_steps(edition, sizes), *_query_steps(edition, sizes)]):
        timed = replace(step, lead_seconds=(1 if position else 10) * scale, stagger_seconds=scale)
        steps.append(replace(timed, position=position, first_second=second))
        second += math.ceil(step.rows / step.pace)
    return steps


def _forecast(steps: list[InsertStep | Maintenance], sizes: Sizes) -> Forecast:
    runs = [step for step in steps if isinstance(step, InsertStep)]
    seconds = 1 + sum(step.seconds for step in steps if isinstance(step, Maintenance))
    seconds += sum(step.rows / step.pace + step.stagger_seconds * sizes.clients for step in runs)
    seconds += sizes.rows / sizes.clients / 300_000
    churned = sum(step.rows * sizes.clients for step in runs if step.deletes)
    # Building an index needs about as much as a third of the rows, for its sort.
    dead = max(sizes.rows // 3, min(churned, max(sizes.rows // 2, _ROWS_BEFORE_A_VACUUM)))
    return Forecast(
        seconds,
        wal_bytes=sizes.rows * _WAL_PER_ROW + churned * _WAL_PER_CHURNED_ROW,
        grown_bytes=dead * _BYTES_PER_DEAD_ROW,
        unvacuumed_bytes=max(0, churned - dead) * _BYTES_PER_DEAD_ROW,
    )


def suite(edition: str, sizes: Sizes, chosen: tuple[InsertStep, ...]) -> InsertSuite:
    """The l. steps before a chosen one run too: it needs what they leave."""
    last = max(step.position for step in chosen)
    tests = [
        step
        for step in all_steps(edition, sizes)
        if step in chosen or (not step.queries and step.position < last)
    ]
    steps: list[InsertStep | Maintenance] = [step for step in tests if not step.queries]
    if querying := [step for step in tests if step.queries]:
        steps += [_maintenance(edition, sizes), *querying]
    dataset, forecast = _dataset(edition, sizes), _forecast(steps, sizes)
    return InsertSuite(
        name=edition,
        groups=GROUPS,
        tests=tuple(tests),
        dataset=dataset,
        steps=tuple(steps),
        forecast=forecast,
    )
