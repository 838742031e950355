"""This section follows each test along its axes, in a table and, on the page, in a chart."""

from collections.abc import Iterator

from pgbenchctl.analysis.curves import Curve, curves_of
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.report import changes
from pgbenchctl.report.charts import curve as curve_chart
from pgbenchctl.report.charts import heat_map
from pgbenchctl.report.charts.canvas import NARROW, WIDE
from pgbenchctl.report.charts.caption import caption
from pgbenchctl.report.document import (
    Block,
    Cell,
    Chart,
    Column,
    Heading,
    Medium,
    Row,
    Table,
)
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import pair_name
from pgbenchctl.report.sections.figures import value_cells, value_columns
from pgbenchctl.wording import listed, with_clients


def _title(report: Report, curve: Curve) -> str:
    title = f"{curve.name} by {listed(curve.axes)}"
    return with_clients(title, curve.clients) if len(report.options.clients) > 1 else title


def _unit_note(curve: Curve) -> str:
    return f"The figures are in {changes.shown_unit(next(iter(curve.rows.values())))}."


def _along_one_axis(context: Context, curve: Curve, index: int, base: int) -> Table:
    ((axis, values),) = curve.axes.items()
    header = [Column(axis, "label"), *value_columns(context, index, base)]
    rows = []
    for value in values:
        if row := curve.rows.get((value,)):
            cells = value_cells(context.report, row, index, base)
            cells += changes.cells_of_test(row, index, base) if index != base else []
            rows.append(Row(Cell(value, link=context.anchor(row)), *cells))
    return Table([*header, *changes.COLUMNS] if index != base else header, rows, _unit_note(curve))


def _cell(context: Context, row: TestRow | None, index: int, base: int) -> Cell:
    if not row:
        return Cell("-")
    if index == base:
        return changes.value_cell(row, row.results[index])
    change, _, verdict = changes.cells_of_test(row, index, base)
    text = f"{change.text} {verdict.text}" if change.number else verdict.text
    return Cell(text, colour=verdict.colour, link=context.anchor(row))


def _over_two_axes(context: Context, curve: Curve, index: int, base: int) -> Table:
    (down, row_values), (across, column_values) = curve.axes.items()
    header = [Column(down, "label"), *(Column(f"{across}={own}", "words") for own in column_values)]
    rows = []
    for value in row_values:
        points = (curve.rows.get((value, own)) for own in column_values)
        rows.append(Row(value, *(_cell(context, row, index, base) for row in points)))
    return Table(header, rows, _unit_note(curve))


def _charts(context: Context, curve: Curve) -> Iterator[Chart]:
    report, words = context.report, caption(context, list(curve.rows.values()))
    title, widths = _title(report, curve), (WIDE, NARROW)
    if not any(own.value and not own.error for row in curve.rows.values() for own in row.results):
        return
    if len(curve.axes) > 1:
        for pair in report.pairs():
            yield Chart(
                title, *(heat_map.draw(report, curve, pair, title, own, words) for own in widths)
            )
    elif curve.is_numeric:
        yield Chart(title, *(curve_chart.draw(report, curve, title, own, words) for own in widths))


def section(context: Context) -> Iterator[Block]:
    report = context.report
    for curve in curves_of(report):
        charts = list(_charts(context, curve)) if context.medium is Medium.PAGE else []
        yield from charts
        for index, base in report.pairs() or [(0, 0)]:
            title = _title(report, curve)
            if index != base:
                title += f": {pair_name(report, index, base)}"
            if len(curve.axes) == 1:
                table = _along_one_axis(context, curve, index, base)
            else:
                table = _over_two_axes(context, curve, index, base)
            yield Heading(title, [table], "closed" if charts else "open")
