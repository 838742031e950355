"""The answer opens the page and the workbook. In text and Markdown, it comes at the end."""

from collections import Counter
from collections.abc import Iterator

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import LARGE_CHANGE
from pgbenchctl.model.sample import Omission
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report.document import Block, Bullets, Cell, Colour, Medium, Paragraph
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import pair_title
from pgbenchctl.report.sections import hardware, setup
from pgbenchctl.report.summary import closing_sentence, common_tests, main_pairs
from pgbenchctl.wording import listed

_MOST_STATEMENTS_NAMED = 5
_PROVISIONAL = "Provisional. The run is unfinished, and these figures may change."


def headline(report: Report) -> str:
    pairs = main_pairs(report)
    if len(pairs) == 1:
        return pair_title(report, *pairs[0])
    return f"{len(report.arms)} arms compared" if pairs else f"{report.arms[0].name} alone"


def _tallies(report: Report) -> Iterator[Paragraph]:
    """For each pair, yield how many tests got each verdict."""
    for index, base in report.pairs():
        rows = common_tests(report, index, base)
        counts = Counter(row.omission(index, base) or row.results[index].verdict for row in rows)
        badges = [Cell(f"{counts[kind]} {kind}", colour=kind) for kind in Verdict if counts[kind]]
        badges += [
            Cell(f"{counts[kind]} {kind}", colour=Colour.GREY) for kind in Omission if counts[kind]
        ]
        title = pair_title(report, index, base) if len(report.pairs()) > 1 else ""
        yield Paragraph(title, badges=badges)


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
    if times := [f"{drain.value:.2f} s on {drain.arm}" for drain in report.drain if drain.value]:
        yield f"The vacuum and checkpoint after a round's writes took {', '.join(times)}."


def _conclusion(context: Context) -> Paragraph:
    return Paragraph(closing_sentence(context.report, context.engine), "summary")


def opening(context: Context) -> Iterator[Block]:
    report = context.report
    if report.provisional:
        yield Paragraph(_PROVISIONAL, "error")
    # With many arms the conclusion is long, and would push the warnings out of sight.
    is_long = len(main_pairs(report)) > 2
    if not is_long:
        yield _conclusion(context)
    if context.medium is Medium.PAGE:
        yield from _tallies(report)
    if warnings := [warning.message for warning in report.warnings]:
        yield Bullets("Before you quote this", warnings, "warning")
    if is_long:
        yield _conclusion(context)
    yield from (Paragraph(remark, "note") for remark in _remarks(report))
    if context.medium is Medium.WORKBOOK:
        # The page has these beside its tables, where a sheet has no room for them.
        yield setup.facts(context)
        yield from [setup.legend(context), hardware.legend(report)]


def closing(context: Context) -> Iterator[Block]:
    report = context.report
    if notes := [*_remarks(report), *(warning.message for warning in report.warnings)]:
        yield Bullets("Notes", notes)
    yield _conclusion(context)
