"""This package holds the tables and charts that only the Insert Benchmark has."""

from collections.abc import Iterator

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.engines.insert.report import timeline
from pgbenchctl.engines.insert.report.tables import Tables
from pgbenchctl.model.options import RunOptions
from pgbenchctl.report.charts.timeline import FEWEST_SECONDS
from pgbenchctl.report.document import Block, Heading, Medium, Paragraph, Table
from pgbenchctl.report.engine import Context, EngineReport
from pgbenchctl.report.summary import title
from pgbenchctl.wording import counted

# In plain text, arms with longer names go by their numbers.
_LONGEST_ARM_NAME = 8
_MOST_ARMS_UNFOLDED = 3
_ABOUT_COLOURS = (
    "The colours follow the published rules, which know nothing of noise. The verdicts say what "
    "is established."
)
_ABOUT_TIMELINES = (
    "A step's arms share their axes. Rates are of the whole seconds in which every client was at "
    f"work. Building the indexes, and steps with under {FEWEST_SECONDS} such seconds, "
    "have no chart."
)


class InsertReport(EngineReport):
    has_client_program = False
    section_name = "Insert Benchmark"

    def size(self, options: RunOptions) -> str:
        return counted(options.rows, "row") if options.rows else ""

    def variants(self, options: RunOptions) -> list[str]:
        return [f"{options.churn_rows:,} churned", f"queries for {options.seconds:g} s"]

    def units(self, report: Report) -> str:
        return "rows/s for the l. steps, and else in queries/s"

    def _timelines(self, report: Report) -> Heading:
        blocks: list[Block] = []
        for row in report.tests:
            if charts := list(timeline.charts(row, title(report, self))):
                is_open = len(charts) <= _MOST_ARMS_UNFOLDED or not blocks
                blocks.append(Heading(row.name, charts, "open" if is_open else "closed"))
        return Heading("By the second", [*blocks, Paragraph(_ABOUT_TIMELINES, "note")])

    def section(self, context: Context) -> Iterator[Block]:
        report, names = context.report, [arm.name for arm in context.report.arms]
        if context.medium is Medium.TEXT and max(map(len, names)) > _LONGEST_ARM_NAME:
            names = [str(number) for number in range(1, len(names) + 1)]
        tables = Tables(report, names, marked=True)
        summaries = [Heading(text, [table]) for text, table in tables.summaries().items()]
        details = [Heading(text, [table], "closed") for text, table in tables.details().items()]
        if summaries and context.medium is Medium.PAGE:
            yield Paragraph(_ABOUT_COLOURS, "note")
            yield from [*summaries, self._timelines(report)]
            yield Heading("Debt, stability and response times", details)
        else:
            yield from summaries + details

    def published_tables(self, report: Report) -> dict[str, Table]:
        tables = Tables(report, [arm.name for arm in report.arms], marked=False)
        return tables.summaries() | tables.details()
