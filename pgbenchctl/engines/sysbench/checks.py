"""Cautions for the published protocol, where each step inherits the cluster of those before it."""

from collections import defaultdict
from collections.abc import Iterator

from pgbenchctl.analysis.model import FAILED, Report
from pgbenchctl.model.run import Run
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import listed

_NOTABLE_MISSES = 0.1
_Key = tuple[str, int | None]
# The round and name of each.
_Failures = set[tuple[int, str]]


def _failures_before(run: Run) -> dict[tuple[str, _Key], _Failures]:
    """By arm and test, the earlier steps that failed."""
    found: dict[tuple[str, _Key], _Failures] = defaultdict(set)
    so_far: dict[tuple[str, int], _Failures] = defaultdict(set)
    for each in run.samples:
        failed = so_far[each.arm, each.round]
        if each.counters.get("failed_warm_ups"):
            failed.add((each.round, f"a warm-up before {each.test}"))
        found[each.arm, (each.test, each.clients)] |= failed
        if each.invalid:
            failed.add((each.round, each.test))
    return found


def withhold_after_failures(run: Run, report: Report) -> list[RunWarning]:
    """An arm that skipped a step, or crashed in it, goes on with other data and another cache."""
    before, notices = _failures_before(run), []
    for index, base in report.pairs():
        ours, theirs = report.arms[index].name, report.arms[base].name
        causes: _Failures = set()
        for row in report.tests:
            key = row.name, row.clients
            if not (unequal := before[ours, key] ^ before[theirs, key]):
                continue
            causes |= unequal
            groups = [g for g in report.groups if (g.name, g.clients) == (row.group, row.clients)]
            for result in (row.results[index], *(group.results[index] for group in groups)):
                if result.verdict != FAILED:
                    result.withhold_verdict()
        if causes:
            message = (
                f"{listed(name for _, name in sorted(causes))} failed on only one of {theirs} and "
                f"{ours}, so the later steps did not start alike, and get no verdict."
            )
            notices.append(RunWarning("sequence-broken", message))
    return notices


def of(run: Run) -> Iterator[RunWarning]:
    if arms := [each.arm for each in run.samples if each.counters.get("failed_warm_ups")]:
        message = f"A warm-up step failed on {listed(arms)}. Its output, under raw/, says why."
        yield RunWarning("warm-up-failed", message)
    deletes = [each.counters for each in run.samples if "missed_deletes" in each.counters]
    missed = max((each["missed_deletes"] / each["events"] for each in deletes), default=0)
    if missed > _NOTABLE_MISSES:
        yield RunWarning(
            "deletes-missed",
            f"Up to {missed:.0%} of the deletes found no row, and still count, as published. "
            "Raise --rows for a test of deleting.",
        )
    if missing := run.facts and run.facts.missing_programs:
        message = f"The host lacks {listed(missing)}, so that output was not kept."
        yield RunWarning("monitor-missing", message)
