"""This section lists what else changed along with each test that changed."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis.model import ObservationKind, Report, TestRow
from pgbenchctl.report.document import (
    Block,
    Bullets,
    Fold,
    Heading,
    Medium,
    Paragraph,
    Section,
    Tone,
)
from pgbenchctl.report.labels import pair_name, row_name
from pgbenchctl.report.sections.context import Context
from pgbenchctl.wording import with_interval

TITLE = "What else changed"
CAVEAT = "These are observations. They show where to look, and prove no cause."
# These kinds are the same for all tests of two arms, so they are listed once.
_OF_THE_ARMS = {
    ObservationKind.SETTINGS,
    ObservationKind.DEFAULTS,
    ObservationKind.BUILD,
    ObservationKind.LOCALE,
    ObservationKind.HOST,
}
_MOST_PAIRS_UNFOLDED = 3


@dataclass(frozen=True)
class Finding:
    """A Finding is a list of observations, with the tests that all have just those."""

    title: str
    observations: list[str]
    tests: list[TestRow]


def _outcome(report: Report, row: TestRow, index: int) -> str:
    result = row.results[index]
    ratio = with_interval(result.ratio or 0, result.interval)
    return f"{row_name(report, row)}: {ratio}, {result.verdict}"


def findings(report: Report, index: int) -> Iterator[Finding]:
    """Yield the findings about one arm."""
    rows = [row for row in report.tests if row.results[index].why]
    first = rows[0].results[index].why if rows else []
    if shared := [seen.text for seen in first if seen.kind in _OF_THE_ARMS]:
        yield Finding("In every test", shared, [])
    alike: dict[tuple[str, ...], list[TestRow]] = {}
    for row in rows:
        own = tuple(seen.text for seen in row.results[index].why if seen.kind not in _OF_THE_ARMS)
        alike.setdefault(own, []).append(row)
    for observations, tests in alike.items():
        title = "; ".join(_outcome(report, row, index) for row in tests)
        yield Finding(title, list(observations), tests)


def _blocks(context: Context, index: int) -> Iterator[Block]:
    for finding in findings(context.report, index):
        yield Bullets(finding.title, finding.observations)
        if context.medium is Medium.PAGE and context.report.run:
            names = (row.group if row.statement else row.name for row in finding.tests)
            for name in dict.fromkeys(names):
                yield Paragraph(f"Next: pgbenchctl explain RUN {shlex.quote(name)}", Tone.NOTE)


def section(context: Context) -> Section | None:
    report = context.report
    pairs = [
        (pair_name(report, index, base), blocks)
        for index, base in report.pairs()
        if (blocks := list(_blocks(context, index)))
    ]
    if not pairs:
        return None
    # Text and Markdown show no names of sections.
    prefix = f"{TITLE}: " if context.medium in Medium.PLAIN else ""
    fold = Fold.OPEN if len(pairs) <= _MOST_PAIRS_UNFOLDED else Fold.CLOSED
    headings = [Heading(prefix + name, blocks, fold) for name, blocks in pairs]
    return Section(TITLE, [*headings, Paragraph(CAVEAT, Tone.NOTE)])
