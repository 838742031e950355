"""This package holds the tables and charts that only the Insert Benchmark has."""

from collections.abc import Iterator

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.engines.insert.report import timeline
from pgbenchctl.engines.insert.report.steps import description
from pgbenchctl.engines.insert.report.tables import Tables
from pgbenchctl.model.options import RunOptions
from pgbenchctl.report.charts.caption import caption
from pgbenchctl.report.document import Block, Chart, Facts, Heading, Medium, Paragraph, Table
from pgbenchctl.report.engine import Context, EngineReport
from pgbenchctl.wording import counted

# In plain text, arms with longer names go by their numbers.
_LONGEST_ARM_NAME = 8
_ABOUT_COLOURS = (
    "The colours follow the published rules, which know nothing of noise. The verdicts say what "
    "is established."
)


class InsertReport(EngineReport):
    has_client_program = False
    section_name = "Insert Benchmark"

    def size(self, options: RunOptions) -> str:
        return counted(options.rows, "row") if options.rows else ""

    def variants(self, options: RunOptions) -> list[str]:
        return [f"{options.churn_rows:,} churned", f"queries for {options.seconds:g} s"]

    def describe(self, report: Report, row: TestRow) -> str:
        return description(report, row)

    def timelines(self, context: Context, row: TestRow) -> Iterator[Chart]:
        return timeline.charts(row, description(context.report, row), caption(context, [row]))

    def section(self, context: Context) -> Iterator[Block]:
        report, names = context.report, [arm.name for arm in context.report.arms]
        if context.medium is Medium.TEXT and max(map(len, names)) > _LONGEST_ARM_NAME:
            names = [str(number) for number in range(1, len(names) + 1)]
        tables = Tables(report, names, marked=True)
        summaries = [Heading(text, [table]) for text, table in tables.summaries().items()]
        details = [Heading(text, [table], "closed") for text, table in tables.details().items()]
        if steps := [
            (row.name, text) for row in report.tests if (text := description(report, row))
        ]:
            yield Heading("The steps", [Facts(steps)])
        if summaries and context.medium is Medium.PAGE:
            yield Paragraph(_ABOUT_COLOURS, "note")
            yield from summaries
            yield Heading("Debt, stability and response times", details)
        else:
            yield from summaries + details

    def published_tables(self, report: Report) -> dict[str, Table]:
        tables = Tables(report, [arm.name for arm in report.arms], marked=False)
        return tables.summaries() | tables.details()
