"""This module observes how a statement's plan changed, and whether it still fits in memory."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from pgbenchctl.analysis.model.result import Evidence, Observation, ObservationKind, Result
from pgbenchctl.model.sample import QueryPlan

# This is the part of a node's name that gives its table or index.
_TARGET = re.compile(r" (?:using|on) .*")
# This share of a statement's executions may have another kind of plan than the one shown.
_STRAY_PLANS = 0.1
_MOST_NODES = 12


def _nodes(plan: QueryPlan, detailed: bool) -> tuple[str, ...]:
    return plan.nodes if detailed else tuple(re.split(r" \(|\)*, ", plan.shape.rstrip(")")))


def _chain(nodes: Sequence[str]) -> str:
    """Return the nodes on one line. A plan over partitions may have thousands."""
    more = f" > {len(nodes) - _MOST_NODES:,} more" if len(nodes) > _MOST_NODES + 1 else ""
    return " > ".join(nodes[:_MOST_NODES] if more else nodes) + more


def _replacement(old: Sequence[str], new: Sequence[str]) -> str:
    """Describe how some nodes replaced others. A table or index that both use is left out."""
    old_targets, new_targets = (_TARGET.findall("\n".join(nodes)) for nodes in (old, new))
    if old_targets == new_targets and len(old_targets) == 1:
        old, new = ([_TARGET.sub("", node) for node in nodes] for nodes in (old, new))
    if not (old and new):
        return f"{_chain(old or new)} {'added' if new else 'removed'}"
    return f"{_chain(old)} -> {_chain(new)}"


def _edits(old: Sequence[str], new: Sequence[str]) -> list[str]:
    old_order = [node for node in old if node in new]
    new_order = [node for node in new if node in old]
    if old_order != new_order and sorted(old_order) == sorted(new_order):
        # Nodes that changed places would read as one removed and one added.
        return [_replacement(old, new)]
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [
        _replacement(old[old_start:old_end], new[new_start:new_end])
        for tag, old_start, old_end, new_start, new_end in opcodes
        if tag != "equal"
    ]


def _whole_plan(plan: QueryPlan, detailed: bool) -> str:
    kind = "generic" if plan.generic else "custom"
    return f"{' > '.join(_nodes(plan, detailed))} ({kind}{', JIT' if plan.jit else ''})"


def _planning(plan: QueryPlan) -> str:
    return "a generic plan" if plan.generic else "planned each time"


def _plan_change(ours: list[QueryPlan], theirs: list[QueryPlan]) -> str | None:
    # Early runs recorded only the shapes of their plans.
    detailed = all(plan.nodes for plan in ours + theirs)
    old, new = (sorted({_whole_plan(plan, detailed) for plan in side}) for side in (theirs, ours))
    if old == new:
        return None
    if len(old) > 1 or len(new) > 1:
        return f"{' or '.join(old)} -> {' or '.join(new)}; it varied between rounds"
    before, after = theirs[0], ours[0]
    edits = _edits(_nodes(before, detailed), _nodes(after, detailed))
    if before.generic != after.generic:
        edits.append(f"{_planning(before)} -> {_planning(after)}")
    if before.jit != after.jit:
        edits.append("JIT on" if after.jit else "JIT off")
    return "; ".join(edits)


def was_timed(generic: bool, result: Result) -> bool:
    """Tell if a statement was timed on this kind of plan, as far as its sessions counted that."""
    counts = [own.counters for own in result.evidence.samples.values()]
    custom = sum(own.get("custom_plans", 0) for own in counts)
    executions = sum(own["executions"] for own in counts if "custom_plans" in own)
    others = custom if generic else executions - custom
    return others <= _STRAY_PLANS * executions


def has_sort(evidence: Evidence, label: str) -> bool:
    return any(re.search(r"\bSort\b", plan.shape) for plan in evidence.plans.get(label, []))


def plan_changes(ours: Evidence, theirs: Evidence) -> Iterator[Observation]:
    for label in (label for label in ours.plans if label in theirs.plans):
        if change := _plan_change(ours.plans[label], theirs.plans[label]):
            subject = f"Plan of {label}" if len(ours.plans) > 1 else "Plan"
            yield Observation(ObservationKind.PLAN, f"{subject}: {change}.", label)
        if ours.spilling is None or theirs.spilling is None:
            continue
        old, new = (
            "spills to temporary files" if label in spilling else "in memory"
            for spilling in (theirs.spilling, ours.spilling)
        )
        if old != new:
            subject = f"{label}, which sorts" if has_sort(ours, label) else label
            yield Observation(ObservationKind.SPILL, f"Statement {subject}: {old} -> {new}.", label)
