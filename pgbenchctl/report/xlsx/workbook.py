"""Puts the workbook together."""

import io
from typing import Any

import xlsxwriter

from pgbenchctl.analysis.metrics import HARDWARE
from pgbenchctl.analysis.model import Report
from pgbenchctl.report import hardware, prose, why
from pgbenchctl.report.charts import panels
from pgbenchctl.report.xlsx.relative import Ratios
from pgbenchctl.report.xlsx.sheet import Sheet
from pgbenchctl.wording import percent

_PROSE = {"text_wrap": True, "valign": "top"}
_HARDWARE = [metric.name for metric in HARDWARE]


def _summary(sheet: Sheet, report: Report) -> None:
    sheet.add(["Report", prose.heading(report)], bold=True, **_PROSE)
    sheet.add(["Answer", report.summary], bold=True, **_PROSE)
    for note in prose.notes(report):
        sheet.add(["Note", note], bg_color="#FFF8E6", **_PROSE)
    for fact in prose.setup(report):
        sheet.add(fact, **_PROSE)
    if report.pairs():
        legend = (
            f"A ratio above 1 is faster; equivalent is within {percent(report.margin)}. Slower and "
            "faster are corrected for the number of tests, so an interval can exclude 1 without "
            "them. An empty cell is unknown."
        )
        sheet.add(["Relative", legend], **_PROSE)
    sheet.add(["Hardware", hardware.legend(report)], **_PROSE)


def _absolute(sheet: Sheet, report: Report) -> None:
    sheet.header(["test", "group", "clients", "unit", *(arm.name for arm in report.arms)])
    for group in report.groups:
        for row in panels.members(report, group):
            values = ("failed" if each.error else each.value for each in row.results)
            unit = row.unit + " per client" * row.per_client
            sheet.add([row.name, row.group, row.clients, unit, *values])


def _hardware(sheet: Sheet, report: Report) -> None:
    results = [(row, each) for row in report.tests for each in row.results]
    known = (name for _, each in results for name, v in each.metrics.items() if v is not None)
    others = [name for name in dict.fromkeys(known) if name not in _HARDWARE]
    relative = [f"{metric.label} over base" for metric in HARDWARE]
    sheet.header(
        ["test", "arm", "clients", *(metric.label for metric in HARDWARE), *relative, *others],
        frozen_columns=2,
    )
    for row, result in results:
        figures = [result.metrics.get(name) for name in _HARDWARE]
        figures += [result.relative_metrics.get(name) for name in _HARDWARE]
        figures += [result.metrics.get(name) for name in others]
        if any(each is not None for each in figures):
            sheet.add([row.name, result.arm, row.clients, *figures])


def _why(sheet: Sheet, sections: list[why.Section]) -> None:
    sheet.header(["arms", "test", "clients", "ratio", "verdict", why.CAVEAT], frozen_columns=0)
    for section in sections:
        for text in section.of_the_arms:
            sheet.add([section.title, "all tests", None, None, None, text], **_PROSE)
        for entry in section.entries:
            test = entry.row.name, entry.row.clients, entry.result.ratio, entry.result.verdict
            for text in entry.observations or [""]:
                sheet.add([section.title, *test, text], **_PROSE)


def _pool(book: Any, report: Report, suffix: str) -> None:
    names = min(60, max(14, *(len(row.name) + 2 for row in report.tests)))
    _summary(Sheet(book, f"Summary{suffix}", [12, 120, 9]), report)
    _absolute(Sheet(book, f"Absolute{suffix}", [names, 14, 8, 16, 14]), report)
    if report.pairs():
        ratios = Ratios(Sheet(book, f"Relative{suffix}", [names, 14, 8, 14]), report)
        ratios.write()
        charts = Sheet(book, f"Charts{suffix}", [9])
        charts.cells.hide_gridlines(2)
        starts = []
        for panel in panels.panels(report):
            starts.append(charts.row)
            ratios.chart(charts, panel)
        charts.cells.set_h_pagebreaks(starts[1:])
    _hardware(Sheet(book, f"Hardware{suffix}", [names, 20, 8, 13]), report)
    if sections := list(why.sections(report)):
        _why(Sheet(book, why.TITLE + suffix, [30, names, 8, 8, 13, 100, 9]), sections)


def render(report: Report) -> bytes:
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        for number, pool in enumerate(report.pools(), start=1):
            _pool(book, pool, f" {number}" * (number > 1))
    return output.getvalue()
