"""The two published editions of Mark Callaghan's sysbench suite: names, groups and order."""

from typing import NamedTuple

from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.suite.statements import StatementSuite, StatementTest
from pgbenchctl.suites import sysbench_families as families


class _Step(NamedTuple):
    family: str
    range: int = 100
    pre: bool = False


def _steps(*names: str, width: int = 100) -> list[_Step]:
    return [_Step(name, width) for name in names]


def _four(kind: str) -> list[_Step]:
    return _steps(*(f"{kind}-{c}-{i}" for i in ("pk", "si") for c in ("covered", "notcovered")))


_POINTS, _RANGES = _four("points"), _four("range")
_POINT_QUERY = [_Step("point-query"), *(_Step("random-points", n) for n in (10, 100, 1000))]
_READ_ONLY = [_Step("read-only", n) for n in (10, 100, 10000)]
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
        *(_Step(f"read-only-{x}", 1000) for x in ("simple", "sum", "order", "distinct", "count")),
        *_POINT_QUERY,
        _Step("hot-points"),
        *_POINTS[:2],
        *_RANGES[:2],
        *_POINTS[2:],
        *_RANGES[2:],
        *_steps("delete", "insert"),
    ],
}

# Group name, published title, and how the names of its families begin.
_WRITES = ("write", "writes", ("update", "write-only", "read-write", "delete", "insert"))
_GROUPS: dict[str, list[tuple[str, str, tuple[str, ...]]]] = {
    "sysbench42": [
        ("point-1", "point queries, part 1", ("point", "hot-points")),
        ("point-2", "point queries, part 2", ("random-points",)),
        ("range-1", "range queries, part 1", ("range", "scan")),
        ("range-2", "range queries, part 2", ("read-only",)),
        _WRITES,
    ],
    "sysbench32": [
        ("point", "point queries", ("point", "hot-points", "random-points")),
        ("range", "range queries without aggregation", ("range", "scan")),
        ("range-agg", "range queries with aggregation", ("read-only",)),
        _WRITES,
    ],
}

SUITES = tuple(sorted(_ORDER))
_ROWS_PER_AGING_EVENT = 200


def _name(edition: str, step: _Step) -> str:
    stem = step.family + (".pre" if step.pre else "")
    several_ranges = sum(other.family == step.family for other in _ORDER[edition]) > 1
    return f"{stem}_range={step.range}" if edition == "sysbench42" or several_ranges else stem


def _group_index(edition: str, step: _Step) -> int:
    return next(i for i, group in enumerate(_GROUPS[edition]) if step.family.startswith(group[2]))


def _report_order(edition: str) -> list[_Step]:
    """The published tables are sorted by name, each edition in its own way."""

    def key(step: _Step) -> tuple[object, ...]:
        if edition == "sysbench42":
            writes = step.family.startswith(_WRITES[2])
            return writes, step.family, not step.pre, -step.range
        letters = "".join(filter(str.isalnum, _name(edition, step)))
        return _group_index(edition, step), letters

    return sorted(_ORDER[edition], key=key)


def suite(edition: str, *, rows: int, tables: int, primary_key: bool) -> StatementSuite:
    report_order = _report_order(edition)

    def test(step: _Step) -> StatementTest:
        statements = families.event(step.family, step.range, rows)
        return StatementTest(
            name=_name(edition, step),
            family=step.family,
            range=step.range,
            group=_GROUPS[edition][_group_index(edition, step)][0],
            statements=statements,
            transaction=step.family in families.TRANSACTIONAL,
            writes=any(statement.writes for statement in statements),
            unit="rows/s" if step.family == "scan" else "queries/s",
            snapshot="loaded" if step.pre else "aged",
            position=report_order.index(step),
        )

    return StatementSuite(
        name=edition,
        groups={name: title for name, title, _ in _GROUPS[edition]},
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
