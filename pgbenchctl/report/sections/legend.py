"""These paragraphs say how to read the figures. They explain only what the report has."""

from collections.abc import Iterator

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import LARGE_CHANGE
from pgbenchctl.report import changes
from pgbenchctl.report.document import Paragraph
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import REACH_SIGN
from pgbenchctl.wording import percent

_CORRECTION = "Among many tests some intervals miss 0% by chance, so a verdict asks for more."


def _verdicts(report: Report) -> Iterator[str]:
    results = report.results()
    yield f"Intervals are 95%, and equivalent means within {percent(report.margin)}."
    if any(result.is_small for result in results):
        yield "A change of about that size or less is called small."
    if any(changes.looks_decided(result) and not result.withheld for result in results):
        yield _CORRECTION


def _signs(report: Report) -> Iterator[str]:
    cells = (changes.finding(row, *pair) for row in report.tests for pair in report.pairs())
    if any(cell.marker for cell in cells):
        size = percent(LARGE_CHANGE)
        yield f"{changes.MARKER} marks {size} or more, if that is certain or has no interval."
    if any(reach.tests for reach in report.reach):
        yield f"A test with {REACH_SIGN} runs changed code."


def of_tables(context: Context) -> Iterator[Paragraph]:
    report, sentences = context.report, []
    if report.pairs():
        sentences = [*_verdicts(report), *_signs(report)]
    if text := " ".join([*sentences, *context.engine.about_figures(report)]):
        yield Paragraph(text, "note")


def of_sheets(report: Report) -> Paragraph:
    sentences = ["A ratio above 1 is faster.", *_verdicts(report)] if report.pairs() else []
    return Paragraph(" ".join([*sentences, "An empty cell is unknown."]), "note")
