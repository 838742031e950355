"""A digest sorts a report's tests by what befell them, for a reader who has ten lines to spare.

It counts a test once, however many rows it has: for client counts, latencies or statements.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from pgbenchctl.analysis.differences import has_new_plan, layout_may_matter
from pgbenchctl.analysis.each_setting import is_alone
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.model.verdict import Verdict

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
    OMITTED = auto()
    EQUIVALENT = auto()


_CHANGES = (Outcome.SLOWER, Outcome.FASTER)
_NO_NEWS = (Outcome.UNDECIDED, Outcome.OMITTED, Outcome.EQUIVALENT)


@dataclass(frozen=True)
class Entry:
    """An Entry is one row, on one arm and its base."""

    row: TestRow
    index: int
    base: int
    # If the entry stands for its whole test, these are of the other arms with the same outcome.
    others: tuple["Entry", ...] = ()
    # Such an entry also lists every number of clients that gives its row this outcome, on any arm.
    client_counts: tuple[int, ...] = ()

    @property
    def result(self) -> Result:
        return self.row.results[self.index]

    @property
    def base_result(self) -> Result:
        return self.row.results[self.base]

    @property
    def is_one_of_several(self) -> bool:
        """Tell if other arms or other numbers of clients have the same outcome."""
        return bool(self.others) or len(self.client_counts) > 1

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


def _is_counted(report: Report, entry: Entry) -> bool:
    """Tell if the entry has a say in its test's outcome."""
    row, ours, theirs = entry.row, entry.result, entry.base_result
    # Arms from several sources may share only some tests.
    if report.inputs and not (ours.value and theirs.value) and ours.verdict != Verdict.FAILED:
        return False
    # A script's rate stands in for its statements, and the latencies for a rate that was set.
    has_a_stand_in = row.statement or report.is_judged_by_latency(row)
    return not has_a_stand_in or entry.outcome not in _NO_NEWS


def _is_worse(entry: Entry, changes: list[Entry], margin: float) -> bool:
    """Tell if an undecided row looks slower than the test is certain to be."""
    certain = min(own.result.ratio or 1 for own in changes)
    return (entry.result.ratio or 1) < min(certain, 1 - margin)


def _deciding_entries(entries: list[Entry], margin: float) -> list[Entry]:
    """Return those of one test's entries on one arm that say what befell it."""
    first = min((entry.outcome for entry in entries), key=lambda outcome: outcome.value)
    if first is Outcome.UNDECIDED:
        return [entry for entry in entries if entry.outcome in (first, Outcome.SMALL)]
    if first not in _CHANGES:
        return [entry for entry in entries if entry.outcome is first]
    # A change in one row must hide no larger loss in another, nor a statement's its script.
    changes = [entry for entry in entries if entry.outcome in _CHANGES]
    are_statements = all(entry.row.statement for entry in changes)
    undecided = (entry for entry in entries if entry.outcome is Outcome.UNDECIDED)
    return changes + [own for own in undecided if are_statements or _is_worse(own, changes, margin)]


def _once_each(entries: list[Entry], by_statement: bool = False) -> list[Entry]:
    """Return each test's largest entry, the largest first. A script goes before its statements."""
    by_test: dict[str, dict[int, Entry]] = defaultdict(dict)
    client_counts: dict[str, set[int]] = defaultdict(set)
    for entry in sorted(entries, key=lambda own: (bool(own.row.statement), -own.size)):
        name = entry.row.name if by_statement else entry.row.test_name
        by_test[name].setdefault(entry.index, entry)
        if entry.row.clients:
            client_counts[entry.row.name].add(entry.row.clients)
    largest = []
    for by_arm in by_test.values():
        first, *others = by_arm.values()
        counts = tuple(sorted(client_counts[first.row.name]))
        largest.append(replace(first, others=tuple(others), client_counts=counts))
    return sorted(largest, key=lambda own: -own.size)


