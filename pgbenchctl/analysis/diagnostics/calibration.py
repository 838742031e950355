"""What a host can resolve. The fields of `Calibration` are the keys of its JSON."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.model import Result
from pgbenchctl.analysis.verdicts import decide_verdicts
from pgbenchctl.model.codec import encode
from pgbenchctl.model.run import Host
from pgbenchctl.model.warning import RunWarning

_MARGIN = 0.02
_NOTABLE_CPUS = 0.05


@dataclass
class TestNoise:
    """The noises are standard deviations of one round's log ratio."""

    name: str
    clients: int
    error: str | None = None
    noise: float | None = None
    between_rounds: float | None = None
    within_rounds: float | None = None
    ratio: float | None = None
    interval: tuple[float, float] | None = None
    verdict: str | None = None
    # `rounds` and `seconds` for the precision, if no other test were measured.
    needs: dict[str, float] | None = None


@dataclass
class Planted:
    test: str
    true_ratio: float
    ratio: float | None
    interval: tuple[float, float] | None
    verdict: str | None


@dataclass
class Calibration:
    host: str
    facts: dict[str, Any]
    schedules: dict[str, Any]
    rounds: int
    precision: float
    # What a round takes besides its tests' own work.
    overhead_seconds: float
    tests: list[TestNoise]
    planted: Planted | None
    # For the precision in all tests.
    needs: dict[str, float] | None
    advice: list[RunWarning]


def _result(log_ratios: list[float]) -> Result:
    result = Result("second", base="first")
    if found := stats.estimate(log_ratios):
        result.ratio, result.interval, result.p_value = found.ratio, found.interval, found.p_value
    return result


def _tests(raw: list[dict[str, Any]]) -> list[TestNoise]:
    results = [_result(list(map(fmean, each.get("log_ratios", [])))) for each in raw]
    results = decide_verdicts(results, [], _MARGIN)
    return [
        TestNoise(each["test"], each["clients"], each["error"])
        if "error" in each
        else TestNoise(
            each["test"],
            each["clients"],
            noise=math.sqrt(each["between"] + each["within"]),
            between_rounds=math.sqrt(each["between"]),
            within_rounds=math.sqrt(each["within"]),
            ratio=result.ratio,
            interval=result.interval,
            verdict=result.verdict,
            needs=each["needs"],
        )
        for each, result in zip(raw, results, strict=True)
    ]


def _planted(raw: dict[str, Any]) -> Planted:
    result = _result(raw["log_ratios"])
    (result,) = decide_verdicts([result], [], _MARGIN)
    true_ratio = 1 / (1 + raw["surplus"])
    return Planted(raw["test"], true_ratio, result.ratio, result.interval, result.verdict)


def _of_the_noise(tests: list[TestNoise]) -> Iterator[RunWarning]:
    if shares := [((t.within_rounds or 0) / t.noise) ** 2 for t in tests if t.noise]:
        share = median(shares)
        remedy = "longer tests (--seconds)" if share > 0.5 else "more rounds"
        yield RunWarning(
            "noise-split",
            f"In the median test, {share:.0%} of the variance is within rounds, so {remedy} help "
            "most. --precision chooses both.",
        )


def _of_the_neighbours(conditions: dict[str, Any]) -> Iterator[RunWarning]:
    remedies = {
        "other_cpu_seconds": ("Other programs", "Stop them."),
        "stolen_seconds": ("The hypervisor", "Use a dedicated host, or bare metal."),
    }
    for name, (who, remedy) in remedies.items():
        if (cpus := conditions.get(name, 0) / conditions.get("seconds", 1)) >= _NOTABLE_CPUS:
            yield RunWarning("host-busy", f"{who} took {cpus:.2f} of a CPU. {remedy}")
    if conditions.get("throttled_rounds"):
        yield RunWarning("host-throttled", "Heat or a cgroup's limit slowed the CPU. Lift that.")


def _of_the_tuning(tuning: dict[str, Any]) -> Iterator[RunWarning]:
    """Only knobs that the host has. Their gain is not measured, since nothing is changed."""
    pages = tuning["transparent_huge_pages"]
    findings = [
        (
            tuning["governor"] not in (None, "performance"),
            f"The governor is {tuning['governor']}, so the clock follows the load",
            "governor: performance",
        ),
        (tuning["turbo"], "Turbo is on, so the clock follows the heat", "turbo: false"),
        (tuning["smt"] == "on", "SMT is on, so a neighbour can share the core", "smt: false"),
        (
            tuning["huge_pages"] == "0",
            "No huge pages are reserved, so each start's buffers lie elsewhere in the CPU's caches",
            "huge_pages",
        ),
        (
            pages == "always",
            "Transparent huge pages are handed out by chance",
            "transparent_huge_pages: never",
        ),
        (tuning["timers"], "systemd's timers can wake up in mid-run", "quiet_timers: true"),
    ]
    for found, text, variable in findings:
        if found:
            yield RunWarning("tuning", f"{text}. Try `provision` with bench_tuning_{variable}.")


def calibration(host: Host, noise: dict[str, Any], conditions: dict[str, Any]) -> Calibration:
    tests = _tests(noise["tests"])
    advice = [*_of_the_noise(tests), *_of_the_neighbours(conditions)]
    schedules = {kind: encode(host.schedule[kind]) for kind in ("reads", "writes")}
    reasons = {each["reason"] for each in schedules.values() if each["schedule"] == "serial"}
    advice += [
        RunWarning("serial", f"Tests run serially, as {reason}. That is many times noisier.")
        for reason in sorted(reasons)
    ]
    return Calibration(
        host=host.name,
        facts=encode(host.facts),
        schedules=schedules,
        rounds=max(len(each.get("log_ratios", [])) for each in noise["tests"]),
        precision=noise["precision"],
        overhead_seconds=noise["overhead_seconds"],
        tests=tests,
        planted=noise["planted"] and _planted(noise["planted"]),
        needs=noise["needs"],
        advice=[*advice, *_of_the_tuning(host.facts["tuning"])],
    )
