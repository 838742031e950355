"""This module gives its observations to each result that changed."""

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Observation, ObservationKind
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.why.arms import arm_changes
from pgbenchctl.analysis.why.costs import cost_changes, memory_change, recorded_costs
from pgbenchctl.analysis.why.plans import plan_changes
from pgbenchctl.analysis.why.statements import hide_each_other, moves_among_rows, moves_within_test
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.wording import listed

_OFFSET = Observation(
    ObservationKind.OFFSET, "Gains and losses partly hide each other in the total."
)
_UNPAIRED = Observation(
    ObservationKind.HOST,
    "They were not measured together, so the host and its state may differ too.",
)
_MOST_LISTED = 8


def _nothing_else(report: Report, row: TestRow, index: int, base: int) -> Observation:
    """Say what was seen to be the same, and what was not recorded."""
    ours, theirs = row.results[index], row.results[base]
    arm, base_arm = report.arms[index], report.arms[base]
    recorded = {"the plan": bool(ours.evidence.plans and theirs.evidence.plans)}
    if not row.statement:
        recorded |= recorded_costs(ours, theirs)
    if arm_changes(arm, base_arm):
        text = "Apart from the servers themselves, nothing else was seen to differ"
    else:
        text = "Nothing else was seen to differ"
        has_settings = bool(arm.settings and base_arm.settings)
        recorded |= dict.fromkeys(("settings", "build", "locale"), has_settings)
    same = [name for name, is_recorded in recorded.items() if is_recorded]
    unknown = [name for name in recorded if name not in same]
    text += f" in {listed(same, _MOST_LISTED)}." if same else "."
    if unknown and not row.statement:
        text += f" Not recorded: {listed(unknown, _MOST_LISTED)}."
    return Observation(ObservationKind.NOTHING, text)


def _test_changes(report: Report, row: TestRow, index: int, base: int) -> list[Observation]:
    """Return what changed within the test. It is empty if neither it nor its parts changed."""
    ours, theirs = row.results[index], row.results[base]
    paired = report.is_paired(index)
    if statement_rows := list(report.statements_of(row).values()):
        moves = moves_among_rows(statement_rows, index, base)
        transaction_ms = sum(statement.results[base].value or 0 for statement in statement_rows)
    else:
        moves = moves_within_test(ours, theirs, paired)
        transaction_ms = sum(theirs.statement_ms.values())
    observations = [*plan_changes(ours.evidence, theirs.evidence), *memory_change(ours, theirs)]
    is_offset = hide_each_other(moves, transaction_ms)
    if not (ours.changed or observations or is_offset):
        return []
    observations += [move.observation(ours) for move in moves]
    if is_offset:
        observations.append(_OFFSET)
    observations += cost_changes(row, ours, theirs, paired)
    return observations or [_nothing_else(report, row, index, base)]


def add_observations(report: Report) -> None:
    for index, base in report.pairs():
        of_the_arms = arm_changes(report.arms[index], report.arms[base])
        if not report.is_paired(index):
            of_the_arms.append(_UNPAIRED)
        for row in report.tests:
            result = row.results[index]
            if result.ratio and result.verdict != Verdict.FAILED:
                of_the_test = _test_changes(report, row, index, base)
            elif result.omission or result.answered_differently:
                # Its plans can still be compared.
                of_the_test = list(plan_changes(result.evidence, row.results[base].evidence))
            else:
                continue
            if of_the_test:
                result.why = of_the_test + of_the_arms
