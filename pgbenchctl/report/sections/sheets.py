"""These sections are the workbook's flat tables, which can be sorted and computed with."""

import math
from collections.abc import Iterator

from pgbenchctl.analysis.metrics import HARDWARE
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import GroupRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report.changes import colour_of
from pgbenchctl.report.charts import axes
from pgbenchctl.report.charts.panels import Panel, panels
from pgbenchctl.report.document import Cell, Column, Row, SheetChart, Table, columns
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import chart_title, mean_name, pair_title, ratio_text, unit_text
from pgbenchctl.report.sections import hardware, why
from pgbenchctl.report.titles import product

RELATIVE = "Relative"
# That sheet begins with these columns. Each pair then has four, and at the far right two more.
_ROW_COLUMNS = columns(["test"], ["group", "clients"])


def _numbers(*values: float | None) -> list[Cell]:
    return [Cell(number=value) for value in values]


def absolute(context: Context) -> Iterator[Table]:
    report, rows = context.report, []
    for group in report.groups:
        for row in report.members(group):
            values = ("failed" if own.error else Cell(number=own.value) for own in row.results)
            rows.append(Row(row.name, row.group, Cell(number=row.clients), unit_text(row), *values))
    arms = (Column(arm.name) for arm in report.arms)
    yield Table([*_ROW_COLUMNS, Column("unit", "words"), *arms], rows)


def _relative_rows(report: Report) -> Iterator[tuple[str, GroupRow, list[Result]]]:
    for group in report.groups:
        tests = report.members(group)
        yield from ((row.statement or row.name, group, row.results) for row in tests)
        if group.results and (len(tests) > 1 or group.is_workload):
            yield mean_name(group), group, group.results


def _ratio_cells(results: list[Result]) -> list[Cell]:
    figures, bars = [], []
    for result in results:
        ratio = axes.drawn_ratio(result)
        low, high = result.interval if ratio and result.interval else (None, None)
        figures += [
            *_numbers(ratio, low, high),
            Cell(result.verdict or "", colour=colour_of(result)),
        ]
        # Error bars need distances, and not the ends of the interval.
        bars += _numbers(ratio and low and ratio - low, ratio and high and high - ratio)
    return figures + bars


def relative(context: Context) -> Iterator[Table]:
    report, header, bars, rows = context.report, list(_ROW_COLUMNS), [], []
    for index, base in report.pairs():
        header += map(Column, [pair_title(report, index, base, "/"), "95% low", "95% high"])
        header.append(Column("verdict", "words"))
        name = report.arms[index].name
        bars += [Column(f"{name}: bar {side}", optional=True) for side in ("below", "above")]
    for name, group, results in _relative_rows(report):
        ratios = _ratio_cells([results[index] for index, _ in report.pairs()])
        labels = name, group.name, Cell(number=group.clients)
        rows.append(Row(*labels, *ratios, kind="total" if results is group.results else "plain"))
    if report.pairs():
        yield Table(header + bars, rows)


def _chart_title(report: Report, panel: Panel) -> str:
    """Return a title that also says all that a spreadsheet's chart cannot show."""
    cells = [(name[:40], result) for name, results in panel.rows() for result in results]
    cut_off: dict[str, list[str]] = {}
    for name, result in cells:
        if panel.is_cut_off(result):
            cut_off.setdefault(name, []).append(ratio_text(result.ratio))
    parts = [f"{panel.title}: speed relative to {report.arms[panel.base].name}."]
    parts += [f"{name}."] if (name := product(report)) else []
    parts += [f"Cut off: {name} at {', '.join(ratios)}." for name, ratios in cut_off.items()]
    if failed := dict.fromkeys(name for name, result in cells if result.verdict == Verdict.FAILED):
        parts.append(f"Failed: {', '.join(failed)}.")
    if any(axes.is_drawn(result) and not result.interval for _, result in cells):
        parts.append("A column with no error bar has no interval, and may be noise.")
    return chart_title(report, " ".join(parts))


def charts(context: Context) -> Iterator[SheetChart]:
    report = context.report
    compared = [index for index, _ in report.pairs()]
    results_by_row = [results for _, _, results in _relative_rows(report)]
    for panel in panels(report):
        first = results_by_row.index(panel.tests[0].results)
        rows, series = range(first, first + len(panel.rows())), {}
        for arm in panel.arms:
            bars = len(_ROW_COLUMNS) + 4 * len(compared) + 2 * compared.index(arm)
            has_bars = any(results_by_row[row][arm].interval for row in rows)
            series[len(_ROW_COLUMNS) + 4 * compared.index(arm)] = bars if has_bars else None
        step = axes.round_step((panel.axis.high - panel.axis.low) / 8)
        low = round(math.floor(panel.axis.low / step) * step, 9) or panel.axis.low
        high = round(math.ceil(panel.axis.high / step) * step, 9)
        yield SheetChart(_chart_title(report, panel), RELATIVE, rows, series, low, high, step)


def metrics(context: Context) -> Iterator[Table]:
    """Yield the table of the hardware's metrics, which goes on with all others that are known."""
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
            rows.append(Row(row.name, result.arm, *_numbers(row.clients, *values)))
    ratios = [f"{label} over base" for label in hardware.LABELS]
    yield Table(columns(["test", "server"], ["clients", *hardware.LABELS, *ratios, *others]), rows)


def observations(context: Context) -> Iterator[Table]:
    report, rows = context.report, []
    for pair, index, entries in why.by_pair(report):
        for entry in entries:
            tests: list[list[Cell | str]] = [] if entry.tests else [["all tests", "", "", ""]]
            for row in entry.tests:
                result = row.results[index]
                tests.append([row.name, *_numbers(row.clients, result.ratio), result.verdict or ""])
            rows += [Row(pair, *test, text) for test in tests for text in entry.texts or [""]]
    words = Column("verdict", "words"), Column(why.CAVEAT, "words")
    if rows:
        yield Table([*columns(["servers", "test"], ["clients", "ratio"]), *words], rows)
