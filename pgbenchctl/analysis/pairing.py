"""This module chooses each arm's base, and estimates how the arm compares with it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, geometric_mean

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.metrics import relative_hardware
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import ArmLabel
from pgbenchctl.model.options import ComparisonOptions
from pgbenchctl.model.run import Arm
from pgbenchctl.model.sample import DRAIN, Sample
from pgbenchctl.model.warning import WarningCode

# A ratio is not given if rounding can have moved it by more than this, and can explain it.
_TOO_COARSE = 0.05
# These are an arm's sample and its base's, by round.
_Pairs = dict[int, tuple[Sample, Sample]]


def index_of(base: str | None, names: list[str]) -> int:
    if not base:
        return 0
    if base in names:
        return names.index(base)
    if base.isdecimal() and 1 <= int(base) <= len(names):
        return int(base) - 1
    numbered = ", ".join(f"{name!r} ({number})" for number, name in enumerate(names, start=1))
    raise InputError(f"--base: no arm is named {base}", f"give a name or number: {numbered}")


def choose_bases(arms: Sequence[Arm | ArmLabel], options: ComparisonOptions) -> list[int]:
    """Return the index of each arm's base. A base is its own."""
    within = options.within
    labels = [arm.build_name if within == "build" else arm.config for arm in arms]
    if within and None in labels:
        name = arms[labels.index(None)].name
        raise InputError(f"--within {within}: {name} does not say its {within}", "use --base")
    first = index_of(options.base, [arm.name for arm in arms])
    if not within or (within == "build" and len(set(labels)) == 1):
        return [first] * len(arms)
    if len(set(labels)) == len(labels):
        message = f"--within {within}: no two arms have the same {within}"
        raise InputError(message, "leave out --within")
    alike = [[index for index, other in enumerate(labels) if other == label] for label in labels]
    # Among arms that are alike, the base stands where the chosen base does among its own.
    place = alike[first].index(first)
    return [members[place if place < len(members) else 0] for members in alike]


def _log_ratio(pair: tuple[Sample, Sample], latency: str | None = None) -> float:
    ours, theirs = pair
    return math.log((ours.speed(latency) or 1) / (theirs.speed(latency) or 1))


def _log_rounding(shares: list[float]) -> float:
    """Return how far a log ratio can be off, if its figures are off by these shares."""
    return -math.fsum(math.log1p(-min(share, 0.99)) for share in shares)


@dataclass(frozen=True)
class Pairing(ABC):
    """A Pairing estimates one arm's ratios, by how it and its base were measured."""

    # These are the indexes of the arm and of its base among the report's arms.
    index: int
    base: int

    def add_estimates(self, draft: Report) -> None:
        """Give each of the arm's results its base, its ratio and its interval."""
        base_name = draft.arms[self.base].name
        drain = [TestRow(DRAIN, "", None, "s", None, True, draft.drain)] if draft.drain else []
        for row in draft.tests + drain:
            result, base = row.results[self.index], row.results[self.base]
            result.base = base_name
            result.relative_metrics = relative_hardware(result.metrics, base.metrics)
            result.failure = result.failure or base.failure
            self.estimate_test(result, row)
        for group in draft.groups:
            if group.results:
                result = group.results[self.index]
                members = group.counted(draft.tests, self.index)
                # A group fails with a test that it counts, or if it is left with none.
                deciding = members or filter(group.includes, draft.tests)
                failures = (row.results[self.index].failure for row in deciding)
                result.base = base_name
                result.failure = next(filter(None, failures), None)
                if members:
                    self.estimate_mean(result, group, members)

    @abstractmethod
    def estimate_test(self, result: Result, row: TestRow) -> None:
        """Give the arm's result in that row its ratio and interval."""

    @abstractmethod
    def estimate_mean(self, result: Result, group: GroupRow, members: list[TestRow]) -> None:
        """Give the arm's result in that group its ratio and interval.

        The tests of one round are correlated, so their mean is formed within each round.
        """


