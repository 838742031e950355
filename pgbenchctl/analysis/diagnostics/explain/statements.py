"""The arms' repeats of EXPLAIN ANALYZE. Those of one number had the same values."""

from statistics import median
from typing import Any

from pgbenchctl.analysis.diagnostics.explain.model import Executions, Statement

_Plan = dict[str, Any]
_COUNTS = {
    "rows": "Actual Rows",
    "buffer_hits": "Shared Hit Blocks",
    "buffer_reads": "Shared Read Blocks",
    "buffers_dirtied": "Shared Dirtied Blocks",
    "temp_blocks_written": "Temp Written Blocks",
}


def _time(plan: _Plan) -> float:
    """auto_explain has no times but those of the nodes."""
    return float(plan.get("Execution Time", plan["Plan"].get("Actual Total Time", 0)))


def _executions(
    arm: str, plans: list[_Plan], of_base: list[_Plan] | None, shown: int
) -> Executions:
    times = list(map(_time, plans))
    ratios = [
        new / _time(old) for new, old in zip(times, of_base or [], strict=False) if _time(old)
    ]
    planning = [each["Planning Time"] for each in plans if "Planning Time" in each]
    return Executions(
        arm,
        execution_ms=median(times),
        planning_ms=median(planning) if planning else None,
        time_ratio=median(ratios) if ratios else None,
        counts={
            name: median(each["Plan"].get(key, 0) for each in plans)
            for name, key in _COUNTS.items()
        },
        repeats_ms=times,
        plan=plans[min(shown, len(plans) - 1)],
    )


def side_by_side(
    names: list[str], bases: list[int], findings: list[dict[str, Any]]
) -> list[Statement]:
    by_arm = [{(s["label"], s["range"]): s for s in own.get("statements", [])} for own in findings]
    keys = list(dict.fromkeys(key for own in by_arm for key in own))
    labels = [label for label, _ in keys]
    found = []
    for key in sorted(keys, key=lambda each: labels.index(each[0])):
        repeats = [own[key]["repeats"] if key in own else None for own in by_arm]
        first = next(own[key] for own in by_arm if key in own)
        by_time = sorted(enumerate(first["repeats"]), key=lambda each: _time(each[1]))
        shown = by_time[len(by_time) // 2][0]
        results = [
            _executions(name, plans, repeats[base] if base != n else None, shown) if plans else None
            for n, (name, plans, base) in enumerate(zip(names, repeats, bases, strict=True))
        ]
        found.append(Statement(key[0], key[1], first["sql"], results))
    return found