class Digest:
    def __init__(self, report: Report, pairs: Sequence[Pair]) -> None:
        self.report, self.pairs = report, pairs
        by_test: dict[tuple[str, int], list[Entry]] = defaultdict(list)
        for entry in self._all_entries():
            if _is_counted(report, entry):
                by_test[entry.row.test_name, entry.index].append(entry)
        self._entries = [
            own for rows in by_test.values() for own in _deciding_entries(rows, report.margin)
        ]
        # By the name of each test, this is the first of its outcomes on any arm.
        self._outcomes: dict[str, Outcome] = {}
        for entry in sorted(self._entries, key=lambda own: own.outcome.value):
            self._outcomes.setdefault(entry.row.test_name, entry.outcome)
        self.test_count = len(self._outcomes)

    def _all_entries(self) -> Iterator[Entry]:
        return (Entry(row, *pair) for pair in self.pairs for row in self.report.tests)

    def count(self, outcome: Outcome) -> int:
        """Return how many tests have that outcome and no earlier one. These counts add up."""
        return list(self._outcomes.values()).count(outcome)

    def rows(self, outcome: Outcome) -> list[Entry]:
        """Return the entries with that outcome. A test is equivalent only if it always is."""
        found = [entry for entry in self._entries if entry.outcome is outcome]
        if outcome is Outcome.EQUIVALENT:
            return [entry for entry in found if self._outcomes[entry.row.test_name] is outcome]
        return found

    def tests(self, outcome: Outcome) -> list[Entry]:
        """Return an entry for each test with that outcome, the largest change first."""
        return _once_each(self.rows(outcome))

    def tests_and_statements(self, outcome: Outcome) -> list[Entry]:
        """Return each test with that outcome, and after a script its statements that have it."""
        rows, found = self.rows(outcome), []
        for entry in self.tests(outcome):
            script = entry.row.test_name
            statements = [own for own in rows if own.row.statement and own.row.group == script]
            has_several = len({row.name for row in self.report.tests if row.group == script}) > 1
            more = _once_each(statements, by_statement=True) if has_several else []
            found += [entry, *(own for own in more if own.row.name != entry.row.name)]
        return found

    def failures(self) -> list[Entry]:
        """Return the tests that failed, even if there is only one arm."""
        return (self if self.pairs else Digest(self.report, [(0, 0)])).tests(Outcome.FAILED)

    def small_counts(self) -> dict[Verdict, int]:
        """Return how many tests are slower, and how many faster, by a small change."""
        rows, counts = self.rows(Outcome.SMALL), {}
        for verdict in (Verdict.SLOWER, Verdict.FASTER):
            if names := {entry.row.test_name for entry in rows if entry.result.verdict == verdict}:
                counts[verdict] = len(names)
        return counts

    def apparent_changes(self) -> list[Entry]:
        """Return the undecided tests that look changed on some arm. Large losses come first."""
        rows, margin = self.rows(Outcome.UNDECIDED), self.report.margin
        apart = [entry for entry in rows if not entry.result.looks_within(margin)]
        losses = [own for own in apart if own.result.is_large and (own.result.ratio or 1) < 1]
        by_test: dict[str, Entry] = {}
        for entry in [*_once_each(losses), *_once_each(apart)]:
            by_test.setdefault(entry.row.test_name, entry)
        return list(by_test.values())

    def unmatched_pairs(self) -> list[Pair]:
        """Return the pairs whose arms have no test in common."""
        compared = {entry.index for entry in self._entries}
        return [pair for pair in self.pairs if pair[0] not in compared]

    def new_plans(self) -> list[Entry]:
        entries = self._all_entries()
        return _once_each([own for own in entries if has_new_plan(own.result, own.base_result)])

    def workloads(self) -> list[tuple[GroupRow, int]]:
        """Return each whole workload that has a ratio, with the arm's index, the worst first."""
        groups = [group for group in self.report.groups if group.is_workload]
        found = [
            (own, index) for own in groups for index, _ in self.pairs if own.results[index].ratio
        ]
        return sorted(found, key=lambda item: item[0].results[item[1]].ratio or 1)

    def may_be_layout(self, entries: list[Entry]) -> bool:
        arms = self.report.arms
        return all(layout_may_matter(arms[own.index], arms[own.base]) for own in entries)
