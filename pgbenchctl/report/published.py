"""This module writes the tables of the published studies: tab-separated, with the name last."""

from collections.abc import Iterable, Iterator

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.report.charts.axes import is_drawn
from pgbenchctl.report.data import as_cell
from pgbenchctl.report.document import Row, Table
from pgbenchctl.report.engine import EngineReport
from pgbenchctl.report.labels import UNKNOWN
from pgbenchctl.report.sections import hardware, why
from pgbenchctl.wording import date_text, with_clients

# An empty line separates one run of lines from the next.
Lines = list[str]


def _line(name: str, figures: Iterable[str] = ()) -> str:
    return "\t".join([*figures, str(as_cell(" ".join(name.split())))])


def _row(row: Row, label_count: int = 1) -> str:
    texts = [cell.text for cell in row.cells]
    return _line(" ".join(texts[:label_count]), texts[label_count:])


def _absolute(row: TestRow, result: Result) -> str:
    if result.value is None or result.error:
        return UNKNOWN
    value = result.value
    if row.unit == "rows/s":
        # The studies give a scan in thousands of rows for each client.
        value /= 1000 * (1 if row.per_client else row.clients or 1)
    if row.unit == "ms":
        return f"{value:.3f}"
    return f"{value:.0f}" if value >= 100 else f"{value:.4g}"


def _relative(result: Result) -> str:
    return f"{result.ratio:.2f}" if is_drawn(result) else UNKNOWN


def _legend(report: Report, arms: Iterable[int]) -> Lines:
    names = {f"col-{number}": report.arms[arm].name for number, arm in enumerate(arms, start=1)}
    return [*(f"{column} : {name}" for column, name in names.items()), "", "\t".join(names)]


def _tables(report: Report, rows: list[TestRow]) -> Iterator[Lines]:
    lines = [_line(row.name, (_absolute(row, result) for result in row.results)) for row in rows]
    yield _legend(report, range(len(report.arms))) + lines
    for base, arms in report.families().items():
        lines = [_line(row.name, (_relative(row.results[arm]) for arm in arms)) for row in rows]
        yield [f"Relative to: {report.arms[base].name}", *_legend(report, arms), *lines]
    if any(map(hardware.rows_of, rows)):
        yield [f"{hardware.TITLE}, with cpu/o in microseconds"]
    for row in rows:
        if costs := hardware.rows_of(row, UNKNOWN):
            yield [_line(row.name), "\t".join(hardware.LABELS), *map(_row, costs)]


def _usual_tables(report: Report) -> Iterator[Lines]:
    counts = dict.fromkeys(test.clients for test in report.tests)
    for clients in counts:
        if len(counts) > 1:
            yield [with_clients("Tests", clients)]
        yield from _tables(report, [test for test in report.tests if test.clients == clients])


def _engine_table(title: str, table: Table) -> Lines:
    count = table.label_count
    header = _line("tag", (column.title for column in table.columns[count:]))
    return [title, header, *(_row(row, count) for row in table.rows)]


def _observations(report: Report) -> Iterator[Lines]:
    for pair, _, entries in why.by_pair(report):
        lines = (_line(f"{entry.title}: {' '.join(entry.texts)}") for entry in entries)
        yield [_line(f"{why.TITLE}: {pair}"), *lines, why.CAVEAT]


def render(report: Report, engine: EngineReport) -> str:
    parts: list[Lines] = []
    for pool in report.pools():
        if report.other_pools:
            parts.append([f"Hosts: {' '.join(pool.measuring_hosts())}"])
        if pool.provisional:
            parts.append(["PROVISIONAL"])
        tables = engine.published_tables(pool)
        parts += [_engine_table(*titled) for titled in tables.items()] or _usual_tables(pool)
        parts += _observations(pool)
    if report.created:
        parts.append([f"Date: {date_text(report.created)}"])
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"
