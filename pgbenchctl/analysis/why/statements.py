"""This module observes which statements of a transaction moved, and by how much."""

from dataclasses import dataclass

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.model.result import LARGE_CHANGE, Observation, ObservationKind, Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.why.plans import has_sort
from pgbenchctl.wording import figure, signed

_MOST_REPORTED = 6
# A move is reported if it is this share of all the time that was won and lost together.
# A slow statement slows its neighbours a little too.
_SMALLEST_SHARE = 0.05
# Gains and losses hide each other if both are this share of the transaction's time.
_SMALLEST_HIDDEN_SHARE = 0.01


@dataclass(frozen=True)
class Move:
    """A Move is a change in the time of one statement."""

    label: str
    old_ms: float
    new_ms: float
    # These two compare times, so above 1 is slower.
    ratio: float
    interval: tuple[float, float] | None

    @property
    def added_ms(self) -> float:
        return self.new_ms - self.old_ms

    def observation(self, ours: Result) -> Observation:
        remark = ", which sorts," if has_sort(ours.evidence, self.label) else ""
        spread = "no interval"
        if self.interval:
            spread = f"95% interval {' to '.join(map(signed, self.interval))}"
        text = (
            f"Statement {self.label}{remark} took {figure(abs(self.added_ms))} ms "
            f"{'more' if self.added_ms > 0 else 'less'}: "
            f"{figure(self.old_ms)} -> {figure(self.new_ms)} ms ({signed(self.ratio)}, {spread})."
        )
        return Observation(ObservationKind.STATEMENT, text, self.label)


def _largest(moves: list[Move]) -> list[Move]:
    total_ms = sum(abs(move.added_ms) for move in moves)
    large = (move for move in moves if abs(move.added_ms) >= _SMALLEST_SHARE * total_ms)
    return sorted(large, key=lambda move: -abs(move.added_ms))[:_MOST_REPORTED]


def moves_within_test(ours: Result, theirs: Result, paired: bool) -> list[Move]:
    """Return the largest moves in a test whose client read its clock after each statement."""
    new, old = ours.evidence.statement_ms, theirs.evidence.statement_ms
    if len(new) < 2:
        return []
    growths = {
        label: growth
        for label in new
        if label in old and (growth := stats.growth(new[label], old[label], paired))
    }
    significance = stats.holm([growth.p_value for growth in growths.values()])
    moves = []
    for (label, growth), significant in zip(growths.items(), significance, strict=True):
        smallest = stats.SMALLEST_CHANGE if growth.interval else LARGE_CHANGE
        if (significant or not growth.interval) and abs(growth.ratio - 1) >= smallest:
            old_ms, new_ms = theirs.statement_ms[label], ours.statement_ms[label]
            moves.append(Move(label, old_ms, new_ms, growth.ratio, growth.interval))
    return _largest(moves)


def moves_among_rows(rows: list[TestRow], index: int, base: int) -> list[Move]:
    """Return the largest moves in a script, whose statements are rows with their own verdicts."""
    moves = []
    for row in rows:
        ours, theirs = row.results[index], row.results[base]
        is_credible = ours.is_shown_to_differ or not ours.interval
        if ours.changed and is_credible and ours.ratio and ours.value and theirs.value:
            interval = ours.interval and (1 / ours.interval[1], 1 / ours.interval[0])
            label = row.statement or ""
            moves.append(Move(label, theirs.value, ours.value, 1 / ours.ratio, interval))
    return _largest(moves)


def hide_each_other(moves: list[Move], transaction_ms: float) -> bool:
    changes = [move.added_ms for move in moves if move.interval]
    lost_ms = sum(change for change in changes if change > 0)
    won_ms = -sum(change for change in changes if change < 0)
    return min(lost_ms, won_ms) >= _SMALLEST_HIDDEN_SHARE * transaction_ms > 0
