"""These sections are the workbook's flat tables, which can be sorted and computed with."""

from pgbenchctl.analysis.metrics import HARDWARE
from pgbenchctl.analysis.model import GroupRow, Report, Result
from pgbenchctl.report.charts.axes import drawn_ratio
from pgbenchctl.report.document import (
    Cell,
    Column,
    ColumnKind,
    Row,
    RowKind,
    Section,
    Table,
    columns,
)
from pgbenchctl.report.labels import GROUP_MEAN, pair_title, unit_text
from pgbenchctl.report.sections import hardware
from pgbenchctl.report.sections.context import Context


def absolute(context: Context) -> Section:
    report, rows = context.report, []
    for group in report.groups:
        for row in report.members(group):
            values = (
                Cell("failed") if result.error else Cell(number=result.value)
                for result in row.results
            )
            rows.append(Row(row.name, row.group, Cell(number=row.clients), unit_text(row), *values))
    header = columns(["test"], ["group", "clients", "unit", *(arm.name for arm in report.arms)])
    return Section("Absolute", [Table(header, rows)])


def _ratios(report: Report, name: str, group: GroupRow, results: list[Result]) -> Row:
    cells = [Cell(name), Cell(group.name), Cell(number=group.clients)]
    for index, _ in report.pairs():
        result = results[index]
        ratio = drawn_ratio(result)
        low, high = result.interval if ratio and result.interval else (None, None)
        cells += [Cell(number=value) for value in (ratio, low, high)]
        cells.append(Cell(result.verdict or "", colour=result.verdict))
    return Row(*cells, kind=RowKind.TOTAL if results is group.results else RowKind.PLAIN)


def relative(context: Context) -> Section | None:
    report, rows = context.report, []
    if not report.pairs():
        return None
    header = columns(["test"], ["group", "clients"])
    for index, base in report.pairs():
        header += map(Column, [pair_title(report, index, base, "/"), "95% low", "95% high"])
        header.append(Column("verdict", ColumnKind.WORDS))
    for group in report.groups:
        tests = report.members(group)
        rows += [_ratios(report, row.statement or row.name, group, row.results) for row in tests]
        if group.results and len(tests) > 1:
            rows.append(_ratios(report, GROUP_MEAN, group, group.results))
    return Section("Relative", [Table(header, rows)])


def metrics(context: Context) -> Section:
    """Return the sheet of the hardware's metrics, which goes on with all others that are known."""
    results = [(row, result) for row in context.report.tests for result in row.results]
    first = [metric.name for metric in HARDWARE]
    known = dict.fromkeys(
        name for _, result in results for name, value in result.metrics.items() if value is not None
    )
    others = [name for name in known if name not in first]
    rows = []
    for row, result in results:
        values = [*map(result.metrics.get, first), *map(result.relative_metrics.get, first)]
        values += map(result.metrics.get, others)
        if any(value is not None for value in values):
            cells = (Cell(number=value) for value in (row.clients, *values))
            rows.append(Row(row.name, result.arm, *cells))
    ratios = [f"{label} over base" for label in hardware.LABELS]
    header = columns(["test", "arm"], ["clients", *hardware.LABELS, *ratios, *others])
    return Section("Hardware", [Table(header, rows)])
