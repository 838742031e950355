"""Gives each result that changed its observations."""

from pgbenchctl.analysis.model import Observation, Report, Result, TestRow
from pgbenchctl.analysis.why import arms, costs, plans, statements
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.wording import listed


def _nothing(row: TestRow, ours: Result, theirs: Result, arms_differ: bool | None) -> Observation:
    """Only of what was recorded. `arms_differ` is nothing if their settings were not."""
    recorded = {"the plan": bool(ours.evidence.plans and theirs.evidence.plans)}
    if not row.statement:
        recorded |= costs.coverage(ours, theirs)
    if not arms_differ:
        recorded |= dict.fromkeys(("settings", "build", "locale"), arms_differ is not None)
    same, unknown = ([n for n, known in recorded.items() if known == k] for k in (True, False))
    opening = "Apart from the arms themselves, nothing" if arms_differ else "Nothing"
    text = f"{opening} else was seen to differ" + (f" in {listed(same, 8)}." if same else ".")
    if unknown and not row.statement:
        text += f" Not recorded: {listed(unknown, 8)}."
    return Observation("nothing", text)


def _of_the_test(report: Report, row: TestRow, index: int, base: int) -> list[Observation] | None:
    """Nothing if neither the test nor anything in it changed."""
    ours, theirs = row.results[index], row.results[base]
    paired = report.is_paired(index)
    key = row.name, row.clients
    if own := [e for e in report.tests if e.statement and (e.group, e.clients) == key]:
        moves = statements.of_script(own, index, base)
        whole_ms = sum(each.results[base].value or 0 for each in own)
    else:
        moves = statements.timed_within(ours, theirs, paired)
        whole_ms = sum(theirs.statement_ms.values())
    replanned = list(plans.between(ours.evidence, theirs.evidence))
    hidden = statements.hide_each_other(moves, whole_ms)
    if not (ours.changed or replanned or hidden):
        return None
    return [
        *replanned,
        *(statements.told(each, ours) for each in moves),
        *[Observation("offset", "Gains and losses partly hide each other in the total.")] * hidden,
        *costs.between(ours, theirs, paired),
    ]


def add_observations(report: Report) -> None:
    for index, base in report.pairs():
        arm, other = report.arms[index], report.arms[base]
        of_the_arms = arms.between(arm, other)
        if not report.is_paired(index):
            text = "They were not measured together, so the host and its state may differ too."
            of_the_arms.append(Observation("host", text))
        differ = any(each.kind != "host" for each in of_the_arms)
        arms_differ = differ or (False if arm.settings and other.settings else None)
        for row in report.tests:
            ours, theirs = row.results[index], row.results[base]
            if not ours.ratio or ours.verdict == Verdict.FAILED:
                continue
            if (found := _of_the_test(report, row, index, base)) is not None:
                ours.why = (found or [_nothing(row, ours, theirs, arms_differ)]) + of_the_arms
