"""This check finds statements that gave an arm other rows than they always give its base."""

import math
import re
from collections.abc import Iterator

from pgbenchctl.analysis.differences import same_plans
from pgbenchctl.analysis.model import Report, Result, TestRow
from pgbenchctl.analysis.verdicts import Finding, Withholding
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import Answer
from pgbenchctl.model.suite.base import LOADED
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import counted, listed

# Where the setup gave the arms different data, chance may move a count of rows by this share,
_CHANCE_SHARE = 0.1
# or by so many of its standard deviations.
_CHANCE_DEVIATIONS = 4
# The order of these nodes' rows depends on memory, on the version or on chance.
_UNORDERED_NODE = re.compile("Hash|Gather")


def _passes(result: Result) -> dict[str, list[Answer]]:
    """Return the answers by host. Each host chose its own number of transactions for them."""
    passes = (sample for sample in result.evidence.samples.values() if sample.answers)
    # A resumed run starts its passes anew, so the last sample may not have the most.
    in_order = sorted(passes, key=lambda sample: len(sample.answers or ()))
    return {sample.host: sample.answers or [] for sample in in_order}


def _chance(answer: Answer) -> float:
    """Return how far other data may move a count. All executions may have found the same rows."""
    deviation = math.sqrt(answer.executions * max(answer.rows, answer.executions))
    return max(_CHANCE_SHARE * answer.rows, _CHANCE_DEVIATIONS * deviation)


def _break_ties_alike(ours: Result, theirs: Result) -> bool:
    shapes = [shape for shapes in ours.plans.values() for shape in shapes]
    return same_plans(ours, theirs) and not any(map(_UNORDERED_NODE.search, shapes))


def _difference(
    ours: list[Answer], theirs: list[Answer], *, same_data: bool, same_ties: bool
) -> str | None:
    """Say how an arm's answers differ, if the base always gave one answer and the arm never did."""
    if len(theirs) < 2 or any(answer.rows != theirs[0].rows for answer in theirs):
        return None
    right = theirs[0]
    if all(abs(answer.rows - right.rows) > (0 if same_data else _chance(right)) for answer in ours):
        return f"{counted(ours[0].rows, 'row')} against {right.rows:,}"
    if not same_data or (right.may_tie and not same_ties):
        return None
    is_repeatable = all(answer.agrees_with(right) for answer in theirs)
    if is_repeatable and not any(answer.agrees_with(right) for answer in ours):
        return "other values"
    return None


def have_same_data(run: Run, test_name: str, arm: str, base: str) -> bool:
    tests = run.suite.tests if run.suite else ()
    snapshot = next((test.snapshot for test in tests if test.name == test_name), LOADED)
    checksums = run.schedule.checksums.get(snapshot, {}) if run.schedule else {}
    if arm in checksums and base in checksums:
        return checksums[arm] == checksums[base]
    # An arm that has no checksums has a copy of another arm's data.
    return all(own == other for own in checksums.values() for other in checksums.values())


def difference_in(row: TestRow, index: int, base: int, same_data: bool) -> str | None:
    """Say how an arm's answers in a row differ from its base's, if they do."""
    ours, theirs = _passes(row.results[index]), _passes(row.results[base])
    same_ties = _break_ties_alike(row.results[index], row.results[base])
    differences = (
        _difference(ours[host], theirs.get(host, []), same_data=same_data, same_ties=same_ties)
        for host in ours
    )
    return next(filter(None, differences), None)


def finding(
    draft: Report, pair: tuple[int, int], described: list[str], results: list[Result], remedy: str
) -> Finding:
    """Return the finding that fails these results of an arm, whose rows are described."""
    arm, base = (draft.arms[index].name for index in pair)
    return Finding(
        WarningCode.RESULTS_DIFFER,
        f"{arm} and {base} returned different results in {listed(described)}, so they did not do "
        f"the same work. If that is meant, add {remedy}.",
        [Withholding(own, keeps_interval=True, verdict=Verdict.FAILED) for own in results],
    )


def check_data(run: Run) -> Iterator[RunWarning]:
    differing = []
    for by_arm in run.schedule.checksums.values() if run.schedule else ():
        tables = sorted({table for checksums in by_arm.values() for table in checksums})
        differing += [
            name for name in tables if len({own.get(name) for own in by_arm.values()}) > 1
        ]
    if differing:
        yield RunWarning(
            WarningCode.DATA_DIFFERS,
            f"The setup gave the arms different rows in {listed(differing)}, which no interval "
            "shows, and so their results are compared only by rough counts. Avoid the clock and "
            "gen_random_uuid(), and random() if the arms are on both sides of PostgreSQL 15; or "
            "load the rows from a file.",
        )
