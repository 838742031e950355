"""This module works out how small a change a host can resolve, and what would help.

The fields of `Calibration` are the keys of its JSON.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean, median

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.checks.hosts import tuning_warnings
from pgbenchctl.analysis.model.result import Interval, Result
from pgbenchctl.analysis.verdicts import decide_verdicts
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.diagnostics.calibration import (
    Effort,
    FailedTest,
    MeasuredNoise,
    NoiseRecord,
    PlantedSlowdown,
)
from pgbenchctl.model.host import Conditions, HostFacts, Tuning
from pgbenchctl.model.run import Host
from pgbenchctl.model.schedule import Schedule, ScheduleChoice, ScheduleRecord
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import RunWarning, WarningCode

_MARGIN = 0.02
# Something that takes this share of one CPU is worth a mention.
_NOTABLE_CPUS = 0.05


@dataclass
class TestNoise:
    name: str
    clients: int
    error: str | None = None
    # These three are standard deviations of one round's log ratio.
    noise: float | None = None
    between_rounds: float | None = None
    within_rounds: float | None = None
    ratio: float | None = None
    interval: Interval | None = None
    verdict: Verdict | None = None
    # The precision would take this, if no other test were measured.
    needs: Effort | None = None


@dataclass
class Planted:
    """Planted sets what was measured of a planted slowdown beside its true size."""

    test: str
    true_ratio: float
    ratio: float | None
    interval: Interval | None
    verdict: Verdict | None


@dataclass
class Calibration:
    host: str
    facts: HostFacts
    # The keys are `reads` and `writes`.
    schedules: dict[str, ScheduleChoice]
    rounds: int
    precision: float
    # A round takes this long besides its tests' own work.
    overhead_seconds: float
    tests: list[TestNoise]
    planted: Planted | None
    # The precision would take this in all tests together.
    needs: Effort | None
    advice: list[RunWarning]


def _judged(tests: list[list[float]]) -> list[Result]:
    """Return what a sweep would report for tests with these log ratios in their rounds."""
    results = [Result("second", base="first") for _ in tests]
    for result, log_ratios in zip(results, tests, strict=True):
        result.set_estimate(stats.estimate(log_ratios))
    return decide_verdicts(results, [], _MARGIN)


def _round_log_ratios(test: MeasuredNoise | FailedTest) -> list[float]:
    return [] if isinstance(test, FailedTest) else [fmean(halves) for halves in test.log_ratios]


def _test_noise(test: MeasuredNoise | FailedTest, result: Result) -> TestNoise:
    if isinstance(test, FailedTest):
        return TestNoise(test.test, test.clients, test.error)
    return TestNoise(
        test.test,
        test.clients,
        noise=math.sqrt(test.variance()),
        between_rounds=math.sqrt(test.between),
        within_rounds=math.sqrt(test.within),
        ratio=result.ratio,
        interval=result.interval,
        verdict=result.verdict,
        needs=test.needs,
    )


def _planted(slowdown: PlantedSlowdown) -> Planted:
    (result,) = _judged([slowdown.log_ratios])
    true_ratio = 1 / (1 + slowdown.surplus)
    return Planted(slowdown.test, true_ratio, result.ratio, result.interval, result.verdict)


def _noise_advice(noise: NoiseRecord) -> Iterator[RunWarning]:
    measured = (test for test in noise.tests if isinstance(test, MeasuredNoise))
    if shares := [test.within / test.variance() for test in measured if test.variance()]:
        share = median(shares)
        remedy = "longer tests (--seconds)" if share > 0.5 else "more rounds"
        yield RunWarning(
            WarningCode.NOISE_SPLIT,
            f"In the median test, {share:.0%} of the variance is within rounds, so {remedy} help "
            "most. --precision chooses both.",
        )


def _disturbance_advice(conditions: Conditions) -> Iterator[RunWarning]:
    for cpu_seconds, culprit, remedy in (
        (conditions.other_cpu_seconds, "Other programs", "Stop them."),
        (conditions.stolen_seconds, "The hypervisor", "Use a dedicated host, or bare metal."),
    ):
        if (cpus := cpu_seconds / (conditions.seconds or 1)) >= _NOTABLE_CPUS:
            yield RunWarning(WarningCode.HOST_BUSY, f"{culprit} took {cpus:.2f} of a CPU. {remedy}")
    if conditions.throttled_rounds:
        message = "Heat or a cgroup's limit slowed the CPU. Lift that."
        yield RunWarning(WarningCode.HOST_THROTTLED, message)


def _schedule_advice(choices: list[ScheduleChoice]) -> Iterator[RunWarning]:
    reasons = {choice.reason for choice in choices if choice.schedule is Schedule.SERIAL}
    for reason in sorted(reasons):
        message = f"Tests run serially, as {reason}. That is many times noisier."
        yield RunWarning(WarningCode.SERIAL, message)


def _tuning_advice(tuning: Tuning) -> Iterator[RunWarning]:
    """Advise on the settings that the host has. Nothing is changed, so no gain is measured."""

    def advice(problem: str, variable: str) -> RunWarning:
        message = f"{problem}. Try `provision` with bench_tuning_{variable}."
        return RunWarning(WarningCode.TUNING, message)

    if tuning.governor not in (None, "performance"):
        problem = f"The governor is {tuning.governor}, so the clock follows the load"
        yield advice(problem, "governor: performance")
    if tuning.turbo:
        yield advice("Turbo is on, so the clock follows the heat", "turbo: false")
    if tuning.smt == "on":
        yield advice("SMT is on, so a neighbour can share the core", "smt: false")
    if tuning.huge_pages == "0":
        yield advice(
            "No huge pages are reserved, so each start's buffers lie elsewhere in the CPU's caches",
            "huge_pages",
        )
    if tuning.transparent_huge_pages == "always":
        problem = "Transparent huge pages are handed out by chance"
        yield advice(problem, "transparent_huge_pages: never")
    if tuning.timers:
        yield advice("systemd's timers can wake up in mid-run", "quiet_timers: true")


def calibration(host: Host, noise: NoiseRecord, conditions: Conditions) -> Calibration:
    """Return the calibration of a host whose run has finished."""
    facts, schedule = narrowed(host.facts, HostFacts), narrowed(host.schedule, ScheduleRecord)
    log_ratios = [_round_log_ratios(test) for test in noise.tests]
    return Calibration(
        host=host.name,
        facts=facts,
        schedules={"reads": schedule.reads, "writes": schedule.writes},
        rounds=max(map(len, log_ratios)),
        precision=noise.precision,
        overhead_seconds=noise.overhead_seconds,
        tests=list(map(_test_noise, noise.tests, _judged(log_ratios))),
        planted=_planted(noise.planted) if noise.planted else None,
        needs=noise.needs,
        advice=[
            *_noise_advice(noise),
            *_disturbance_advice(conditions),
            *_schedule_advice([schedule.reads, schedule.writes]),
            *tuning_warnings(host),
            *_tuning_advice(facts.tuning),
        ],
    )
