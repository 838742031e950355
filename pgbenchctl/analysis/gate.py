"""This module judges a report against --fail-below, and says why each result passes or not."""

from collections.abc import Iterator
from dataclasses import replace

from pgbenchctl.analysis.each_setting import is_alone
from pgbenchctl.analysis.model.gate import Clearance, Gate, GateEntry
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import TestRow, shortest_to_show
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.wording import listed, with_interval

PASSED, SLOWER, UNCERTAIN = 0, 1, 4
_NOT_REACHED = "no test is known to run what it changes"


def _stand_in(report: Report, row: TestRow, fail_below: float) -> str | None:
    """Say what stands in for a row that need not pass, if anything does."""
    longest = max(result.value or 0 for result in row.results)
    if row.statement and not (fail_below < 1 and longest > shortest_to_show(1 - fail_below)):
        return "it is too short to judge, and its script's rate counts"
    if report.is_judged_by_latency(row):
        return "a limit set the rate, and the latencies count"
    return None


def _obstacle(row: TestRow, result: Result, fail_below: float) -> str | None:
    """Say why a loss beyond the threshold cannot be ruled out, unless it can."""
    if result.verdict == Verdict.FAILED:
        errors = (own.error for own in row.results if own.arm in (result.arm, result.base))
        return f"it failed: {next(filter(None, errors), None) or listed(result.withheld)}"
    if not result.interval:
        cause = result.omission or (listed(result.withheld) if result.withheld else None)
        return f"it has no interval ({cause or 'too few rounds, or no match'})"
    if result.interval[0] < fail_below:
        ratio = with_interval(result.ratio or 1, result.interval)
        return f"the interval of its speed, {ratio}, reaches below {fail_below:g}"
    return None


def _judged(report: Report, row: TestRow, result: Result, limit: float) -> tuple[Clearance, str]:
    if WarningCode.TEST_ABSENT in result.withheld:
        return Clearance.NOT_COUNTED, "the test is only for later versions"
    ratio = with_interval(result.ratio or 1, result.interval)
    if result.verdict == Verdict.SLOWER and (result.ratio or 1) < limit:
        return Clearance.FAILED, f"it is slower, at {ratio} times the speed"
    if not (obstacle := _obstacle(row, result, limit)):
        return Clearance.PASSED, ratio
    if stand_in := _stand_in(report, row, limit):
        return Clearance.NOT_COUNTED, stand_in
    return Clearance.NOT_CLEARED, obstacle


def _is_missed(report: Report, index: int) -> bool:
    reach = report.reach_of(index)
    codes = {code for row in report.tests for code in row.results[index].withheld}
    return WarningCode.PATCH_NOT_REACHED in codes or bool(reach and reach.is_missed)


def _entries(report: Report, fail_below: float) -> Iterator[GateEntry]:
    # An arm of an earlier run had that run's gate, and would fail every later one.
    # One of --each-setting is a config that nobody proposed.
    measured = [
        index
        for index, base in report.pairs()
        if not (report.is_earlier(index) or is_alone(report, index, base))
    ]
    is_any_counted = False
    for index in measured:
        arm = report.arms[index].name
        for row in report.tests:
            result = row.results[index]
            if report.earlier and not result.samples:
                # Only an earlier run had this test.
                continue
            is_any_counted |= WarningCode.TEST_ABSENT not in result.withheld
            clearance, reason = _judged(report, row, result, fail_below)
            yield GateEntry(row.name, row.clients, arm, clearance, reason, row.test_name)
        if _is_missed(report, index):
            yield GateEntry(None, None, arm, Clearance.NOT_CLEARED, _NOT_REACHED)
    if not is_any_counted:
        yield GateEntry(None, None, None, Clearance.NOT_CLEARED, "nothing was compared")


def gate_of(report: Report, fail_below: float) -> Gate:
    entries = []
    for pool in report.pools():
        hosts = f", on {listed(pool.measuring_hosts())}" if report.other_pools else ""
        entries += [replace(own, reason=own.reason + hosts) for own in _entries(pool, fail_below)]
    found = {entry.clearance for entry in entries}
    status = UNCERTAIN if Clearance.NOT_CLEARED in found else PASSED
    return Gate(fail_below, SLOWER if Clearance.FAILED in found else status, entries)


def with_gate(report: Report, fail_below: float | None) -> Report:
    return replace(report, gate=gate_of(report, fail_below)) if fail_below else report


def exit_status(report: Report) -> int:
    return report.gate.exit_status if report.gate else PASSED
