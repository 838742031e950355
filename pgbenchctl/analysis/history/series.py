"""This module sorts the arms of many runs into series, each of one base and one workload."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from pgbenchctl.analysis.differences import code_of
from pgbenchctl.analysis.history.model import Line, Point, Series, Value
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.sources.setups import setup_of
from pgbenchctl.analysis.versions import version_order
from pgbenchctl.model.options.request import SIZED_SETTINGS
from pgbenchctl.model.run import Arm, Run
from pgbenchctl.model.saved import distinct
from pgbenchctl.model.units import parse_size
from pgbenchctl.model.verdict import Verdict

# Runs that differ in one of these options did other work, in every test.
_OF_THE_WORKLOAD = (
    *("engine", "suite", "rows", "tables", "scale", "primary_key", "prepared", "protocol"),
    *("churn_rows", "memory_limit", "cache", "measure", "max_tries"),
)


class _LineKey(NamedTuple):
    name: str
    clients: int | None
    test: str | None
    # Two runs' tests of one name are one line only if they did the same work.
    work: Hashable


@dataclass(frozen=True)
class Entry:
    """An Entry is all that a history keeps of one arm of a run."""

    key: Hashable
    base: str
    workload: str
    variant: str | None
    point: Point
    values: dict[_LineKey, Value]


def _config_of(arm: Arm) -> Hashable:
    """Return the arm's settings. Hosts that are much alike give a preset's sizes much alike."""

    def rough(name: str, value: str) -> object:
        size = parse_size(value) if name in SIZED_SETTINGS else None
        return round(math.log2(size)) if size else value

    return frozenset((name, rough(name, value)) for name, value in arm.requested.items())


def _variant(report: Report, index: int, base: int) -> str | None:
    """Return what tells an arm from the others of its server, unless it is as the base has it."""
    arm = report.arms[index]

    def kind(own: Arm) -> str:
        patches = (patch.name for patch in own.compiled.patches) if own.compiled else ()
        parts = (
            own.config,
            own.build_name,
            *patches,
            own.extension.name if own.extension else None,
            own.setup,
        )
        return ", ".join(filter(None, parts))

    if kind(arm) == kind(report.arms[base]):
        return None
    siblings = (report.arms[other] for other in (base, *report.families()[base]))
    is_one_of_several = any(own.server == arm.server and kind(own) != kind(arm) for own in siblings)
    return kind(arm) if is_one_of_several else None


def _point(report: Report, index: int, path: str) -> Point:
    arm = report.arms[index]
    source = arm.compiled.source if arm.compiled else None
    time = source.commit_time if source else None
    return Point(
        run=report.run or "",
        path=path,
        created=report.created or "",
        committed=datetime.fromtimestamp(time, UTC).isoformat() if time else None,
        arm=arm.name,
        version=arm.version or "",
        commit=source.commit if source else None,
        provisional=report.provisional,
        facts=arm,
        host=report.host,
    )


def _value(result: Result, rounds: int) -> Value:
    if result.verdict == Verdict.FAILED:
        return Value(None, None, result.verdict, rounds)
    return Value(result.ratio, result.interval, result.verdict, rounds)


def _line_key(run: Run, row: TestRow) -> _LineKey:
    work = frozenset(setup_of(run, row.test_name).items()), row.rate, row.schedule
    return _LineKey(row.name, row.clients, row.test_name, work)


def _values(report: Report, index: int, keys: dict[int, _LineKey]) -> dict[_LineKey, Value]:
    """Return an arm's values. `keys` has each test's line, by the id of its row."""
    values = {}
    for row in report.tests:
        result = row.results[index]
        values[keys[id(row)]] = _value(result, sum(map(bool, result.samples)))
    for group in report.groups:
        if group.results and len(members := group.counted(report.tests, index)) > 1:
            work = frozenset(keys[id(row)] for row in members)
            key = _LineKey(f"{group.name} (group mean)", group.clients, None, work)
            values[key] = _value(
                group.results[index], report.screening_rounds or len(report.rounds)
            )
    return values


def _base_name(base: Arm) -> str:
    commit = base.compiled.source.commit if base.compiled else None
    if commit and base.name == base.server:
        return f"{base.version} at {commit[:10]}"
    return base.name if base.name == base.version else f"{base.name} ({base.version})"


def entries_of(run: Run, report: Report, path: str, workload: str) -> Iterator[Entry]:
    """Yield an entry for each arm that has a base. `workload` is the workload's title."""
    options = [getattr(run.options, name) for name in _OF_THE_WORKLOAD]
    work = *options, run.options.schedule == "steady", *run.options.rate
    keys = {id(row): _line_key(run, row) for row in report.tests}
    for index, base_index in report.pairs():
        base, variant = report.arms[base_index], _variant(report, index, base_index)
        key = code_of(base), _config_of(base), base.setup, work, variant
        point = _point(report, index, path)
        yield Entry(key, _base_name(base), workload, variant, point, _values(report, index, keys))


def _lines(entries: list[Entry]) -> list[Line]:
    keys = list(dict.fromkeys(key for entry in entries for key in entry.values))
    lines = []
    for clients in dict.fromkeys(key.clients for key in keys):
        own = [key for key in keys if key.clients == clients]
        for key, name in zip(own, distinct([key.name for key in own]), strict=True):
            lines.append(
                Line(name, clients, key.test, [entry.values.get(key) for entry in entries])
            )
    return lines


def _order(entry: Entry) -> tuple[object, str, str]:
    point = entry.point
    return version_order(point.version), point.committed or point.created, point.created


def series_of(entries: list[Entry]) -> list[Series]:
    """Return the series, the longest first."""
    by_key: dict[Hashable, list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=_order):
        by_key[entry.key].append(entry)
    return [
        Series(
            Counter(entry.base for entry in own).most_common(1)[0][0],
            own[-1].workload,
            own[-1].variant,
            [entry.point for entry in own],
            _lines(own),
        )
        for own in sorted(by_key.values(), key=len, reverse=True)
    ]
