"""This package holds the tables and charts that only the Insert Benchmark has."""

from collections.abc import Mapping
from typing import ClassVar

from pgbenchctl.analysis.model import Report
from pgbenchctl.engines.insert.report import timeline
from pgbenchctl.engines.insert.report.tables import Tables
from pgbenchctl.model.options import RunOptions
from pgbenchctl.report.document import (
    Block,
    Charts,
    Fold,
    Heading,
    Medium,
    Paragraph,
    Section,
    Table,
    Tone,
)
from pgbenchctl.report.engine import EngineReport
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
    f"work. Building the indexes, and steps with under {timeline.FEWEST_SECONDS} such seconds, "
    "have no chart."
)


def _headed(tables: dict[str, Table], fold: Fold = Fold.NEVER) -> list[Block]:
    return [Heading(text, [table], fold) for text, table in tables.items()]


class InsertReport(EngineReport):
    has_client_program = False
    unit_legends: ClassVar[Mapping[str, str]] = {
        "inserts/s": "rows/s for the l. steps, and else in queries/s"
    }

    def size(self, options: RunOptions) -> list[str]:
        return [counted(options.rows, "row")] if options.rows else []

    def variants(self, options: RunOptions) -> list[str]:
        return [f"{options.churn_rows:,} churned", f"queries for {options.seconds:g} s"]

    def _timelines(self, report: Report) -> Heading:
        blocks: list[Block] = []
        for row in report.tests:
            if charts := list(timeline.charts(row, title(report, self))):
                is_open = len(charts) <= _MOST_ARMS_UNFOLDED or not blocks
                fold = Fold.OPEN if is_open else Fold.CLOSED
                blocks.append(Heading(row.name, [Charts(charts)], fold))
        return Heading("By the second", [*blocks, Paragraph(_ABOUT_TIMELINES, Tone.NOTE)])

    def section(self, report: Report, medium: Medium) -> Section | None:
        names = [arm.name for arm in report.arms]
        if medium is Medium.TEXT and max(map(len, names)) > _LONGEST_ARM_NAME:
            names = [str(number) for number in range(1, len(names) + 1)]
        tables = Tables(report, names, marked=True)
        if not (blocks := _headed(tables.summaries())):
            return None
        if medium not in Medium.PLAIN:
            blocks.insert(0, Paragraph(_ABOUT_COLOURS, Tone.NOTE))
        if medium is Medium.PAGE:
            details = _headed(tables.details(), Fold.CLOSED)
            blocks.append(self._timelines(report))
            blocks.append(Heading("Debt, stability and response times", details))
        else:
            blocks += _headed(tables.details())
        return Section("Insert Benchmark", blocks)

    def published_tables(self, report: Report) -> dict[str, Table]:
        tables = Tables(report, [arm.name for arm in report.arms], marked=False)
        return tables.summaries() | tables.details()
