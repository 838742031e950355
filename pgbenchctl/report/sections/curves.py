"""This section follows each test along its axes, in a table and, on the page, in a chart."""

from collections.abc import Iterator

from pgbenchctl.analysis.curves import Curve, curves_of
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.report import summary
from pgbenchctl.report.charts import curve as curve_chart
from pgbenchctl.report.charts import heat_map
from pgbenchctl.report.charts.canvas import NARROW, WIDE
from pgbenchctl.report.document import (
    Block,
    Cell,
    Chart,
    Column,
    Heading,
    Medium,
    Row,
    Table,
    columns,
)
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import ms_text, pair_name, ratio_text
from pgbenchctl.report.sections.figures import comparison_cells
from pgbenchctl.wording import listed, with_clients

# In plain text, arms with longer names go by their roles.
_LONGEST_ARM_NAME = 10


def _title(report: Report, curve: Curve) -> str:
    title = f"{curve.name} by {listed(curve.axes)}"
    return with_clients(title, curve.clients) if len(report.options.clients) > 1 else title


def _along_one_axis(context: Context, curve: Curve, index: int, base: int) -> Table:
    ((axis, values),) = curve.axes.items()
    arms = list(dict.fromkeys([base, index]))
    names = [context.report.arms[arm].name for arm in arms]
    if context.medium is Medium.TEXT and max(map(len, names)) > _LONGEST_ARM_NAME:
        names = ["base", "arm"][-len(arms) :]
    header = columns([axis], (f"{name} ms" for name in names))
    if index != base:
        header += [Column("ratio", gap=1), Column("interval"), Column("verdict", "words")]
    rows = []
    for value in values:
        if row := curve.rows.get((value,)):
            cells: list[Cell | str] = [ms_text(row, row.results[arm]) for arm in arms]
            if index != base:
                cells += [*comparison_cells(row.results[index])[:2], _verdict(row, index, base)]
            rows.append(Row(value, *cells))
    return Table(header, rows)


def _verdict(row: TestRow, index: int, base: int) -> Cell:
    verdict = row.results[index].verdict
    return Cell(row.omission(index, base) or verdict or "", colour=verdict)


def _cell(row: TestRow | None, index: int, base: int) -> Cell:
    if not row:
        return Cell("-")
    if index == base:
        return Cell(ms_text(row, row.results[index]))
    verdict, ratio = _verdict(row, index, base), row.results[index].ratio
    return Cell(
        f"{ratio_text(ratio)} {verdict.text}" if ratio else verdict.text, colour=verdict.colour
    )


def _over_two_axes(curve: Curve, index: int, base: int) -> Table:
    (down, row_values), (across, column_values) = curve.axes.items()
    header = [Column(down, "label"), *(Column(f"{across}={own}", "words") for own in column_values)]
    rows = [
        Row(value, *(_cell(curve.rows.get((value, own)), index, base) for own in column_values))
        for value in row_values
    ]
    return Table(header, rows, "Times are in ms." if index == base else "")


def _charts(context: Context, curve: Curve) -> Iterator[Chart]:
    report, caption = context.report, summary.caption(context.report, context.engine)
    title, widths = _title(report, curve), (WIDE, NARROW)
    if not any(own.value and not own.error for row in curve.rows.values() for own in row.results):
        return
    if len(curve.axes) > 1:
        for pair in report.pairs():
            yield Chart(
                title, *(heat_map.draw(report, curve, pair, title, own, caption) for own in widths)
            )
    elif curve.is_numeric:
        yield Chart(
            title, *(curve_chart.draw(report, curve, title, own, caption) for own in widths)
        )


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
                table = _over_two_axes(curve, index, base)
            yield Heading(title, [table], "closed" if charts else "open")
