"""This check finds statements that gave an arm other rows than they always give its base."""

import math
import re
from collections.abc import Iterator

from pgbenchctl.analysis.differences import same_plans
from pgbenchctl.analysis.model import Report, Result, TestRow
from pgbenchctl.analysis.verdicts import Finding, Withholding
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import Answer
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import WarningCode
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


def _difference_in(row: TestRow, index: int, base: int, same_data: bool) -> str | None:
    ours, theirs = _passes(row.results[index]), _passes(row.results[base])
    same_ties = _break_ties_alike(row.results[index], row.results[base])
    differences = (
        _difference(ours[host], theirs.get(host, []), same_data=same_data, same_ties=same_ties)
        for host in ours
    )
    return next(filter(None, differences), None)


def check(run: Run, draft: Report) -> Iterator[Finding]:
    checksums = run.schedule.table_checksums if run.schedule else {}
    for index, base in draft.pairs():
        arm, base_arm = draft.arms[index].name, draft.arms[base].name
        # An arm that has no checksums has a copy of another arm's data.
        same_data = (
            checksums[arm] == checksums[base_arm]
            if arm in checksums and base_arm in checksums
            else all(own == other for own in checksums.values() for other in checksums.values())
        )
        described, results = [], []
        for script in draft.whole_tests():
            for row in draft.statements_of(script).values():
                if difference := _difference_in(row, index, base, same_data):
                    described.append(f"{row.name} ({difference})")
                    results += [row.results[index], *draft.result_and_mean(script, index)]
        if described:
            yield Finding(
                WarningCode.RESULTS_DIFFER,
                f"{arm} and {base_arm} returned different results in {listed(described)}, so they "
                "did not do the same work. If that is meant, add --no-check-results.",
                [Withholding(own, keeps_interval=True, verdict=Verdict.FAILED) for own in results],
            )
