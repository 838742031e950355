"""A pairing estimates how one arm compares with its base, by how the two were measured."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from statistics import fmean, geometric_mean

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.model import GroupRow, Report, Result, TestRow
from pgbenchctl.model.sample import Sample
from pgbenchctl.model.warning import WarningCode

# A ratio is not given if rounding can have moved it by more than this, and can explain it.
_TOO_COARSE = 0.05


def _with_estimate(result: Result, estimate: stats.Estimate | None) -> Result:
    if not estimate:
        return result
    return replace(
        result, ratio=estimate.ratio, interval=estimate.interval, p_value=estimate.p_value
    )


def _log_rounding(shares: list[float]) -> float:
    """Return how far a log ratio can be off, if its figures are off by these shares."""
    return -math.fsum(math.log1p(-min(share, 0.99)) for share in shares)


@dataclass(frozen=True)
class Pairing(ABC):
    # These are the indexes of the arm and of its base among the report's arms.
    index: int
    base: int

    @abstractmethod
    def estimate_test(self, row: TestRow) -> Result:
        """Return the arm's result in that row, with its ratio and interval."""

    @abstractmethod
    def estimate_mean(self, group: GroupRow, members: list[TestRow]) -> Result:
        """Return the arm's result in that group, with its ratio and interval.

        The tests of one round are correlated, so their mean is formed within each round.
        """


class Paired(Pairing):
    """Paired arms took turns in the same rounds, so each round gives one ratio."""

    def _rounds(self, row: TestRow) -> dict[int, tuple[Sample, Sample]]:
        """Return the samples of the arm and its base, for each round that both finished."""
        ours, theirs = (row.results[arm].evidence.samples for arm in (self.index, self.base))
        return {
            number: (sample, theirs[number])
            for number, sample in ours.items()
            if sample.rate and number in theirs and theirs[number].rate
        }

    def _log_ratios(self, row: TestRow) -> dict[int, float]:
        return {
            number: math.log((ours.rate or 1) / (theirs.rate or 1))
            for number, (ours, theirs) in self._rounds(row).items()
        }

    def estimate_test(self, row: TestRow) -> Result:
        result, rounds = row.results[self.index], self._rounds(row)
        for number, (ours, theirs) in rounds.items():
            rows, base_rows = ours.counters.get("rows"), theirs.counters.get("rows")
            if ours.clients == 1 and rows != base_rows:
                # The arms did different work, so a ratio would mean nothing.
                error = f"it returned {rows} rows in round {number}, and {theirs.arm} {base_rows}"
                return replace(result, error=result.error or error, failure=WarningCode.TEST_FAILED)
        samples = [sample for pair in rounds.values() for sample in pair]
        shares = [sample.resolution_seconds / (sample.seconds or 1) for sample in samples]
        rounding = _log_rounding(shares) / max(1, len(rounds))
        log_ratios = list(self._log_ratios(row).values())
        return _with_estimate(result, stats.estimate(log_ratios, rounding))

    def estimate_mean(self, group: GroupRow, members: list[TestRow]) -> Result:
        result = group.results[self.index]
        if result.failure:
            return result
        by_test = [self._log_ratios(row) for row in members]
        rounds = [number for number in by_test[0] if all(number in test for test in by_test)]
        means = [fmean(test[number] for test in by_test) for number in rounds]
        return _with_estimate(result, stats.estimate(means))


def _log_speeds(row: TestRow, arm: int) -> list[float]:
    """Return the logs of an arm's repeats, with the sign that makes more mean faster."""
    sign = -1 if row.unit == "ms" else 1
    return [sign * math.log(value) for value in row.results[arm].samples if value]


def _without_distorted_interval(row: TestRow, result: Result) -> Result:
    """Drop the interval where repeats may well agree on a figure that is not the server's speed."""
    return replace(result, interval=None, p_value=None) if row.distortions else result


class Unpaired(Pairing):
    """Unpaired arms were measured apart, so only the spread of each arm's repeats is known."""

    def _rounding(self, row: TestRow) -> float:
        arms = self.index, self.base
        return _log_rounding([row.results[arm].evidence.rounding for arm in arms])

    def estimate_test(self, row: TestRow) -> Result:
        result, rounding = row.results[self.index], self._rounding(row)
        ours, theirs = _log_speeds(row, self.index), _log_speeds(row, self.base)
        estimate = stats.unpaired_estimate(ours, theirs, rounding)
        if result.failure or not estimate:
            return result
        if rounding >= _TOO_COARSE and abs(math.log(estimate.ratio)) <= rounding:
            return result
        return _without_distorted_interval(row, _with_estimate(result, estimate))

    def estimate_mean(self, group: GroupRow, members: list[TestRow]) -> Result:
        result = group.results[self.index]
        # The mean is over the tests that both arms have.
        shared = [row for row in members if row.results[self.index].ratio]
        if result.failure or not shared:
            return result
        sides = [[_log_speeds(row, arm) for row in shared] for arm in (self.index, self.base)]
        if any(len({len(repeats) for repeats in side}) > 1 for side in sides):
            # An arm's tests have unequal numbers of repeats, which therefore do not line up.
            ratio = geometric_mean(row.results[self.index].ratio or 1 for row in shared)
            return replace(result, ratio=ratio)
        ours, theirs = ([fmean(logs) for logs in zip(*side, strict=True)] for side in sides)
        rounding = fmean(map(self._rounding, shared))
        return _with_estimate(result, stats.unpaired_estimate(ours, theirs, rounding))


def _as_in_run(result: Result, in_run: Result) -> Result:
    return replace(
        in_run,
        arm=result.arm,
        base=result.base,
        value=result.value,
        samples=result.samples,
        metrics=result.metrics,
        details=None,
        why=[],
        pattern=None,
        evidence=result.evidence,
    )


@dataclass(frozen=True)
class PairedInRun(Unpaired):
    """These arms are from one run among several sources, and that run has compared them already.

    Its results stand, with all that it withheld. A row that it lacks is estimated as unpaired.
    """

    # This is the run's own report against the same base, and the arm's index there.
    report: Report
    index_in_run: int

    def estimate_test(self, row: TestRow) -> Result:
        result = row.results[self.index]
        for own in self.report.tests:
            if (own.name, own.clients) == (result.evidence.name_in_run, row.clients):
                result = _as_in_run(result, own.results[self.index_in_run])
                return _without_distorted_interval(row, result)
        return super().estimate_test(row)

    def estimate_mean(self, group: GroupRow, members: list[TestRow]) -> Result:
        for own in self.report.groups:
            if own.results and (own.name, own.clients) == (group.name, group.clients):
                return _as_in_run(group.results[self.index], own.results[self.index_in_run])
        return super().estimate_mean(group, members)
