"""What else changed along with each changed test, before it is laid out."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis.model import Report, Result, TestRow
from pgbenchctl.wording import with_clients

TITLE = "What else changed"
CAVEAT = "These are observations. They show where to look, and prove no cause."
# The same for all tests of two arms, so they are told once.
_OF_THE_ARMS = ("settings", "defaults", "build", "locale", "host")


@dataclass(frozen=True)
class Entry:
    row: TestRow
    result: Result
    # The test, its ratio and its verdict.
    heading: str
    observations: list[str]


@dataclass(frozen=True)
class Section:
    """One arm against its base."""

    title: str
    of_the_arms: list[str]
    entries: list[Entry]

    def lists(self) -> list[tuple[str, list[str]]]:
        """Headings with their observations. Tests that have the same ones share them."""
        alike: dict[tuple[str, ...], list[str]] = {}
        for entry in self.entries:
            alike.setdefault(tuple(entry.observations), []).append(entry.heading)
        found = [("; ".join(headings), list(told)) for told, headings in alike.items()]
        return [("In every test", self.of_the_arms)] * bool(self.of_the_arms) + found


def own_observations(result: Result) -> list[str]:
    return [each.text for each in result.why if each.kind not in _OF_THE_ARMS]


def _entry(report: Report, row: TestRow, result: Result) -> Entry:
    name = with_clients(row.name, row.clients if len(report.options["clients"]) > 1 else None)
    interval = " ({:.3f}..{:.3f})".format(*result.interval) if result.interval else ""
    heading = f"{name}: {result.ratio:.3f}{interval}, {result.verdict}"
    return Entry(row, result, heading, own_observations(result))


def sections(report: Report) -> Iterator[Section]:
    for index, base in report.pairs():
        rows = [row for row in report.tests if row.results[index].why]
        if entries := [_entry(report, row, row.results[index]) for row in rows]:
            shared = [each.text for each in entries[0].result.why if each.kind in _OF_THE_ARMS]
            yield Section(
                f"{report.arms[index].name} against {report.arms[base].name}", shared, entries
            )