class Paired(Pairing):
    """Paired arms took turns in the same rounds, so each round gives one ratio."""

    def _rounds(self, row: TestRow, for_a_mean: bool = False) -> _Pairs:
        """Return the samples of the arm and its base, for each round that both finished.

        A mean is of the screening if there was one, since only that has all the tests.
        """
        ours, theirs = (
            evidence.screening if for_a_mean and evidence.screening else evidence.samples
            for evidence in (row.results[arm].evidence for arm in (self.index, self.base))
        )
        return {
            number: (sample, theirs[number])
            for number, sample in ours.items()
            if sample.rate and number in theirs and theirs[number].rate
        }

    def estimate_test(self, result: Result, row: TestRow) -> None:
        rounds = self._rounds(row)
        for number, (ours, theirs) in rounds.items():
            rows, base_rows = ours.counters.get("rows"), theirs.counters.get("rows")
            is_fixed = ours.has_fixed_work and not result.evidence.rows_may_differ
            if is_fixed and rows != base_rows:
                # The arms did different work, so a ratio would mean nothing.
                error = f"it returned {rows} rows in round {number}, and {theirs.arm} {base_rows}"
                result.error, result.failure = result.error or error, WarningCode.TEST_FAILED
                return
        samples = [sample for pair in rounds.values() for sample in pair]
        shares = [sample.resolution_seconds / (sample.seconds or 1) for sample in samples]
        rounding = _log_rounding(shares) / max(1, len(rounds))
        logs = [_log_ratio(pair, row.latency) for pair in rounds.values()]
        result.set_estimate(stats.estimate(logs, rounding))
        if row.suspect is False:
            # It can be neither slower nor faster, and so the others are not corrected for it.
            result.p_value = None

    def estimate_mean(self, result: Result, group: GroupRow, members: list[TestRow]) -> None:
        by_test = [self._rounds(row, for_a_mean=True) for row in members]
        rounds = [number for number in by_test[0] if all(number in test for test in by_test)]
        if result.failure or not rounds:
            return
        if group.is_workload:
            self._estimate_workload(result, members, rounds)
        else:
            means = [fmean(_log_ratio(test[number]) for test in by_test) for number in rounds]
            result.set_estimate(stats.estimate(means))

    def _estimate_workload(self, result: Result, members: list[TestRow], rounds: list[int]) -> None:
        """Compare the arms' total times, in which each test runs as often as its weight says."""

        def seconds(row: TestRow, arm: int, number: int) -> float:
            evidence = row.results[arm].evidence
            return (row.weight or 1) / ((evidence.screening or evidence.samples)[number].rate or 1)

        def total(arm: int, number: int) -> float:
            return math.fsum(seconds(row, arm, number) for row in members)

        base_totals = {number: total(self.base, number) for number in rounds}
        logs = [math.log(base_totals[number] / total(self.index, number)) for number in rounds]
        result.set_estimate(stats.estimate(logs))
        for row in members:
            # The host's speed moves between rounds, but a test's share of a round does not.
            share = fmean(
                seconds(row, self.base, number) / base_totals[number] for number in rounds
            )
            own = row.results[self.index]
            own.impact = share * (1 - 1 / (own.ratio or 1))


def _drop_distorted_interval(result: Result, row: TestRow) -> None:
    """Drop the interval where repeats may well agree on a figure that is not the server's speed."""
    if row.distortions:
        result.interval = result.p_value = None


class Unpaired(Pairing):
    """Unpaired arms were measured apart, so only the spread of each arm's repeats is known."""

    def _rounding(self, row: TestRow) -> float:
        arms = self.index, self.base
        return _log_rounding([row.results[arm].evidence.rounding for arm in arms])

    def estimate_test(self, result: Result, row: TestRow) -> None:
        ours, theirs = (list(row.log_speeds(arm).values()) for arm in (self.index, self.base))
        rounding = self._rounding(row)
        estimate = stats.unpaired_estimate(ours, theirs, rounding)
        if result.failure or not estimate:
            return
        if rounding < _TOO_COARSE or abs(math.log(estimate.ratio)) > rounding:
            result.set_estimate(estimate)
            _drop_distorted_interval(result, row)

    def estimate_mean(self, result: Result, group: GroupRow, members: list[TestRow]) -> None:
        # The mean is over the tests that both arms have.
        shared = [row for row in members if row.results[self.index].ratio]
        if result.failure or not shared:
            return
        sides = [
            [row.log_speeds(arm).values() for row in shared] for arm in (self.index, self.base)
        ]
        if any(len({len(repeats) for repeats in side}) > 1 for side in sides):
            # An arm's tests have unequal numbers of repeats, which therefore do not line up.
            result.ratio = geometric_mean(row.results[self.index].ratio or 1 for row in shared)
            return
        ours, theirs = ([fmean(logs) for logs in zip(*side, strict=True)] for side in sides)
        rounding = fmean(map(self._rounding, shared))
        result.set_estimate(stats.unpaired_estimate(ours, theirs, rounding))


@dataclass(frozen=True)
class PairedInRun(Unpaired):
    """These arms are from one run among several sources, and that run has compared them already.

    Its estimates stand, with all that it withheld. A row that it lacks is estimated as unpaired.
    """

    # This is the run's own report against the same base, and the arm's index there.
    report: Report
    index_in_run: int

    def _adopt(self, result: Result, row_in_run: TestRow | GroupRow) -> None:
        own = result.evidence.judged_in_run = row_in_run.results[self.index_in_run]
        result.ratio, result.interval, result.p_value = own.ratio, own.interval, own.p_value
        result.error, result.failure = own.error, own.failure

    def estimate_test(self, result: Result, row: TestRow) -> None:
        for own in self.report.tests:
            if (own.name, own.clients) == (result.evidence.name_in_run, row.clients):
                self._adopt(result, own)
                _drop_distorted_interval(result, row)
                return
        super().estimate_test(result, row)

    def estimate_mean(self, result: Result, group: GroupRow, members: list[TestRow]) -> None:
        for own in self.report.groups:
            if own.results and (own.name, own.clients) == (group.name, group.clients):
                self._adopt(result, own)
                return
        super().estimate_mean(result, group, members)
