"""A digest sorts a report's tests by what befell them, for a reader who has ten lines to spare.

It counts a test once, however many rows it has: for client counts, latencies or statements.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from pgbenchctl.analysis.differences import layout_may_matter, same_plans
from pgbenchctl.analysis.each_setting import is_alone
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import WarningCode

# These are the indexes of an arm and of its base.
Pair = tuple[int, int]


class Outcome(Enum):
    """An Outcome is what befell a row. Among a test's rows, the first of these counts."""

    FAILED = auto()
    OTHER_RESULT = auto()
    SLOWER = auto()
    FASTER = auto()
    UNDECIDED = auto()
    SMALL = auto()
    EQUIVALENT = auto()
    OMITTED = auto()


# Even on one of several arms, these are worth a mention. The others must hold on all.
_OF_NOTE = (Outcome.FAILED, Outcome.OTHER_RESULT, Outcome.SLOWER, Outcome.FASTER, Outcome.UNDECIDED)


@dataclass(frozen=True)
class Entry:
    """An Entry is one row, on one arm and its base."""

    row: TestRow
    index: int
    base: int
    # If the entry stands for its whole test, these are all the arms on which the same befell it.
    arms: tuple[int, ...] = ()

    @property
    def result(self) -> Result:
        return self.row.results[self.index]

    @property
    def base_result(self) -> Result:
        return self.row.results[self.base]

    @property
    def size(self) -> float:
        """This is the share by which the figure that people read has moved, or its multiple."""
        ratio = self.result.ratio or 1
        is_a_fall_in_rate = ratio < 1 and not self.row.is_read_as_time
        return 1 - ratio if is_a_fall_in_rate else max(ratio, 1 / ratio) - 1

    @property
    def outcome(self) -> Outcome:
        result = self.result
        if result.error or result.verdict == Verdict.FAILED:
            return Outcome.OTHER_RESULT if result.answered_differently else Outcome.FAILED
        if self.row.omission(self.index, self.base):
            return Outcome.OMITTED
        if result.is_small:
            return Outcome.SMALL
        if result.is_shown_to_differ:
            return Outcome.SLOWER if result.verdict == Verdict.SLOWER else Outcome.FASTER
        return Outcome.EQUIVALENT if result.verdict == Verdict.EQUIVALENT else Outcome.UNDECIDED


def main_pairs(report: Report) -> list[Pair]:
    """Return the pairs, but for those that the section on each setting sums up."""
    return [
        pair for pair in report.pairs() if not (report.each_setting and is_alone(report, *pair))
    ]


def _counts(report: Report, entry: Entry) -> bool:
    row, ours, theirs = entry.row, entry.result, entry.base_result
    # Arms from several sources may share only some tests.
    if report.inputs and not (ours.value and theirs.value) and ours.verdict != Verdict.FAILED:
        return False
    # A script's rate stands in for its statements, and the latencies for a rate that was set.
    has_a_stand_in = row.statement or (
        WarningCode.RATE_LIMITED in row.distortions
        and any(own.latency for own in report.members_of_test(row))
    )
    return not has_a_stand_in or entry.outcome.value <= Outcome.FASTER.value


def _standing(entries: list[Entry], margin: float) -> list[Entry]:
    """Return those of one test's entries on one arm that say what befell it."""
    first = min((entry.outcome for entry in entries), key=lambda outcome: outcome.value)
    if first not in (Outcome.SLOWER, Outcome.FASTER):
        return [entry for entry in entries if entry.outcome is first]
    # A gain in one row must hide no loss in another, nor what may be one.
    return [
        entry
        for entry in entries
        if entry.outcome in (Outcome.SLOWER, Outcome.FASTER)
        or (
            (first, entry.outcome) == (Outcome.FASTER, Outcome.UNDECIDED)
            and (entry.result.ratio or 1) < 1 - margin
        )
    ]


def _once_each(entries: list[Entry]) -> list[Entry]:
    """Return each test's largest entry, the largest first. A script goes before its statements."""
    by_test: dict[str, list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda own: (bool(own.row.statement), -own.size)):
        by_test[entry.row.test_name].append(entry)
    largest = (
        replace(found[0], arms=tuple(sorted({entry.index for entry in found})))
        for found in by_test.values()
    )
    return sorted(largest, key=lambda own: -own.size)


class Digest:
    def __init__(self, report: Report, pairs: Sequence[Pair]) -> None:
        self.report, self.pairs = report, pairs
        by_test: dict[tuple[str, int], list[Entry]] = defaultdict(list)
        for entry in self._all_entries():
            if _counts(report, entry):
                by_test[entry.row.test_name, entry.index].append(entry)
        self._entries = [own for rows in by_test.values() for own in _standing(rows, report.margin)]
        self.test_count = len({name for name, _ in by_test})

    def _all_entries(self) -> Iterator[Entry]:
        return (Entry(row, *pair) for pair in self.pairs for row in self.report.tests)

    def rows(self, outcome: Outcome) -> list[Entry]:
        """Return all the entries that count for an outcome, of which a test may have several."""
        taken = {own.row.test_name for own in self._entries if own.outcome.value < outcome.value}
        return [
            entry
            for entry in self._entries
            if entry.outcome is outcome
            and (outcome in _OF_NOTE or entry.row.test_name not in taken)
        ]

    def tests(self, outcome: Outcome) -> list[Entry]:
        """Return an entry for each test with that outcome, the largest change first."""
        return _once_each(self.rows(outcome))

    def apparent_changes(self) -> list[Entry]:
        """Return the undecided tests that look changed on some arm. Large losses come first."""
        rows, margin = self.rows(Outcome.UNDECIDED), self.report.margin
        apart = [entry for entry in rows if abs((entry.result.ratio or 1) - 1) > margin]
        losses = [own for own in apart if own.result.is_large and (own.result.ratio or 1) < 1]
        by_test: dict[str, Entry] = {}
        for entry in [*_once_each(losses), *_once_each(apart)]:
            # On the other arms, it may look quite otherwise.
            by_test.setdefault(entry.row.test_name, replace(entry, arms=(entry.index,)))
        return list(by_test.values())

    def new_plans(self) -> list[Entry]:
        entries = self._all_entries()
        return _once_each([own for own in entries if not same_plans(own.result, own.base_result)])

    def workloads(self) -> list[tuple[GroupRow, int]]:
        """Return each whole workload that has a ratio, with the arm's index, the worst first."""
        groups = [group for group in self.report.groups if group.is_workload]
        found = [
            (own, index) for own in groups for index, _ in self.pairs if own.results[index].ratio
        ]
        return sorted(found, key=lambda item: item[0].results[item[1]].ratio or math.inf)

    def may_be_layout(self, entries: list[Entry]) -> bool:
        arms = self.report.arms
        return all(layout_may_matter(arms[own.index], arms[own.base]) for own in entries)
