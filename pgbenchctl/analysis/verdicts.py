"""This module decides every verdict, from the estimates and from what the checks found."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.model import Interval, Report, Result
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import RunWarning, WarningCode


@dataclass(frozen=True)
class Withholding:
    """A Withholding takes away the verdict of one result, and by default its interval too."""

    result: Result
    # These verdicts are true in spite of the warning, so a result that earns one keeps it.
    unless: Collection[Verdict] = ()
    keeps_interval: bool = False
    # The result gets this interval in place of its own, whether or not its verdict stands.
    wider_interval: Interval | None = None


@dataclass(frozen=True)
class Finding(RunWarning):
    """A Finding is a warning that withholds verdicts. A check returns these among its warnings."""

    withholds: Sequence[Withholding]


def never_equivalent(report: Report, index: int) -> list[Withholding]:
    """Return what keeps an arm from being called equivalent in any test or group."""
    others = (Verdict.SLOWER, Verdict.FASTER, Verdict.INCONCLUSIVE)
    results = (result for result in report.results() if result.arm == report.arms[index].name)
    return [Withholding(result, unless=others, keeps_interval=True) for result in results]


def _earned(result: Result, significant: bool, margin: float) -> Verdict:
    """Return the verdict that the estimate alone would give."""
    if not result.ratio or not result.interval:
        return Verdict.INCONCLUSIVE
    low, high = result.interval
    if significant and abs(result.ratio - 1) >= stats.SMALLEST_CHANGE:
        verdict = Verdict.SLOWER if result.ratio < 1 else Verdict.FASTER
    elif low >= 1 - margin and high <= 1 + margin:
        verdict = Verdict.EQUIVALENT
    else:
        verdict = Verdict.INCONCLUSIVE
    # A result that its own run has judged, among other tests, must earn the same verdict here.
    return verdict if result.verdict in (None, verdict) else Verdict.INCONCLUSIVE


def _decided(
    result: Result, earned: Verdict, objections: list[tuple[WarningCode, Withholding]]
) -> Result:
    verdict, codes = earned, list(result.withheld)
    interval, p_value = result.interval, result.p_value
    for code, withholding in objections:
        interval = interval and (withholding.wider_interval or interval)
        if earned in withholding.unless:
            continue
        verdict = Verdict.INCONCLUSIVE
        codes.append(code)
        if not withholding.keeps_interval:
            interval = p_value = None
    withheld = tuple(dict.fromkeys(codes))
    return replace(result, interval=interval, p_value=p_value, verdict=verdict, withheld=withheld)


def decide_verdicts(
    results: Sequence[Result], warnings: Sequence[RunWarning], margin: float
) -> list[Result]:
    """Return the results with their verdicts. The arguments are not changed.

    The results are one family, within which `slower` and `faster` are corrected for the number
    of tests. A base gets no verdict.
    """
    objections: dict[Result, list[tuple[WarningCode, Withholding]]] = defaultdict(list)
    for finding in warnings:
        if isinstance(finding, Finding):
            for withholding in finding.withholds:
                objections[withholding.result].append((finding.code, withholding))
    p_values = [None if result.failure else result.p_value for result in results]
    decided = []
    for result, significant in zip(results, stats.holm(p_values), strict=True):
        if not result.base:
            decided.append(result)
        elif result.failure:
            # The rounds that happened to succeed are no fair sample.
            decided.append(replace(result, verdict=Verdict.FAILED, withheld=(result.failure,)))
        else:
            earned = _earned(result, significant, margin)
            decided.append(_decided(result, earned, objections[result]))
    return decided


def decided_results(report: Report, warnings: Sequence[RunWarning]) -> dict[Result, Result]:
    """Return, for each result of a draft, that result with its verdict under these warnings."""
    # A drain is not judged, but it can fail.
    results = report.results() + [result for result in report.drain if result.failure]
    return dict(zip(results, decide_verdicts(results, warnings, report.margin), strict=True))
