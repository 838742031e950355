"""These checks find writes whose figures are not those of a server that has run for long."""

import math
from collections.abc import Iterator

from pgbenchctl.analysis.cycles import covers_a_cycle, is_mostly_images
from pgbenchctl.analysis.differences import asked_differences
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.verdicts import Finding, Withholding
from pgbenchctl.model.run import Arm, Run
from pgbenchctl.model.schedule import Schedule
from pgbenchctl.model.suite.base import SequenceSuite
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import listed


def _is_first_touch(draft: Report, row: TestRow) -> bool:
    return any(
        is_mostly_images(result) and not covers_a_cycle(arm, list(result.evidence.samples.values()))
        for arm, result in zip(draft.arms, row.results, strict=True)
    )


def _withholdings(draft: Report, rows: list[TestRow]) -> Iterator[Withholding]:
    """Compression pays for itself only by the images that it meets, so even its sign may be off."""
    for index, base in draft.pairs():
        if "wal_compression" in asked_differences(draft.arms[index], draft.arms[base]):
            parts = (part for row in rows for part in draft.members_of_test(row))
            for result in {own for part in parts for own in draft.result_and_mean(part, index)}:
                yield Withholding(result, keeps_interval=True)


def _first_touches(run: Run, draft: Report, writes: list[TestRow]) -> Iterator[Finding]:
    if not (rows := [row for row in writes if _is_first_touch(draft, row)]):
        return
    withholds = list(_withholdings(draft, rows))
    message = (
        f"The WAL of {listed(row.test_name for row in rows)} is mostly images of pages that a "
        "short round was the first to change. A long run may write far less WAL, and the disk "
        "figures differ too."
    )
    if withholds:
        message += " That flatters wal_compression, so there is no verdict."
    if run.options.schedule != "steady":
        message += " --schedule steady gives the figures of a long run."
    tests, remedy = [row.test_name for row in rows], "add --schedule steady"
    yield Finding(WarningCode.FIRST_TOUCH, message, withholds, tests=tests, remedy=remedy)


def _unsteady(run: Run, writes: list[TestRow]) -> Iterator[RunWarning]:
    names = [
        row.test_name
        for row in writes
        if row.schedule is Schedule.SERIAL and any(result.value for result in row.results)
    ]
    if names and run.options.schedule == "steady":
        yield RunWarning(
            WarningCode.NOT_STEADY,
            f"{listed(names)} ran serially, and not for whole checkpoint cycles. A test needs to "
            "write WAL for that, with a warm cache, and without using up its rows or values.",
            tests=names,
        )


def _seconds_between_vacuums(arm: Arm) -> float:
    """Return how often autovacuum visits the arm's tables, or 0 if it never does."""
    return arm.amount("autovacuum_naptime") if arm.settings.get("autovacuum") == "on" else 0


def _short_windows(draft: Report, writes: list[TestRow]) -> Iterator[RunWarning]:
    """Warn of the steady windows that are shorter than the time between two vacuums."""
    names = [
        row.test_name
        for row in writes
        if row.schedule is Schedule.STEADY
        for arm, result in zip(draft.arms, row.results, strict=True)
        for window in result.by_second or ()
        if window and window.seconds < _seconds_between_vacuums(arm)
    ]
    if names:
        needed = math.ceil(max(map(_seconds_between_vacuums, draft.arms)))
        yield RunWarning(
            WarningCode.SHORT_WINDOW,
            f"The windows of {listed(dict.fromkeys(names))} were shorter than autovacuum_naptime. "
            "Each may hold too much vacuuming or none, which distorts the WAL and may distort "
            f"the ratio. --write-seconds {needed} gives autovacuum its usual share.",
            tests=names,
        )


def check(run: Run, draft: Report) -> Iterator[RunWarning]:
    # A sequence's steps inherit their pages and checkpoints from each other.
    if not isinstance(run.suite, SequenceSuite):
        writing = {test.name for test in run.tests if test.writes}
        writes = [row for row in draft.whole_tests() if row.test_name in writing]
        yield from _first_touches(run, draft, writes)
        yield from _unsteady(run, writes)
        yield from _short_windows(draft, writes)
