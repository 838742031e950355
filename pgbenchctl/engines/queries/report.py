"""This is how a report shows a user's own queries: one row for each, with all that befell it."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace

from pgbenchctl.analysis.metrics import PEAK_MEMORY
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.units import MB
from pgbenchctl.report import changes
from pgbenchctl.report.document import (
    Block,
    Bullets,
    Cell,
    Column,
    Heading,
    Medium,
    Row,
    Table,
    columns,
)
from pgbenchctl.report.engine import Context, EngineReport
from pgbenchctl.report.labels import figure_text, mean_name, row_name, time_title
from pgbenchctl.report.sections.figures import name_cell, value_cells, value_columns
from pgbenchctl.wording import counted, printable

_LONGEST_SQL = 200


def _total_cell(impact: float | None) -> Cell:
    """Return the share by which a test lengthens the workload: its impact, with the other sign."""
    return Cell("-") if impact is None else Cell(changes.share_text(-impact), impact)


def _shortened(sql: str) -> str:
    return printable(textwrap.shorten(sql, _LONGEST_SQL, placeholder=" ..."))


class _Pair:
    def __init__(self, context: Context, index: int, base: int) -> None:
        self._context, self._report = context, context.report
        self._index, self._base = index, base
        self._is_weighted = any(row.weight for row in context.report.tests)

    def _row(self, row: TestRow) -> Row:
        pair = self._index, self._base
        change, interval, verdict = changes.cells_of_test(row, *pair)
        total = [_total_cell(row.results[self._index].impact)] if self._is_weighted else []
        name, values = name_cell(self._context, row, *pair), value_cells(self._report, row, *pair)
        return Row(name, *values, change, interval, *total, verdict)

    def _total(self, group: GroupRow) -> Row:
        result, members = group.results[self._index], group.counted(self._report.tests, self._index)
        change, interval, verdict = changes.cells(result, is_time=True)
        is_whole = len(members) == sum(map(group.includes, self._report.tests))
        name = mean_name(group) if is_whole else f"the {len(members)} compared"
        total = [""] if self._is_weighted else []
        return Row(name, "", "", change, interval, *total, verdict, kind="total")

    def table(self, clients: int | None) -> Table:
        groups = [group for group in self._report.groups if group.clients == clients]
        # With weights, all queries are sorted together, whatever their own groups are.
        shown = [group for group in groups if group.is_workload == self._is_weighted]
        rows = []
        for group in shown:
            members = list(filter(group.includes, self._report.tests))
            if self._is_weighted:
                members.sort(key=lambda row: row.rank(self._index))
            if len(shown) > 1:
                rows.append(Row(group.title, kind="group"))
            rows += map(self._row, members)
            if len(members) > 1:
                rows.append(self._total(group))
        change, interval, verdict = changes.COLUMNS
        header = [
            Column("query, in ms", "label", gap=1, shrinks=True),
            *value_columns(self._context, self._index, self._base),
            change,
            replace(interval, gap=1),
            *([Column("total", optional=True, gap=1)] if self._is_weighted else []),
            verdict,
        ]
        return Table(header, rows)


def _costs(report: Report) -> Table:
    """Return each query's latency, buffers and memory, with a row for each arm."""
    rows = []
    for row in report.tests:
        if results := [result for result in row.results if result.value]:
            rows.append(Row(row_name(report, row), kind="group"))
        for result in results:
            metrics, memory = result.metrics, result.metrics.get(PEAK_MEMORY.name)
            names = (
                "latency_p50_ms",
                "latency_p99_ms",
                "buffer_hits_per_op",
                "buffer_reads_per_op",
            )
            values = [*map(metrics.get, names), memory and memory / MB]
            rows.append(Row(result.arm, *map(figure_text, values)))
    return Table(columns(["server"], ["p50 ms", "p99 ms", "buffer hits", "reads", "peak MB"]), rows)


class QueryReport(EngineReport):
    has_client_program = False
    section_name = "The queries"

    def size(self, options: RunOptions) -> str:
        return counted(options.rows, "row") if options.rows else ""

    def variants(self, options: RunOptions) -> list[str]:
        phrases = {
            "cold cache": options.cache == "cold",
            "planning alone": options.measure == "planning",
            f"{options.protocol or 'prepared'} protocol": options.protocol or options.prepared,
        }
        return [phrase for phrase, applies in phrases.items() if applies]

    def test_table(self, context: Context, index: int, base: int, clients: int | None) -> Table:
        return _Pair(context, index, base).table(clients)

    def about_figures(self, report: Report) -> list[str]:
        measured = dict.fromkeys(time_title(row).lower() for row in report.tests)
        sentences = [f"A figure is the {' or the '.join(measured)}."]
        if report.pairs() and not report.inputs and any(row.weight for row in report.tests):
            is_whole = not any(own.evidence.is_outside_means for own in report.results())
            total = "whole workload's" if is_whole else "compared queries'"
            sentences.append(f"Total is what a query's change adds to the {total} time.")
        return sentences

    def section(self, context: Context) -> Iterator[Block]:
        report = context.report
        texts = {row.name: row.sql for row in report.tests if row.is_logged and row.sql}
        if context.medium is not Medium.PAGE:
            texts = {name: _shortened(sql) for name, sql in texts.items()}
        if items := [f"{name}: {sql}" for name, sql in texts.items()]:
            yield Bullets("SQL of the queries, with ? for each value", items)
        if (context.options.hardware or context.medium is Medium.PAGE) and (
            costs := _costs(report)
        ).rows:
            yield Heading("Latency, buffers and memory of one execution", [costs], "closed")
