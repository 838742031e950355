"""This is how a report shows a user's own queries: one row for each, with all that befell it."""

import textwrap
from collections.abc import Iterator

from pgbenchctl.analysis.differences import same_plans
from pgbenchctl.analysis.metrics import PEAK_MEMORY
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.units import MB
from pgbenchctl.model.verdict import Verdict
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
from pgbenchctl.report.labels import (
    figure_text,
    marked_name,
    mean_name,
    ms_text,
    row_name,
    time_title,
)
from pgbenchctl.report.sections.figures import comparison_cells
from pgbenchctl.wording import counted, printable

# These are for plain text, where a longer name stands above its figures.
_FINDING_WIDTH = 22
_NAME_WIDTH, _NAME_WIDTH_BESIDE_AN_IMPACT = 23, 16
_LONGEST_SQL = 200


def _finding(row: TestRow, index: int, base: int) -> Cell:
    """Return the verdict, or what came in its place."""
    ours, theirs = row.results[index], row.results[base]
    new_plan = "" if same_plans(ours, theirs) else ", new plan"
    if ours.error and theirs.error:
        return Cell("fails on both", colour=Verdict.FAILED)
    if ours.error or theirs.error:
        return Cell("now fails" if ours.error else "fails on the base", colour=Verdict.FAILED)
    if ours.answered_differently:
        return Cell(f"other result{new_plan}", colour=Verdict.FAILED)
    if omission := row.omission(index, base):
        return Cell(f"{omission}{new_plan}")
    usual = comparison_cells(ours)[-1]
    text = usual.text + new_plan
    has_room = len(text + usual.marker) < _FINDING_WIDTH
    return Cell(text, colour=usual.colour, marker=usual.marker if has_room else "")


def _impact_text(impact: float | None) -> str:
    if impact is None:
        return "-"
    text = f"{impact:+.1%}" if abs(impact) < 0.0995 else f"{impact:+.0%}"
    if len(text) > len("+1000%"):
        return f"{impact:+.0f}x"
    return "0.0%" if abs(impact) < 0.0005 else text


def _shortened(sql: str) -> str:
    return printable(textwrap.shorten(sql, _LONGEST_SQL, placeholder=" ..."))


class _Pair:
    def __init__(self, report: Report, index: int, base: int) -> None:
        self._report, self._index, self._base = report, index, base
        self._is_weighted = any(row.weight for row in report.tests)

    def _row(self, row: TestRow) -> Row:
        result = row.results[self._index]
        impact = [_impact_text(result.impact)] if self._is_weighted else []
        ms, (ratio, interval, _) = ms_text(row, row.results[self._base]), comparison_cells(result)
        name = marked_name(row, self._index)
        return Row(name, ms, ratio, interval, *impact, _finding(row, self._index, self._base))

    def _total(self, group: GroupRow) -> Row:
        result, members = group.results[self._index], group.counted(self._report.tests, self._index)
        ratio, interval, verdict = comparison_cells(result)
        impacts = [row.results[self._index].impact or 0 for row in members]
        impact = [_impact_text(sum(impacts) if members else None)] if self._is_weighted else []
        is_whole = len(members) == sum(map(group.includes, self._report.tests))
        name = mean_name(group) if is_whole else f"the {len(members)} compared"
        return Row(name, "", ratio, interval, *impact, verdict, kind="total")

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
        width = _NAME_WIDTH_BESIDE_AN_IMPACT if self._is_weighted else _NAME_WIDTH
        header = [
            Column("query", "label", width=width, gap=1),
            Column("base", width=6, gap=1),
            Column("ratio", width=5, gap=1),
            Column("interval", width=12, gap=1),
            *([Column("impact", width=6, gap=1)] if self._is_weighted else []),
            Column("verdict", "words", width=_FINDING_WIDTH),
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
    return Table(columns(["arm"], ["p50 ms", "p99 ms", "buffer hits", "reads", "peak MB"]), rows)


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
        return _Pair(context.report, index, base).table(clients)

    def base_figures(self, report: Report) -> str:
        if report.inputs:
            return super().base_figures(report)
        measured = dict.fromkeys(time_title(row).lower() for row in report.tests)
        text = f"The base's figure is the {' or the '.join(measured)}, in ms."
        if any(row.weight for row in report.tests):
            is_whole = not any(own.evidence.is_outside_means for own in report.results())
            total = "whole workload's" if is_whole else "compared queries'"
            text += f" Impact is the share of the {total} time that a query won or lost."
        return text

    def section(self, context: Context) -> Iterator[Block]:
        report = context.report
        texts = {row.name: row.sql for row in report.tests if row.is_logged and row.sql}
        if context.medium is not Medium.PAGE:
            texts = {name: _shortened(sql) for name, sql in texts.items()}
        if items := [f"{name}: {sql}" for name, sql in texts.items()]:
            yield Bullets("SQL of the queries, with ? for each value", items)
        if (context.with_hardware or context.medium is Medium.PAGE) and (
            costs := _costs(report)
        ).rows:
            yield Heading("Latency, buffers and memory of one execution", [costs], "closed")
