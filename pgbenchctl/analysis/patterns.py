"""Tests whose rounds fall into two clusters, or drift. One mean describes neither well."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import StatisticsError, correlation, fmean, linear_regression

from scipy.special import stdtr

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.model import Report, Result, TestRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import listed

FEWEST_ROUNDS = 6
# Smaller ones are not told: of a ratio, and of a rate, which the machine's own moods move.
_SMALLEST_IN_A_RATIO, _SMALLEST_IN_A_RATE = 0.02, 0.10
# Fewer rounds than this are outliers.
_SMALLEST_CLUSTER = 0.2
CLUSTERS, DRIFT = "two-clusters", "drift"
# Each round's place, and the log of its figure.
_Points = list[tuple[int, float]]


@dataclass(frozen=True)
class _Pattern:
    code: str
    p_value: float
    # The clusters' means; or the fitted line at the first and last round.
    ends: tuple[float, float]
    counts: tuple[int, int] = (0, 0)

    @property
    def size(self) -> float:
        return abs(math.log(self.ends[1] / self.ends[0]))


def _clusters(points: _Points) -> _Pattern | None:
    """By the widest gap, against an even spread: a single hump leaves such gaps more rarely."""
    logs = sorted(value for _, value in points)
    fewest = max(2, math.ceil(_SMALLEST_CLUSTER * len(logs)))
    cuts = range(fewest, len(logs) - fewest + 1)
    cut = max(cuts, key=lambda place: logs[place] - logs[place - 1])
    if logs[-1] == logs[0]:
        return None
    gap = (logs[cut] - logs[cut - 1]) / (logs[-1] - logs[0])
    means = math.exp(fmean(logs[:cut])), math.exp(fmean(logs[cut:]))
    p_value = len(cuts) * (1 - gap) ** (len(logs) - 2)
    return _Pattern(CLUSTERS, p_value, means, (cut, len(logs) - cut))


def _drift(points: _Points) -> _Pattern | None:
    rounds, logs = zip(*points, strict=True)
    try:
        trend = correlation(rounds, logs)
    except StatisticsError:
        return None
    freedom = len(points) - 2
    t_value = abs(trend) * math.sqrt(freedom / max(1e-12, 1 - trend**2))
    slope, start = linear_regression(rounds, logs)
    ends = math.exp(start + slope * rounds[0]), math.exp(start + slope * rounds[-1])
    return _Pattern(DRIFT, 2 * float(stdtr(freedom, -t_value)), ends)


def _significant(series: list[_Points], smallest: float) -> list[_Pattern | None]:
    """At most one for each. A step makes two clusters, though it also fits a slope."""
    tried = [
        (place, found)
        for place, points in enumerate(series)
        for find in (_drift, _clusters)
        if len(points) >= FEWEST_ROUNDS and (found := find(points))
    ]
    significance = stats.holm([each.p_value for _, each in tried])
    kept = {
        place: each
        for (place, each), significant in zip(tried, significance, strict=True)
        if significant and each.size >= smallest
    }
    return [kept.get(place) for place in range(len(series))]


def _rates(result: Result) -> _Points:
    return [(place, math.log(each)) for place, each in enumerate(result.samples) if each]


def _ratios(row: TestRow, index: int, base: int) -> _Points:
    ours, theirs = (dict(_rates(row.results[arm])) for arm in (index, base))
    sign = -1 if row.unit == "ms" else 1
    return [(n, sign * (value - theirs[n])) for n, value in ours.items() if n in theirs]


def _sentence(what: str, found: _Pattern) -> str:
    first, last = (f"{each:,.0f}" if each >= 100 else f"{each:.3f}" for each in found.ends)
    if found.code == DRIFT:
        return f"The {what} drifted from about {first} in the first round to {last} in the last."
    few, many = found.counts
    return f"The {what} falls into two clusters: {few} rounds near {first} and {many} near {last}."


def _of_ratios(report: Report) -> Iterator[RunWarning]:
    cells = [
        (row, index, base)
        for index, base in report.pairs()
        for row in report.tests
        if report.is_paired(index)
        and row.results[index].verdict != Verdict.FAILED
        and not row.is_coarse
    ]
    series = [_ratios(*cell) for cell in cells]
    found = _significant(series, _SMALLEST_IN_A_RATIO)
    for (row, index, _), pattern in zip(cells, found, strict=True):
        if pattern:
            result = row.results[index]
            result.pattern = _sentence("ratio", pattern)
            yield RunWarning(pattern.code, f"{row.name} on {result.arm}: {result.pattern}")


def _of_rates(report: Report) -> Iterator[RunWarning]:
    """Where the ratio shows nothing. Often the whole machine moved, so one notice has them all."""
    rows = [row for row in report.tests if not any(each.pattern for each in row.results)]
    cells = [(row, result) for row in rows if not row.is_coarse for result in row.results]
    found = _significant([_rates(result) for _, result in cells], _SMALLEST_IN_A_RATE)
    names: dict[str, list[str]] = {}
    for (row, result), pattern in zip(cells, found, strict=True):
        if pattern:
            result.pattern = _sentence("time" if row.unit == "ms" else "rate", pattern)
            names.setdefault(pattern.code, []).append(row.name)
    paired = report.pairs() and all(report.is_paired(index) for index, _ in report.pairs())
    for code, own in names.items():
        verb = "drifted over the rounds" if code == DRIFT else "fell into two clusters"
        comfort = " No such pattern was found in their ratios." * bool(paired)
        yield RunWarning(code, f"The rates of {listed(own)} {verb}.{comfort}")


def add_patterns(report: Report) -> None:
    report.warnings += _of_ratios(report)
    # Each host has a speed of its own.
    if len(report.hosts) < 2:
        report.warnings += _of_rates(report)
