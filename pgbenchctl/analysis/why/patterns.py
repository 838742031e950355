"""This module finds tests whose rounds drift or fall into two clusters, which one mean hides."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import StatisticsError, correlation, fmean, linear_regression

from scipy.special import stdtr

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import listed

_FEWEST_ROUNDS = 6
# Smaller patterns are not reported. A rate needs a larger one, because the host itself moves it.
_SMALLEST_IN_A_RATIO, _SMALLEST_IN_A_RATE = 0.02, 0.10
# Less than this share of the rounds are outliers, and not a cluster.
_SMALLEST_CLUSTER = 0.2
# By the index of each round, Logs holds the logarithm of its figure.
_Logs = dict[int, float]


@dataclass(frozen=True)
class _Pattern:
    code: WarningCode
    p_value: float
    # These are the means of the two clusters, or the fitted line at the first and last round.
    ends: tuple[float, float]
    cluster_sizes: tuple[int, int] = (0, 0)

    def sentence(self, subject: str) -> str:
        first, last = (f"{end:,.0f}" if end >= 100 else f"{end:.3f}" for end in self.ends)
        if self.code is WarningCode.DRIFT:
            return (
                f"The {subject} drifted from about {first} in the first round "
                f"to {last} in the last."
            )
        lower, upper = self.cluster_sizes
        return (
            f"The {subject} falls into two clusters: "
            f"{lower} rounds near {first} and {upper} near {last}."
        )


def _clusters(by_round: _Logs) -> _Pattern | None:
    """Split the rounds at their widest gap.

    The gap is tested against an even spread, since a single hump leaves such gaps even more rarely.
    """
    logs = sorted(by_round.values())
    if logs[-1] == logs[0]:
        return None
    fewest = max(2, math.ceil(_SMALLEST_CLUSTER * len(logs)))
    cuts = range(fewest, len(logs) - fewest + 1)
    cut = max(cuts, key=lambda index: logs[index] - logs[index - 1])
    gap = (logs[cut] - logs[cut - 1]) / (logs[-1] - logs[0])
    means = math.exp(fmean(logs[:cut])), math.exp(fmean(logs[cut:]))
    p_value = len(cuts) * (1 - gap) ** (len(logs) - 2)
    return _Pattern(WarningCode.TWO_CLUSTERS, p_value, means, (cut, len(logs) - cut))


def _drift(by_round: _Logs) -> _Pattern | None:
    """Fit a line to the rounds, and test its slope."""
    rounds, logs = list(by_round), list(by_round.values())
    try:
        trend = correlation(rounds, logs)
    except StatisticsError:
        return None
    freedom = len(logs) - 2
    t_value = abs(trend) * math.sqrt(freedom / max(1e-12, 1 - trend**2))
    slope, start = linear_regression(rounds, logs)
    ends = math.exp(start + slope * rounds[0]), math.exp(start + slope * rounds[-1])
    return _Pattern(WarningCode.DRIFT, 2 * float(stdtr(freedom, -t_value)), ends)


def _patterns(series: list[_Logs], smallest: float) -> dict[int, _Pattern]:
    """Return the pattern of each series that has one, by the index of the series."""
    # A step fits a slope too, so clusters come last and replace a drift.
    candidates = [
        (index, pattern)
        for index, logs in enumerate(series)
        for find in (_drift, _clusters)
        if len(logs) >= _FEWEST_ROUNDS and (pattern := find(logs))
    ]
    significance = stats.holm([pattern.p_value for _, pattern in candidates])
    return {
        index: pattern
        for (index, pattern), significant in zip(candidates, significance, strict=True)
        if significant and abs(math.log(pattern.ends[1] / pattern.ends[0])) >= smallest
    }


def _log_values(result: Result) -> _Logs:
    return {index: math.log(value) for index, value in enumerate(result.samples) if value}


def _log_ratios(row: TestRow, index: int, base: int) -> _Logs:
    ours, theirs = row.log_speeds(index), row.log_speeds(base)
    return {turn: ours[turn] - theirs[turn] for turn in ours if turn in theirs}


def _mark_ratios(report: Report) -> Iterator[RunWarning]:
    cells = [
        (row, index, base)
        for index, base in report.pairs()
        for row in report.tests
        if report.is_paired(index)
        and row.results[index].verdict != Verdict.FAILED
        and not row.is_coarse
    ]
    series = [_log_ratios(*cell) for cell in cells]
    for number, pattern in _patterns(series, _SMALLEST_IN_A_RATIO).items():
        row, index, _ = cells[number]
        result = row.results[index]
        result.pattern = pattern.sentence("ratio")
        message = f"{row.name} on {result.arm}: {result.pattern}"
        yield RunWarning(pattern.code, message, tests=[row.name])


def _mark_rates(report: Report) -> Iterator[RunWarning]:
    """Look at the rates of the tests whose ratios show no pattern.

    Often the whole host moved, so one warning names all of the tests.
    """
    rows = [row for row in report.tests if not any(result.pattern for result in row.results)]
    cells = [(row, result) for row in rows if not row.is_coarse for result in row.results]
    series = [_log_values(result) for _, result in cells]
    names = defaultdict(list)
    for number, pattern in _patterns(series, _SMALLEST_IN_A_RATE).items():
        row, result = cells[number]
        result.pattern = pattern.sentence("time" if row.unit == "ms" else "rate")
        names[pattern.code].append(row.name)
    for code, tests in names.items():
        verb = "drifted over the rounds" if code is WarningCode.DRIFT else "fell into two clusters"
        message = f"The rates of {listed(tests)} {verb}."
        pairs = report.pairs()
        is_paired = bool(pairs) and all(report.is_paired(index) for index, _ in pairs)
        if is_paired:
            message += " No such pattern was found in their ratios."
        yield RunWarning(code, message, tests=tests, is_needless=is_paired)


def add_patterns(report: Report) -> None:
    """Give each result with a pattern its sentence, and the report its warnings."""
    report.warnings += _mark_ratios(report)
    # Each host has a speed of its own, so the rates of several would look like clusters.
    if len(report.hosts) < 2:
        report.warnings += _mark_rates(report)
