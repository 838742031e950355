"""This section lists what else changed along with each test that changed."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import ObservationKind, Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.report import changes
from pgbenchctl.report.document import Block, Bullets, Heading, Paragraph
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import pair_name, row_name
from pgbenchctl.wording import listed, with_interval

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
# These kinds are news even if the speed hardly changed.
_OF_ANY_SPEED = {
    ObservationKind.PLAN,
    ObservationKind.MEMORY,
    ObservationKind.SPILL,
    ObservationKind.OFFSET,
}


@dataclass(frozen=True)
class Entry:
    """An Entry has the texts of observations, and the tests that have just those.

    It has no tests if the observations are about the arms, and so hold for every test.
    """

    title: str
    texts: list[str]
    tests: list[TestRow]


def own_observations(result: Result) -> list[str]:
    return [seen.text for seen in result.why if seen.kind not in _OF_THE_ARMS]


def _alike(rows: list[TestRow], index: int) -> Iterator[tuple[list[str], list[TestRow]]]:
    """Yield each set of observations, with the rows that have just those."""
    alike: dict[tuple[str, ...], list[TestRow]] = {}
    for row in rows:
        alike.setdefault(tuple(own_observations(row.results[index])), []).append(row)
    return ((list(texts), tests) for texts, tests in alike.items())


def _with_ratio(report: Report, row: TestRow, index: int) -> str:
    result = row.results[index]
    if not result.ratio:
        return f"{row_name(report, row)}: {result.omission}"
    ratio = with_interval(result.ratio, result.interval)
    return f"{row_name(report, row)}: {ratio}, {result.verdict}"


def _entries(report: Report, index: int) -> Iterator[Entry]:
    rows = [row for row in report.tests if row.results[index].why]
    first = rows[0].results[index].why if rows else []
    if shared := [seen.text for seen in first if seen.kind in _OF_THE_ARMS]:
        yield Entry("In every test", shared, [])
    for texts, tests in _alike(rows, index):
        yield Entry("; ".join(_with_ratio(report, row, index) for row in tests), texts, tests)


def by_pair(report: Report) -> Iterator[tuple[str, int, list[Entry]]]:
    """Yield the name of each pair that has entries, the index of its arm, and all the entries."""
    for index, base in report.pairs():
        if entries := list(_entries(report, index)):
            yield pair_name(report, index, base), index, entries


def _is_worth_a_mail(row: TestRow, result: Result) -> bool:
    kinds = {seen.kind for seen in result.why} - _OF_THE_ARMS
    if row.statement and kinds <= {ObservationKind.NOTHING}:
        # Its script's entry names it already.
        return False
    return bool(kinds and (result.is_notable or not result.interval or kinds & _OF_ANY_SPEED))


def _outcome(report: Report, row: TestRow, index: int, base: int) -> str:
    result, words = row.results[index], changes.finding(row, index, base).text
    if result.changed:
        words = changes.in_words(result.ratio or 1, row.is_read_as_time)
        words = words if result.is_shown_to_differ else f"looks {words}"
    return f"{row_name(report, row)} ({words})"


def section(context: Context) -> Iterator[Block]:
    """Yield the observations for a mail, whose setup and notes say how the arms differ."""
    report, headings = context.report, []
    for index, base in report.pairs():
        rows = [row for row in report.tests if _is_worth_a_mail(row, row.results[index])]
        lists = [
            Bullets(
                listed((_outcome(report, row, index, base) for row in tests), len(tests)), texts
            )
            for texts, tests in _alike(rows, index)
        ]
        if lists:
            headings.append(Heading(f"{TITLE}: {pair_name(report, index, base)}", lists))
    if headings:
        yield from headings
        yield Paragraph(CAVEAT, "note")
