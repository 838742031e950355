"""Which commits to measure next, and when to stop. The same measurements give the same steps."""

import itertools
import math
from collections.abc import Callable
from statistics import fmean, stdev

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.binaries import LAYOUT_EFFECT
from pgbenchctl.analysis.bisection.model import (
    Bisection,
    Commit,
    Comparison,
    Measured,
    Probe,
    Range,
    Row,
    Speeds,
)
from pgbenchctl.model.errors import SweepError

# Places among the commits, rounds, and the row to follow once there is one.
Measure = Callable[[list[int], int, Row | None], Measured]
GOOD, BAD, BETWEEN, UNCLEAR, SKIPPED = "good", "bad", "between", "unclear", "skipped"
# Each look adds so many times the first one's rounds.
_LOOKS = (1, 1, 2)
NO_DIFFERENCE = 0.01
_MOST_UNCLEAR = 3
# A probe that is this share of the way from both ends is like neither.
_APART, _APART_ALPHA = 0.25, 0.01
# Of the difference between the ends, the least that an answer must account for.
_EXPLAINED = 0.6
# The difference between the ends, in standard errors, that a look and a confirmation aim for.
_SHARPNESS = {"probe": (5.5, 9, 60), "confirmation": (8, 12, 120)}


def _against(speeds: Speeds, arm: int, base: int) -> list[float]:
    return [each[arm] - each[base] for each in speeds]


def _smallest(measured: Measured) -> float:
    return LAYOUT_EFFECT if measured.fixed_layout else stats.SMALLEST_CHANGE


def _p_value(log_ratios: list[float], rounding: float = 0) -> float:
    found = stats.estimate(log_ratios, rounding)
    return found.p_value if found and found.p_value is not None else 1


def _is_small(log_ratios: list[float], rounding: float) -> bool:
    found = stats.estimate(log_ratios, rounding)
    return bool(
        found and found.interval and max(abs(e - 1) for e in found.interval) < NO_DIFFERENCE
    )


def _choose(marks: dict[int, str], low: int, high: int) -> int | None:
    """The middle of the longest stretch that could still move an end of the range."""
    inside = {place: side for place, side in marks.items() if low < place < high}
    if sum(side == UNCLEAR for side in inside.values()) >= _MOST_UNCLEAR:
        return None
    between = [place for place, side in inside.items() if side == BETWEEN]
    stretches = [(low, min(between)), (max(between), high)] if between else [(low, high)]
    for first, last in sorted(stretches, key=lambda each: each[0] - each[1]):
        # Commits that do not build come in runs, so keep away from them.
        walls = [first, *sorted(place for place in inside if first < place < last), last]
        start, stop = max(itertools.pairwise(walls), key=lambda each: each[1] - each[0])
        if stop - start > 1:
            return (start + stop) // 2
    return None


