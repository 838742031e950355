"""Which statements of a transaction moved, and by how much."""

from dataclasses import dataclass

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.model import LARGE_CHANGE, Observation, Result, TestRow
from pgbenchctl.analysis.why import growth, plans
from pgbenchctl.wording import figure, signed

_MOST_TOLD = 6
# Of all that was won and lost together. A slow statement slows its neighbours a little too.
_SMALLEST_PART = 0.05
# Of the transaction's time, both won and lost.
_WORTH_HIDING = 0.01


@dataclass(frozen=True)
class Move:
    label: str
    old_ms: float
    new_ms: float
    # Of its time, so above 1 is slower.
    ratio: float
    interval: tuple[float, float] | None

    @property
    def gained_ms(self) -> float:
        return self.new_ms - self.old_ms


def _largest(moves: list[Move]) -> list[Move]:
    total = sum(abs(each.gained_ms) for each in moves)
    large = (each for each in moves if abs(each.gained_ms) >= _SMALLEST_PART * total)
    return sorted(large, key=lambda each: -abs(each.gained_ms))[:_MOST_TOLD]


def timed_within(ours: Result, theirs: Result, paired: bool) -> list[Move]:
    """From the native engine's clock, which is read after each statement."""
    new, old = ours.evidence.statement_ms, theirs.evidence.statement_ms
    found = {
        label: estimate
        for label in (each for each in new if each in old and len(new) > 1)
        if (estimate := growth.estimate(new[label], old[label], paired))
    }
    significance = stats.holm([each.p_value for each in found.values()])
    return _largest(
        [
            Move(label, theirs.statement_ms[label], ours.statement_ms[label], e.ratio, e.interval)
            for (label, e), significant in zip(found.items(), significance, strict=True)
            if (significant and abs(e.ratio - 1) >= stats.SMALLEST_CHANGE)
            or (not e.interval and abs(e.ratio - 1) >= LARGE_CHANGE)
        ]
    )


def of_script(rows: list[TestRow], index: int, base: int) -> list[Move]:
    """Its statements are tests, with verdicts of their own."""
    moves = []
    for row in rows:
        ours, theirs = row.results[index], row.results[base]
        certain = ours.verdict in ("slower", "faster") or not ours.interval
        if ours.changed and certain and ours.ratio and ours.value and theirs.value:
            interval = ours.interval and (1 / ours.interval[1], 1 / ours.interval[0])
            label = row.statement or ""
            moves.append(Move(label, theirs.value, ours.value, 1 / ours.ratio, interval))
    return _largest(moves)


def hide_each_other(moves: list[Move], whole_ms: float) -> bool:
    changes = [each.gained_ms for each in moves if each.interval]
    lost, won = (sum(max(0, sign * each) for each in changes) for sign in (1, -1))
    return min(lost, won) >= _WORTH_HIDING * whole_ms > 0


def told(move: Move, ours: Result) -> Observation:
    spread = "no interval"
    if move.interval:
        spread = f"95% interval {' to '.join(map(signed, move.interval))}"
    text = (
        f"Statement {move.label}{', which sorts,' * plans.sorts(ours.evidence, move.label)} took "
        f"{figure(abs(move.gained_ms))} ms {'more' if move.gained_ms > 0 else 'less'}: "
        f"{figure(move.old_ms)} -> {figure(move.new_ms)} ms "
        f"({signed(move.ratio)}, {spread})."
    )
    return Observation("statement", text, move.label)
