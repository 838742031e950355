"""These are the tests, groups and order of both editions of Mark Callaghan's sysbench suite."""

from typing import NamedTuple

from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.suite.statements import StatementSuite, StatementTest
from pgbenchctl.suites import sysbench_families as families


class _Step(NamedTuple):
    family: str
    range: int = 100
    # A `pre` step runs on the tables as they were loaded, before any writes.
    pre: bool = False


def _steps(*names: str) -> list[_Step]:
    return [_Step(name) for name in names]


# `pk` is the primary key, and `si` the secondary index.
_ACCESS_PATHS = ("covered-pk", "notcovered-pk", "covered-si", "notcovered-si")
_POINTS = [_Step(f"points-{path}") for path in _ACCESS_PATHS]
_RANGES = [_Step(f"range-{path}") for path in _ACCESS_PATHS]
_READ_ONLY_PARTS = ("simple", "sum", "order", "distinct", "count")
_POINT_QUERY = [_Step("point-query"), *(_Step("random-points", width) for width in (10, 100, 1000))]
_READ_ONLY = [_Step("read-only", width) for width in (10, 100, 10000)]
_UPDATES = [
    *_steps("update-inlist", "update-index", "update-nonindex", "update-one", "update-zipf"),
    _Step("write-only", 10000),
    _Step("read-write", 10),
    _Step("read-write", 100),
]
_ORDER = {
    "sysbench42": [
        *(step._replace(pre=True) for step in _POINT_QUERY + _READ_ONLY + _POINTS + _RANGES),
        *_UPDATES,
        *_READ_ONLY,
        *_POINT_QUERY,
        _Step("hot-points"),
        *_POINTS,
        *_RANGES,
        *_steps("scan", "delete", "insert"),
    ],
    "sysbench32": [
        *_UPDATES,
        _Step("scan"),
        *_READ_ONLY,
        *(_Step(f"read-only-{kind}", 1000) for kind in _READ_ONLY_PARTS),
        *_POINT_QUERY,
        _Step("hot-points"),
        *_POINTS[:2],
        *_RANGES[:2],
        *_POINTS[2:],
        *_RANGES[2:],
        *_steps("delete", "insert"),
    ],
}


class _Group(NamedTuple):
    name: str
    published_title: str
    # The names of the group's families begin with one of these.
    prefixes: tuple[str, ...]


_WRITES = _Group("write", "writes", ("update", "write-only", "read-write", "delete", "insert"))
_GROUPS = {
    "sysbench42": [
        _Group("point-1", "point queries, part 1", ("point", "hot-points")),
        _Group("point-2", "point queries, part 2", ("random-points",)),
        _Group("range-1", "range queries, part 1", ("range", "scan")),
        _Group("range-2", "range queries, part 2", ("read-only",)),
        _WRITES,
    ],
    "sysbench32": [
        _Group("point", "point queries", ("point", "hot-points", "random-points")),
        _Group("range", "range queries without aggregation", ("range", "scan")),
        _Group("range-agg", "range queries with aggregation", ("read-only",)),
        _WRITES,
    ],
}

SUITES = tuple(sorted(_ORDER))
_ROWS_PER_AGING_EVENT = 200


def _name(edition: str, step: _Step) -> str:
    stem = f"{step.family}.pre" if step.pre else step.family
    several_ranges = sum(other.family == step.family for other in _ORDER[edition]) > 1
    return f"{stem}_range={step.range}" if edition == "sysbench42" or several_ranges else stem


def _group(edition: str, step: _Step) -> _Group:
    return next(group for group in _GROUPS[edition] if step.family.startswith(group.prefixes))


def _report_order(edition: str) -> list[_Step]:
    """Return the steps as the published tables sort them, which each edition does differently."""

    def key(step: _Step) -> tuple[object, ...]:
        if edition == "sysbench42":
            writes = _group(edition, step) == _WRITES
            return writes, step.family, not step.pre, -step.range
        letters = "".join(filter(str.isalnum, _name(edition, step)))
        return _GROUPS[edition].index(_group(edition, step)), letters

    return sorted(_ORDER[edition], key=key)


def suite(edition: str, *, rows: int, tables: int, primary_key: bool) -> StatementSuite:
    report_order = _report_order(edition)

    def test(step: _Step) -> StatementTest:
        statements = families.event(step.family, step.range, rows)
        return StatementTest(
            name=_name(edition, step),
            family=step.family,
            range=step.range,
            group=_group(edition, step).name,
            statements=statements,
            transaction=step.family in families.TRANSACTIONAL,
            writes=any(statement.writes for statement in statements),
            unit="rows/s" if step.family == "scan" else "queries/s",
            snapshot="loaded" if step.pre else "aged",
            position=report_order.index(step),
        )

    return StatementSuite(
        name=edition,
        groups={group.name: group.published_title for group in _GROUPS[edition]},
        tests=tuple(map(test, _ORDER[edition])),
        dataset=families.dataset(rows, tables, primary_key),
        aging=tuple(map(test, _UPDATES)),
        aging_events=max(1, rows * tables // _ROWS_PER_AGING_EVENT),
    )


def suite_for(options: RunOptions) -> StatementSuite:
    return suite(
        options.suite,
        rows=options.rows or 0,
        tables=options.tables,
        primary_key=options.primary_key,
    )
