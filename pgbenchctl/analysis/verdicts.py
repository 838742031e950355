"""This module decides every verdict, from the estimates and from what the checks found."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Interval, Result
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import RunWarning


@dataclass(frozen=True)
class Withholding:
    """A Withholding takes away the verdict of one result, and by default its interval too."""

    result: Result
    # These verdicts are true in spite of the warning, so a result that earns one keeps it.
    unless: Collection[Verdict] = ()
    keeps_interval: bool = False
    # The result gets this interval in place of its own, whether or not its verdict stands.
    wider_interval: Interval | None = None
    # This takes the place of the verdict. It is FAILED where the arms did different work.
    verdict: Verdict = Verdict.INCONCLUSIVE


@dataclass(frozen=True)
class Finding(RunWarning):
    """A Finding is a warning that withholds verdicts. A check returns these among its warnings."""

    withholds: Sequence[Withholding]


_Objection = tuple[RunWarning, Withholding]


def never_equivalent_in(results: Iterable[Result]) -> list[Withholding]:
    others = (Verdict.SLOWER, Verdict.FASTER, Verdict.INCONCLUSIVE)
    return [Withholding(result, unless=others, keeps_interval=True) for result in results]


def never_equivalent(report: Report, index: int) -> list[Withholding]:
    """Return what keeps an arm from being called equivalent in any test or group."""
    name = report.arms[index].name
    return never_equivalent_in(result for result in report.results() if result.arm == name)


def never_cleared(report: Report, index: int) -> list[Withholding]:
    """Return what leaves an arm only the verdicts that show a change, and so fails a gate."""
    changes = (Verdict.SLOWER, Verdict.FASTER)
    return [replace(own, unless=changes) for own in never_equivalent(report, index)]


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
    in_run = result.evidence.judged_in_run
    return Verdict.INCONCLUSIVE if in_run and in_run.verdict != verdict else verdict


def _decided(result: Result, earned: Verdict, objections: list[_Objection]) -> Result:
    """Return a copy of the result with its verdict. No other function sets one."""
    for _, withholding in objections:
        if withholding.wider_interval:
            result = replace(result, interval=withholding.wider_interval)
    if result.failure:
        # The rounds that happened to succeed are no fair sample.
        return replace(result, verdict=Verdict.FAILED, withheld=(result.failure,))
    upheld = [(warning.code, own) for warning, own in objections if earned not in own.unless]
    if not all(withholding.keeps_interval for _, withholding in upheld):
        result = replace(result, interval=None, p_value=None)
    in_run = result.evidence.judged_in_run
    codes = dict.fromkeys([*(in_run.withheld if in_run else ()), *(code for code, _ in upheld)])
    verdict = Verdict.INCONCLUSIVE if upheld else earned
    replacements = [withholding.verdict for _, withholding in upheld]
    if Verdict.FAILED in replacements or (in_run and in_run.verdict == Verdict.FAILED):
        verdict = Verdict.FAILED
    obstacles = [warning for warning, own in objections if Verdict.EQUIVALENT not in own.unless]
    obstacles += in_run.obstacles if in_run else ()
    return replace(result, verdict=verdict, withheld=tuple(codes), obstacles=tuple(obstacles))


def decide_verdicts(
    results: Sequence[Result], warnings: Sequence[RunWarning], margin: float
) -> list[Result]:
    """Return the results with their verdicts. The arguments are not changed.

    The results are one family, within which `slower` and `faster` are corrected for the number
    of tests. A base gets no verdict.
    """
    objections: dict[Result, list[_Objection]] = defaultdict(list)
    for finding in warnings:
        if isinstance(finding, Finding):
            warning = RunWarning(finding.code, finding.message, remedy=finding.remedy)
            for withholding in finding.withholds:
                objections[withholding.result].append((warning, withholding))
    significance = stats.holm([None if result.failure else result.p_value for result in results])
    return [
        _decided(result, _earned(result, significant, margin), objections[result])
        if result.base
        else result
        for result, significant in zip(results, significance, strict=True)
    ]


def decided_results(report: Report, warnings: Sequence[RunWarning]) -> dict[Result, Result]:
    """Return, for each result of a draft, that result with its verdict under these warnings."""
    # A drain is not judged, but it can fail.
    results = report.results() + [result for result in report.drain if result.failure]
    return dict(zip(results, decide_verdicts(results, warnings, report.margin), strict=True))
