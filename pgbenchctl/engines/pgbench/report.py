"""This is how a report describes a run of the pgbench engine."""

from collections.abc import Iterator

from pgbenchctl.analysis.metrics import Topic, metrics_in
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.model.options import RunOptions
from pgbenchctl.report.document import Block, Column, Heading, Row, Table
from pgbenchctl.report.engine import Context, EngineReport
from pgbenchctl.report.labels import figure_text
from pgbenchctl.wording import counted, listed, with_clients

# Only saved output has an average.
_LATENCIES = [metric for metric in metrics_in(Topic.LATENCY) if metric.key != "avg"]
_NOTE = "A percentile is the median of the rounds' own."


class PgbenchReport(EngineReport):
    section_name = "Latency"

    def suite_name(self, report: Report, options: RunOptions) -> str:
        first = report.tests[0]
        return (
            first.stem.removesuffix(f" {first.latency}")
            if options.suite == "script"
            else options.suite
        )

    def size(self, options: RunOptions) -> str:
        if options.scale:
            return f"scale {options.scale}"
        return counted(options.rows, "row") if options.rows else ""

    def variants(self, options: RunOptions) -> list[str]:
        variants = ["prepared"] if options.prepared else []
        if options.rate:
            variants.append(f"{listed(f'{rate:,}' for rate in options.rate)} transactions/s")
        return variants

    def about_figures(self, report: Report) -> list[str]:
        is_limited = any(row.rate for row in report.tests)
        return ["A latency counts from when its transaction was due."] if is_limited else []

    def section(self, context: Context) -> Iterator[Block]:
        rows = []
        for row in context.report.whole_tests():
            known = [own for own in row.results if own.metrics.get(_LATENCIES[0].name) is not None]
            if known:
                rows.append(Row(with_clients(row.test_name, row.clients), kind="group"))
            for result in known:
                figures = (figure_text(result.metrics[metric.name]) for metric in _LATENCIES)
                rows.append(Row(result.arm, *figures))
        header = [Column("test and server", "label", width=33, gap=1)]
        header += [Column(metric.label, width=7) for metric in _LATENCIES]
        if rows:
            yield Heading("Latency of whole transactions, in ms", [Table(header, rows, _NOTE)])
