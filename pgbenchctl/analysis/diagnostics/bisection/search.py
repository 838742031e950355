"""This module decides which commits to measure next, and when to stop.

The same measurements give the same steps, so a bisection resumes by searching again.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean, stdev

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.diagnostics.bisection.model import (
    Bisection,
    CommitRatio,
    Outcome,
    Probe,
    Range,
    RowKey,
    Side,
    Speeds,
    SweepSpeeds,
)
from pgbenchctl.analysis.differences import LAYOUT_EFFECT
from pgbenchctl.model.diagnostics.bisection import Commit
from pgbenchctl.model.errors import SweepError

# It takes the commits' indexes, the count of rounds, and the row to follow once there is one.
Measure = Callable[[list[int], int, RowKey | None], SweepSpeeds]
# Ends whose whole interval is within this share of 1 do not differ.
NO_DIFFERENCE = 0.01
# A question gets up to three sweeps. Each has this many times the rounds of the first.
_SWEEP_SIZES = (1, 1, 2)
_MOST_UNCLEAR = 3
# A probe is unlike an end if it is this share of the way to the other, at this significance.
_APART, _APART_ALPHA = 0.25, 0.01
# An answer must account for at least this share of the difference between the ends.
_EXPLAINED = 0.6
# Dead code alone has made a scan 1.12 times as fast. A step must be surely beyond twice that
# change, in either direction, before a commit with a fixed layout is named.
_LARGEST_LAYOUT_FACTOR = 1.25


@dataclass(frozen=True)
class _SweepSize:
    # The sweep is sized so that the ends would be this many standard errors apart.
    standard_errors: float
    fewest_rounds: int
    most_rounds: int
    # If the user chose the rounds, the sweep has this many times as many.
    times_fixed_rounds: int


_PROBE = _SweepSize(5.5, 9, 60, times_fixed_rounds=1)
_CONFIRMATION = _SweepSize(8, 12, 120, times_fixed_rounds=2)


def _is_large(log_ratios: list[float], sweep: SweepSpeeds) -> bool:
    smallest = LAYOUT_EFFECT if sweep.fixed_layout else stats.SMALLEST_CHANGE
    return abs(fmean(log_ratios)) >= smallest


def _is_surely_small(log_ratios: list[float], rounding: float) -> bool:
    estimate = stats.estimate(log_ratios, rounding)
    if not estimate or not estimate.interval:
        return False
    return all(abs(end - 1) < NO_DIFFERENCE for end in estimate.interval)


def _p_value(log_ratios: list[float], rounding: float = 0) -> float:
    estimate = stats.estimate(log_ratios, rounding)
    return estimate.p_value if estimate and estimate.p_value is not None else 1


def _sides_within(probes: dict[int, Probe], low: int, high: int) -> dict[int, Side]:
    return {index: probe.side for index, probe in probes.items() if low < index < high}


def _length(stretch: tuple[int, int]) -> int:
    return stretch[1] - stretch[0]


def _next_probe(probes: dict[int, Probe], low: int, high: int) -> int | None:
    """Return the middle of the longest stretch that could still move an end of the range."""
    sides = _sides_within(probes, low, high)
    if list(sides.values()).count(Side.UNCLEAR) >= _MOST_UNCLEAR:
        return None
    between = [index for index, side in sides.items() if side is Side.BETWEEN]
    stretches = [(low, min(between)), (max(between), high)] if between else [(low, high)]
    for first, last in sorted(stretches, key=_length, reverse=True):
        # Commits that do not build come in runs, so the next probe keeps away from earlier ones.
        probed = [first, *sorted(index for index in sides if first < index < last), last]
        start, stop = max(itertools.pairwise(probed), key=_length)
        if stop - start > 1:
            return (start + stop) // 2
    return None


def _is_beyond_layout(step: CommitRatio) -> bool:
    low, high = step.interval or (1, 1)
    return low > _LARGEST_LAYOUT_FACTOR or high < 1 / _LARGEST_LAYOUT_FACTOR


def _outcome(sides_within_range: set[Side], confirmed: Outcome) -> Outcome:
    """Return the outcome, from the probes within the range and from what its ends showed."""
    if confirmed is Outcome.LAYOUT:
        return confirmed
    if Side.BETWEEN in sides_within_range:
        return Outcome.GRADUAL
    if Side.UNCLEAR in sides_within_range or confirmed is Outcome.UNCLEAR:
        return Outcome.UNCLEAR
    return Outcome.UNTESTABLE if sides_within_range else Outcome.FOUND


class Search:
    """A Search bisects a list of commits, which goes from the good one to the bad one."""

    def __init__(
        self, commits: list[Commit], measure: Measure, rounds: int, fixed_rounds: bool
    ) -> None:
        self._commits = commits
        self._last = len(commits) - 1
        self._measure = measure
        self._rounds = rounds
        self._fixed_rounds = fixed_rounds
        self._row: RowKey = ("", None)
        # These are the log ratios of the bad end to the good one, in every round that had both.
        self._ends: list[float] = []
        self._probes: dict[int, Probe] = {}

    def _ratio(self, base: int, commit: int, log_ratios: list[float]) -> CommitRatio:
        estimate = stats.estimate(log_ratios) or stats.Estimate(1)
        hashes = self._commits[base].hash, self._commits[commit].hash
        return CommitRatio(*hashes, len(log_ratios), estimate.ratio, estimate.interval)

    def _rounds_for(self, size: _SweepSize) -> int:
        if self._fixed_rounds:
            return self._rounds * size.times_fixed_rounds
        needed = math.ceil((size.standard_errors * stdev(self._ends) / fmean(self._ends)) ** 2)
        return max(size.fewest_rounds, min(size.most_rounds, needed))

    def _compare_ends(self) -> Outcome | None:
        """Choose the clearest row to follow, or return the outcome if no row differs."""
        rows: dict[RowKey, list[float]] = {}
        for size in _SWEEP_SIZES:
            sweep = self._measure([0, self._last], size * self._rounds, None)
            if not sweep.rows:
                raise SweepError(f"the two ends cannot be compared: {sweep.problem}")
            rows = {
                row: rows.get(row, []) + [bad - good for good, bad in speeds]
                for row, speeds in sweep.rows.items()
            }
            large = [row for row in rows if _is_large(rows[row], sweep)]
            p_values = {row: _p_value(rows[row], sweep.rounding.get(row, 0)) for row in rows}
            self._row = min(large or rows, key=p_values.__getitem__)
            self._ends = rows[self._row]
            if sweep.same_server:
                return Outcome.SAME_SERVER
            # Every sweep and every row is one more chance of a false alarm.
            if large and p_values[self._row] < stats.ALPHA / len(_SWEEP_SIZES) / len(rows):
                return None
            if all(_is_surely_small(rows[row], sweep.rounding.get(row, 0)) for row in rows):
                # A test that failed may still differ.
                return Outcome.UNCONFIRMED if sweep.problem else Outcome.NO_DIFFERENCE
        return Outcome.UNCONFIRMED

    def _is_apart(self, log_ratios: list[float]) -> bool:
        return (
            fmean(log_ratios) / fmean(self._ends) > _APART and _p_value(log_ratios) < _APART_ALPHA
        )

    def _side(self, speeds: Speeds) -> Side:
        from_good = [probe - good for good, probe, _ in speeds]
        to_bad = [bad - probe for _, probe, bad in speeds]
        unlike_good, unlike_bad = self._is_apart(from_good), self._is_apart(to_bad)
        if unlike_good and unlike_bad:
            return Side.BETWEEN
        # This has the sign of the whole change if the probe is nearer to the bad end.
        leaning = [gone - left for gone, left in zip(from_good, to_bad, strict=True)]
        if _p_value(leaning) >= stats.ALPHA:
            return Side.UNCLEAR
        if fmean(leaning) * fmean(self._ends) > 0:
            return Side.UNCLEAR if unlike_bad else Side.BAD
        return Side.UNCLEAR if unlike_good else Side.GOOD

    def _probe(self, index: int) -> Probe:
        commit, speeds = self._commits[index], Speeds()
        rounds = self._rounds_for(_PROBE)
        for size in _SWEEP_SIZES:
            sweep = self._measure([0, index, self._last], size * rounds, self._row)
            if not (new_speeds := sweep.rows.get(self._row)):
                return Probe(commit.hash, commit.subject, Side.SKIPPED, reason=sweep.problem)
            speeds += new_speeds
            self._ends += [bad - good for good, _, bad in new_speeds]
            side = self._side(speeds)
            if side is not Side.UNCLEAR:
                break
        against_good = self._ratio(0, index, [probe - good for good, probe, _ in speeds])
        return Probe(commit.hash, commit.subject, side, against_good)

    def _confirm(self, low: int, high: int) -> tuple[Outcome, CommitRatio | None]:
        """Return FOUND if the range's code holds most of the change, and the ratio of its ends.

        There is only one sweep, whose size is settled before it starts.
        """
        sweep = self._measure([low, high], self._rounds_for(_CONFIRMATION), self._row)
        if not (speeds := sweep.rows.get(self._row)):
            return Outcome.UNCLEAR, None
        log_ratios = [bad - good for good, bad in speeds]
        is_confirmed = (
            fmean(log_ratios) / fmean(self._ends) >= _EXPLAINED
            and _is_large(log_ratios, sweep)
            and _p_value(log_ratios, sweep.rounding.get(self._row, 0)) < stats.ALPHA
        )
        step = self._ratio(low, high, log_ratios)
        if not is_confirmed or sweep.same_server:
            return Outcome.UNCLEAR, step
        if sweep.fixed_layout and not _is_beyond_layout(step):
            return Outcome.LAYOUT, step
        return Outcome.FOUND, step

    def _bisection(self, outcome: Outcome) -> Bisection:
        ends = self._ratio(0, self._last, self._ends)
        return Bisection(outcome, *self._row, ends, probes=list(self._probes.values()))

    def run(self) -> Bisection:
        if outcome := self._compare_ends():
            return self._bisection(outcome)
        low, high = 0, self._last
        while index := _next_probe(self._probes, low, high):
            probe = self._probes[index] = self._probe(index)
            # The first sweeps can have been lucky, and every probe measures the ends again.
            if _p_value(self._ends) >= stats.ALPHA:
                return self._bisection(Outcome.UNCONFIRMED)
            if probe.side is Side.GOOD:
                low = index
            elif probe.side is Side.BAD:
                high = index
        confirmed, confirmation = self._confirm(low, high)
        sides = set(_sides_within(self._probes, low, high).values())
        bisection = self._bisection(_outcome(sides, confirmed))
        if confirmed is Outcome.UNCLEAR:
            # Much of the change is outside the range, or a probe was misjudged.
            low, high = 0, self._last
        good, *commits = self._commits[low : high + 1]
        bisection.range = Range(good.hash, commits[-1].hash, commits)
        bisection.confirmation = confirmation
        if bisection.outcome is Outcome.FOUND:
            bisection.commit = commits[0].hash
        return bisection
