"""This module compares the arms' repeats of EXPLAIN ANALYZE.

Each arm's first repeat had the same values as the others' first, and so on.
"""

from statistics import median

from pgbenchctl.analysis.diagnostics.explain.model import Executions, Statement
from pgbenchctl.model.diagnostics.explain import ArmFindings, ExplainedStatement, ExplainOutput

_COUNTS = {
    "rows": "Actual Rows",
    "buffer_hits": "Shared Hit Blocks",
    "buffer_reads": "Shared Read Blocks",
    "buffers_dirtied": "Shared Dirtied Blocks",
    "temp_blocks_written": "Temp Written Blocks",
}


def _time_ms(plan: ExplainOutput) -> float:
    # auto_explain gives only the times of the nodes.
    return float(plan.get("Execution Time", plan["Plan"].get("Actual Total Time", 0)))


def _executions(
    arm: str, plans: list[ExplainOutput], base_plans: list[ExplainOutput], shown_repeat: int
) -> Executions:
    times = list(map(_time_ms, plans))
    base_times = list(map(_time_ms, base_plans))
    base_ms = median(base_times) if base_times else 0
    ratios = [new / old for new, old in zip(times, base_times, strict=False) if old]
    planning_times = [plan["Planning Time"] for plan in plans if "Planning Time" in plan]
    return Executions(
        arm,
        execution_ms=median(times),
        planning_ms=median(planning_times) if planning_times else None,
        time_ratio=median(times) / base_ms if base_ms else None,
        paired_ratio=median(ratios) if ratios else None,
        counts={
            name: median(plan["Plan"].get(key, 0) for plan in plans)
            for name, key in _COUNTS.items()
        },
        repeats_ms=times,
        plan=plans[min(shown_repeat, len(plans) - 1)],
    )


def _statement(by_arm: dict[str, ExplainedStatement], bases: dict[str, str]) -> Statement:
    first = next(iter(by_arm.values()))
    by_time = sorted(range(len(first.repeats)), key=lambda index: _time_ms(first.repeats[index]))
    median_repeat = by_time[len(by_time) // 2]
    results: list[Executions | None] = []
    for arm, base in bases.items():
        plans = by_arm[arm].repeats if arm in by_arm else []
        base_plans = by_arm[base].repeats if base != arm and base in by_arm else []
        results.append(_executions(arm, plans, base_plans, median_repeat) if plans else None)
    return Statement(first.label, first.range, first.sql, results)


def compare_statements(findings: dict[str, ArmFindings], bases: dict[str, str]) -> list[Statement]:
    """Return each statement with all arms' results. Both arguments are by the name of the arm."""
    # The levels are the label, the range and the arm, so that a statement's ranges stay together.
    explained: dict[str, dict[int | None, dict[str, ExplainedStatement]]] = {}
    for arm, arm_findings in findings.items():
        for statement in arm_findings.statements:
            by_range = explained.setdefault(statement.label, {})
            by_range.setdefault(statement.range, {})[arm] = statement
    return [
        _statement(by_arm, bases) for by_range in explained.values() for by_arm in by_range.values()
    ]
