"""How a statement's plan differs between two arms, and whether it still fits in memory."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from pgbenchctl.analysis.model import Evidence, Observation
from pgbenchctl.model.sample import QueryPlan

_TARGET = re.compile(r" (?:using|on) .*")


def _nodes(plan: QueryPlan, detailed: bool) -> tuple[str, ...]:
    return plan.nodes if detailed else tuple(re.split(r" \(|\)*, ", plan.shape.rstrip(")")))


def _replacement(old: Sequence[str], new: Sequence[str]) -> str:
    """A table or index that both sides use is no part of the change."""
    targets = [
        [found[0] for each in side if (found := _TARGET.search(each))] for side in (old, new)
    ]
    if targets[0] == targets[1] and len(targets[0]) == 1:
        old, new = ([_TARGET.sub("", each) for each in side] for side in (old, new))
    if not (old and new):
        return f"{' > '.join(old or new)} {'added' if new else 'removed'}"
    return f"{' > '.join(old)} -> {' > '.join(new)}"


def _edits(old: Sequence[str], new: Sequence[str]) -> list[str]:
    kept = [[each for each in side if each in other] for side, other in ((old, new), (new, old))]
    if kept[0] != kept[1] and sorted(kept[0]) == sorted(kept[1]):
        # Nodes that changed places would read as one removed and one added.
        return [_replacement(old, new)]
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [_replacement(old[a:b], new[c:d]) for kind, a, b, c, d in steps if kind != "equal"]


def _whole(plan: QueryPlan, detailed: bool) -> str:
    kind = "generic" if plan.generic else "custom"
    return f"{' > '.join(_nodes(plan, detailed))} ({kind}{', JIT' * plan.jit})"


def _change(ours: list[QueryPlan], theirs: list[QueryPlan]) -> str:
    detailed = all(each.nodes for each in ours + theirs)
    old, new = (sorted({_whole(each, detailed) for each in side}) for side in (theirs, ours))
    if old == new:
        return ""
    if len(old) > 1 or len(new) > 1:
        return f"{' or '.join(old)} -> {' or '.join(new)}; it varied between rounds"
    before, after = theirs[0], ours[0]
    edits = _edits(_nodes(before, detailed), _nodes(after, detailed))
    if before.generic != after.generic:
        kinds = ("planned each time", "a generic plan")
        edits.append(f"{kinds[before.generic]} -> {kinds[after.generic]}")
    return "; ".join(edits + [f"JIT {'on' if after.jit else 'off'}"] * (before.jit != after.jit))


def between(ours: Evidence, theirs: Evidence) -> Iterator[Observation]:
    for label in (each for each in ours.plans if each in theirs.plans):
        if change := _change(ours.plans[label], theirs.plans[label]):
            named = f" of {label}" * (len(ours.plans) > 1)
            yield Observation("plan", f"Plan{named}: {change}.", label)
        if ours.spilling is not None and theirs.spilling is not None:
            now, before = label in ours.spilling, label in theirs.spilling
            places = ("in memory", "spills to temporary files")
            text = f"Statement {label}{', which sorts' * sorts(ours, label)}: "
            if now != before:
                yield Observation("spill", f"{text}{places[before]} -> {places[now]}.", label)


def sorts(evidence: Evidence, label: str) -> bool:
    return any(re.search(r"\bSort\b", each.shape) for each in evidence.plans.get(label, []))
