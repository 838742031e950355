"""This check finds statements that gave an arm other rows than they always give its base."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis.differences import same_plans
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.verdicts import Finding, Withholding
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import Answer
from pgbenchctl.model.schedule import without_order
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


def _checksums(run: Run, test_name: str, *arms: str) -> list[dict[str, str]]:
    """Return the checksums that must be equal for these arms to have the same data."""
    tests = run.suite.tests if run.suite else ()
    snapshot = next((test.snapshot for test in tests if test.name == test_name), LOADED)
    by_arm = run.schedule.checksums.get(snapshot, {}) if run.schedule else {}
    # An arm that has no checksums has a copy of another arm's data.
    return [by_arm[arm] for arm in (arms if set(arms) <= by_arm.keys() else by_arm)]


def have_same_data(run: Run, test_name: str, arm: str, base: str) -> bool:
    checksums = list(map(without_order, _checksums(run, test_name, arm, base)))
    return all(own == checksums[0] for own in checksums)


@dataclass(frozen=True)
class _Likeness:
    """_Likeness says how far two arms can be expected to return the same rows."""

    same_data: bool
    # They choose alike among rows that tie in a sort.
    same_ties: bool
    # They find their rows in the same order, and so make every choice alike.
    same_order: bool


def _likeness(run: Run, test_name: str, ours: Result, theirs: Result) -> _Likeness:
    shapes = " ".join(shape for shapes in ours.plans.values() for shape in shapes)
    # An arm's own setup may move the rows, as CLUSTER does.
    setups = {arm.setup for arm in run.arms if arm.name in (ours.arm, theirs.arm)}
    checksums = _checksums(run, test_name, ours.arm, theirs.arm)
    is_stored_alike = len(setups) == 1 and all(own == checksums[0] for own in checksums)
    same_ties = is_stored_alike and same_plans(ours, theirs) and not _UNORDERED_NODE.search(shapes)
    same_order = same_ties and bool(shapes) and "Sort" not in shapes
    return _Likeness(have_same_data(run, test_name, ours.arm, theirs.arm), same_ties, same_order)


def is_repeatable(passes: list[Answer]) -> bool:
    return len(passes) > 1 and all(answer.agrees_with(passes[0]) for answer in passes)


def _never_agree(ours: list[Answer], theirs: list[Answer]) -> bool:
    return is_repeatable(theirs) and not any(answer.agrees_with(theirs[0]) for answer in ours)


def _strict(passes: list[Answer]) -> list[Answer]:
    return [answer.strict or answer for answer in passes]


def _difference(ours: list[Answer], theirs: list[Answer], likeness: _Likeness) -> str | None:
    """Say how an arm's answers differ, if the base always gave one answer and the arm never did."""
    if len(theirs) < 2 or any(answer.rows != theirs[0].rows for answer in theirs):
        return None
    right = theirs[0]
    allowed = 0 if likeness.same_data else _chance(right)
    if all(abs(answer.rows - right.rows) > allowed for answer in ours):
        executions = f", in {right.executions:,} executions" if right.executions > 1 else ""
        return f"{counted(ours[0].rows, 'row')} against {right.rows:,}{executions}"
    if not likeness.same_data or (right.may_tie and not likeness.same_ties):
        return None
    is_strict = likeness.same_order and _never_agree(_strict(ours), _strict(theirs))
    return "other values" if is_strict or _never_agree(ours, theirs) else None


def difference_in(run: Run, test_name: str, ours: Result, theirs: Result) -> str | None:
    """Say how an arm's answers differ from its base's in a test, or in one of its statements."""
    likeness = _likeness(run, test_name, ours, theirs)
    passes, base_passes = _passes(ours), _passes(theirs)
    differences = (
        _difference(passes[host], base_passes.get(host, []), likeness) for host in passes
    )
    return next(filter(None, differences), None)


def compares_all_values(run: Run, test_name: str, ours: Result, theirs: Result) -> bool:
    """Tell if any change in a value would have been found."""
    likeness = _likeness(run, test_name, ours, theirs)
    passes = max(_passes(theirs).values(), key=len, default=[])
    if not (likeness.same_data and is_repeatable(_strict(passes))):
        return False
    return likeness.same_order if passes[0].strict else likeness.same_ties or not passes[0].may_tie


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
        by_load = list(map(without_order, by_arm.values()))
        tables = sorted({table for checksums in by_load for table in checksums})
        differing += [name for name in tables if len({own.get(name) for own in by_load}) > 1]
    if differing:
        yield RunWarning(
            WarningCode.DATA_DIFFERS,
            f"The setup gave the servers different rows in {listed(differing)}, which no interval "
            "shows, and so their results are compared only by rough counts. Avoid the clock and "
            "gen_random_uuid(), and random() if the servers are on both sides of PostgreSQL 15; or "
            "load the rows from a file.",
        )
