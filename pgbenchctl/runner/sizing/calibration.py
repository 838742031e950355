"""Identical arms, and a slowdown of known size, in place of a sweep's rounds."""

from __future__ import annotations

from dataclasses import replace

from pgbenchctl.runner.bench import Bench
from pgbenchctl.runner.driver import Quota, Quotas, SlicingDriver
from pgbenchctl.runner.host.disturbances import Disturbances
from pgbenchctl.runner.plan import Json
from pgbenchctl.runner.sizing import allocation
from pgbenchctl.runner.sizing.allocation import Key, Noise
from pgbenchctl.runner.sizing.noise import PLANTED, NoiseRounds
from pgbenchctl.runner.sizing.targets import with_limits

SURPLUS, PRECISION = 0.02, 0.01
_MOST_ROUNDS = 9999
# Of the test's usual length.
_PLANTED_LENGTH = 4


def _planted(bench: Bench, quotas: Quotas) -> tuple[Key, Quota] | None:
    """The read with most events, so that the surplus spreads evenly over its slices."""
    reads = {test["name"] for test in bench.plan.tests if not test["writes"]}
    fitting = {
        key: quota
        for key, quota in quotas.items()
        if key[0] in reads and key[1] == 1 and not quota.suspend_after_seconds
    }
    if bench.plan.engine != "native" or not fitting:
        return None
    key = max(fitting, key=lambda each: fitting[each].events)
    unit = round(1 / SURPLUS)
    events = max(1, round(fitting[key].events * _PLANTED_LENGTH / unit)) * unit
    return key, replace(fitting[key], events=events, surplus={bench.plan.arms[1].id: SURPLUS})


def _needs(noises: dict[Key, Noise], overhead: float) -> Json | None:
    found = noises and allocation.for_precision(noises, overhead, PRECISION, _MOST_ROUNDS)
    return {"rounds": found.rounds, "seconds": found.seconds} if found else None


def calibrate(bench: Bench, driver: SlicingDriver, quotas: Quotas, guess: float) -> None:
    journal, rounds = bench.journal, bench.plan.calibration_rounds or 0
    noise = NoiseRounds(bench, quotas, always_twice=True, planted=_planted(bench, quotas))
    disturbances = Disturbances()
    for done in range(rounds):
        left = (rounds - done) * (noise.round_seconds[-1] if done else guess)
        journal.update_status(step=f"round {done + 1} of {rounds}", remaining_seconds=left)
        with disturbances.during(done + 1):
            noise.run_one()
    journal.write("conditions.json", disturbances.record)

    other, overhead = bench.plan.arms[1].id, noise.overhead_seconds()
    noises = with_limits(bench, driver, noise)
    tests: list[Json] = [{"test": key[0], "clients": key[1]} for key in quotas]
    for test, key in zip(tests, quotas, strict=True):
        if key in noises:
            test |= {**vars(noises[key]), "log_ratios": noise.log_ratios(key, other)}
            test["needs"] = _needs({key: noises[key]}, overhead)
        else:
            test["error"] = noise.errors[key]
    planted = None
    if noise.planted and PLANTED not in noise.errors:
        log_ratios = [each for (each,) in noise.log_ratios(PLANTED, other)]
        planted = {"test": noise.planted[0][0], "surplus": SURPLUS, "log_ratios": log_ratios}
    found = {"precision": PRECISION, "overhead_seconds": overhead, "tests": tests}
    journal.write("noise.json", found | {"planted": planted, "needs": _needs(noises, overhead)})