class Search:
    def __init__(self, commits: list[Commit], measure: Measure, rounds: int, fixed: bool) -> None:
        """The commits go from the good one to the bad. `fixed`: every look has `rounds`."""
        self._commits = commits
        self._last = len(commits) - 1
        self._measure = measure
        self._rounds = rounds
        self._fixed = fixed
        self._row: Row = ("", None)
        # The bad end over the good one, in every round that had both.
        self._ends: list[float] = []

    def _comparison(self, base: int, commit: int, log_ratios: list[float]) -> Comparison:
        found = stats.estimate(log_ratios) or stats.Estimate(1)
        hashes = self._commits[base].hash, self._commits[commit].hash
        return Comparison(*hashes, len(log_ratios), found.ratio, found.interval)

    def _rounds_for(self, purpose: str) -> int:
        errors, fewest, most = _SHARPNESS[purpose]
        needed = math.ceil((errors * stdev(self._ends) / fmean(self._ends)) ** 2)
        if self._fixed:
            return self._rounds * (2 if purpose == "confirmation" else 1)
        return max(fewest, min(most, needed))

    def _confirm_the_ends(self) -> str | None:
        """The outcome, if there is nothing to search for. It follows the clearest row."""
        rows: dict[Row, list[float]] = {}
        for look in _LOOKS:
            measured = self._measure([0, self._last], look * self._rounds, None)
            if not measured.rows:
                raise SweepError(f"the two ends cannot be compared: {measured.problem}")
            rows = {r: rows.get(r, []) + _against(s, 1, 0) for r, s in measured.rows.items()}
            large = [r for r, own in rows.items() if abs(fmean(own)) >= _smallest(measured)]
            rounding = {row: measured.rounding.get(row, 0) for row in rows}
            p_values = {row: _p_value(rows[row], rounding[row]) for row in rows}
            self._row = min(large or rows, key=p_values.__getitem__)
            self._ends = rows[self._row]
            # Every look and every row is one more chance of a false alarm.
            if large and p_values[self._row] < stats.ALPHA / len(_LOOKS) / len(rows):
                return None
            if all(_is_small(rows[row], rounding[row]) for row in rows):
                # Nothing is known of a test that failed.
                return "unconfirmed" if measured.problem else "no-difference"
        return "unconfirmed"

    def _side(self, speeds: Speeds) -> str:
        whole = fmean(self._ends)
        from_good, to_bad = _against(speeds, 1, 0), _against(speeds, 2, 1)
        apart = [
            fmean(each) / whole > _APART and _p_value(each) < _APART_ALPHA
            for each in (from_good, to_bad)
        ]
        if all(apart):
            return BETWEEN
        leaning = [gone - left for gone, left in zip(from_good, to_bad, strict=True)]
        is_bad = fmean(leaning) * whole > 0
        if _p_value(leaning) < stats.ALPHA and not apart[is_bad]:
            return BAD if is_bad else GOOD
        return UNCLEAR

    def _probe(self, place: int) -> Probe:
        commit, speeds = self._commits[place], Speeds()
        rounds, side = self._rounds_for("probe"), UNCLEAR
        for look in _LOOKS:
            measured = self._measure([0, place, self._last], look * rounds, self._row)
            if not (own := measured.rows.get(self._row)):
                return Probe(commit.hash, commit.subject, SKIPPED, reason=measured.problem)
            speeds += own
            self._ends += _against(own, 2, 0)
            if (side := self._side(speeds)) != UNCLEAR:
                break
        against_good = self._comparison(0, place, _against(speeds, 1, 0))
        return Probe(commit.hash, commit.subject, side, against_good)

    def _holds(self, low: int, high: int) -> tuple[bool, Comparison | None]:
        """One look, whose size is settled before it."""
        measured = self._measure([low, high], self._rounds_for("confirmation"), self._row)
        if not (speeds := measured.rows.get(self._row)):
            return False, None
        own = _against(speeds, 1, 0)
        large = fmean(own) / fmean(self._ends) >= _EXPLAINED and abs(fmean(own)) >= _smallest(
            measured
        )
        certain = _p_value(own, measured.rounding.get(self._row, 0)) < stats.ALPHA
        return large and certain, self._comparison(low, high, own)

    def run(self) -> Bisection:
        if outcome := self._confirm_the_ends():
            return Bisection(outcome, *self._row, self._comparison(0, self._last, self._ends))
        probes: dict[int, Probe] = {}
        low, high = 0, self._last
        while place := _choose({n: each.side for n, each in probes.items()}, low, high):
            probes[place] = self._probe(place)
            # The first looks can have been lucky, and by now the ends have met more often.
            if _p_value(self._ends) >= stats.ALPHA:
                ends = self._comparison(0, self._last, self._ends)
                return Bisection("unconfirmed", *self._row, ends, probes=list(probes.values()))
            low = place if probes[place].side == GOOD else low
            high = place if probes[place].side == BAD else high
        sides = {each.side for place, each in probes.items() if low < place < high}
        outcome = "gradual" if BETWEEN in sides else "untestable" if sides else "found"
        outcome = UNCLEAR if UNCLEAR in sides and outcome != "gradual" else outcome
        holds, confirmation = self._holds(low, high)
        if not holds:
            # Much of the change is outside, or a probe was misjudged.
            outcome, low, high = "gradual" if BETWEEN in sides else UNCLEAR, 0, self._last
        good, *commits = self._commits[low : high + 1]
        return Bisection(
            outcome,
            *self._row,
            ends=self._comparison(0, self._last, self._ends),
            commit=commits[0].hash if outcome == "found" else None,
            range=Range(good.hash, commits[-1].hash, commits),
            probes=list(probes.values()),
            confirmation=confirmation,
        )
