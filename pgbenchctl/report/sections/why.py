"""This section lists what else changed along with each test that changed."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import ObservationKind
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.report.document import Block, Bullets, Heading, Medium, Paragraph
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import pair_name, row_name
from pgbenchctl.wording import with_interval

TITLE = "What else changed"
CAVEAT = "These are observations. They show where to look, and prove no cause."
# These kinds are the same for all tests of two arms, so they are listed once.
_OF_THE_ARMS = {
    ObservationKind.SETTINGS,
    ObservationKind.DEFAULTS,
    ObservationKind.BUILD,
    ObservationKind.LOCALE,
    ObservationKind.SETUP,
    ObservationKind.HOST,
}
_MOST_PAIRS_UNFOLDED = 3


@dataclass(frozen=True)
class Entry:
    """An Entry has the texts of observations, and the tests that have just those.

    It has no tests if the observations are about the arms, and so hold for every test.
    """

    title: str
    texts: list[str]
    tests: list[TestRow]


def _outcome(report: Report, row: TestRow, index: int) -> str:
    result = row.results[index]
    if not result.ratio:
        return f"{row_name(report, row)}: {result.omission}"
    ratio = with_interval(result.ratio, result.interval)
    return f"{row_name(report, row)}: {ratio}, {result.verdict}"


def _entries(report: Report, index: int) -> Iterator[Entry]:
    """Yield the entries about one arm."""
    rows = [row for row in report.tests if row.results[index].why]
    first = rows[0].results[index].why if rows else []
    if shared := [seen.text for seen in first if seen.kind in _OF_THE_ARMS]:
        yield Entry("In every test", shared, [])
    alike: dict[tuple[str, ...], list[TestRow]] = {}
    for row in rows:
        own = tuple(seen.text for seen in row.results[index].why if seen.kind not in _OF_THE_ARMS)
        alike.setdefault(own, []).append(row)
    for observations, tests in alike.items():
        # The page gives each test a line. The other formats make a space of the line break.
        title = ";\n".join(_outcome(report, row, index) for row in tests)
        yield Entry(title, list(observations), tests)


def by_pair(report: Report) -> Iterator[tuple[str, int, list[Entry]]]:
    """Yield the name of each pair that has entries, the index of its arm, and the entries."""
    for index, base in report.pairs():
        if entries := list(_entries(report, index)):
            yield pair_name(report, index, base), index, entries


def _blocks(context: Context, index: int, entries: list[Entry]) -> Iterator[Block]:
    can_be_explained = context.report.run and not context.report.is_earlier(index)
    for entry in entries:
        yield Bullets(entry.title, entry.texts)
        if context.medium is Medium.PAGE and can_be_explained:
            names = (row.test_name for row in entry.tests if row.results[0].value)
            for name in dict.fromkeys(names):
                yield Paragraph(f"Next: pgbenchctl explain RUN {shlex.quote(name)}", "code")


def section(context: Context) -> Iterator[Block]:
    pairs = list(by_pair(context.report))
    # Text and Markdown show no names of sections.
    prefix = f"{TITLE}: " if context.medium in Medium.PLAIN else ""
    is_open = len(pairs) <= _MOST_PAIRS_UNFOLDED
    for name, index, entries in pairs:
        blocks = list(_blocks(context, index, entries))
        yield Heading(prefix + name, blocks, "open" if is_open else "closed")
    if pairs:
        yield Paragraph(CAVEAT, "note")
