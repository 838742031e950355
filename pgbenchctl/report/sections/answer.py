"""The answer opens every report for people. The notes follow it, or in a mail its tables."""

from collections.abc import Iterator

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import LARGE_CHANGE
from pgbenchctl.report import caveats
from pgbenchctl.report.answer.opening import opening
from pgbenchctl.report.answer.sentence import sentence
from pgbenchctl.report.document import Block, Bullets, Medium, Paragraph
from pgbenchctl.report.engine import Context
from pgbenchctl.report.sections import hardware, legend, setup
from pgbenchctl.wording import listed

_MOST_STATEMENTS_NAMED = 5
_PROVISIONAL = "Provisional. The run is unfinished, and these figures may change."


def _changed_statements(report: Report, index: int, base: int) -> list[str]:
    """Describe the statements without an interval in which most time was won or lost."""
    changes = []
    for row in report.tests:
        ours, theirs = row.results[index], row.results[base]
        if row.statement and ours.ratio and not ours.interval and ours.value and theirs.value:
            share = ours.value / theirs.value - 1
            text = f"{row.statement} took {abs(share):.0%} {'longer' if share > 0 else 'less time'}"
            if abs(share) >= LARGE_CHANGE:
                changes.append((abs(ours.value - theirs.value), text))
    return [text for _, text in sorted(changes, reverse=True)[:_MOST_STATEMENTS_NAMED]]


def _remarks(report: Report) -> Iterator[str]:
    """Yield the findings that have no place in a table."""
    for index, base in report.pairs():
        if report.inputs and (changes := _changed_statements(report, index, base)):
            yield (
                f"The largest changes in time on {report.arms[index].name}, with no interval to "
                f"tell them from noise: {listed(changes)}."
            )


def notes(context: Context) -> Iterator[Block]:
    if items := [*_remarks(context.report), *caveats.notes(context.report)]:
        yield Bullets("Notes", items, "warning")


def section(context: Context) -> Iterator[Block]:
    report = context.report
    if report.provisional and context.medium not in Medium.PLAIN:
        yield Paragraph(_PROVISIONAL, "error")
    yield opening(context)
    yield Paragraph(sentence(report, context.engine), "summary")
    if context.medium not in Medium.PLAIN:
        yield from notes(context)
    if context.medium is Medium.WORKBOOK:
        # The page has these beside its tables, where a sheet has no room for them.
        yield setup.facts(context)
        yield from [legend.of_sheets(report), hardware.legend(report)]
