"""A calibration measures identical arms, and a slowdown of known size, in place of rounds."""

from dataclasses import asdict, replace

from pgbenchctl.model.diagnostics.calibration import (
    Effort,
    FailedTest,
    MeasuredNoise,
    NoiseRecord,
    PlantedSlowdown,
)
from pgbenchctl.model.schedule import Case, Noise, Quota
from pgbenchctl.runner.bench import Bench
from pgbenchctl.runner.driver import SlicingDriver
from pgbenchctl.runner.host.disturbances import Disturbances
from pgbenchctl.runner.sizing import allocation
from pgbenchctl.runner.sizing.noise import PLANTED, NoiseRounds

_SURPLUS, _PRECISION = 0.02, 0.01
_MOST_ROUNDS = 9999
# The test with the planted slowdown runs for this multiple of its usual length.
_PLANTED_LENGTH = 4


def _planted_quota(bench: Bench) -> tuple[Case, Quota] | None:
    """Choose the read with the most events, so that the surplus spreads evenly over its slices."""
    plan, quotas = bench.plan, bench.quotas
    reads = {test.name for test in plan.tests if not test.writes}
    fitting = [
        (name, clients)
        for (name, clients), quota in quotas.items()
        if name in reads and clients == 1 and not quota.suspend_after_seconds
    ]
    if not fitting:
        return None
    case = max(fitting, key=lambda candidate: quotas[candidate].events)
    unit = round(1 / _SURPLUS)
    events = max(1, round(quotas[case].events * _PLANTED_LENGTH / unit)) * unit
    return case, replace(quotas[case], events=events, surplus={plan.arms[1].id: _SURPLUS})


def _effort(noises: dict[Case, Noise], overhead: float) -> Effort | None:
    found = allocation.for_precision(noises, overhead, _PRECISION, _MOST_ROUNDS) if noises else None
    return Effort(found.rounds, found.seconds) if found else None


def _record(noise: NoiseRounds) -> NoiseRecord:
    second_arm, overhead = noise.bench.plan.arms[1].id, noise.overhead_seconds()
    noises = noise.noises()
    tests: list[MeasuredNoise | FailedTest] = []
    for case in noise.bench.quotas:
        name, clients = case
        if case in noise.errors:
            tests.append(FailedTest(name, clients, noise.errors[case]))
            continue
        tests.append(
            MeasuredNoise(
                test=name,
                clients=clients,
                log_ratios=noise.log_ratios(case, second_arm),
                needs=_effort({case: noises[case]}, overhead),
                **asdict(noises[case]),
            )
        )
    planted = None
    if noise.planted and PLANTED not in noise.errors:
        (name, _), _ = noise.planted
        log_ratios = [ratio for (ratio,) in noise.log_ratios(PLANTED, second_arm)]
        planted = PlantedSlowdown(name, _SURPLUS, log_ratios)
    return NoiseRecord(_PRECISION, overhead, tests, planted, _effort(noises, overhead))


def calibrate(bench: Bench, driver: SlicingDriver, rounds: int, round_seconds: float) -> None:
    planted = _planted_quota(bench) if driver.plants_slowdowns else None
    noise = NoiseRounds(bench, driver, always_twice=True, planted=planted)
    disturbances = Disturbances()
    for done in range(rounds):
        bench.journal.show_step(f"round {done + 1} of {rounds}", (rounds - done) * round_seconds)
        with disturbances.during(done + 1):
            round_seconds = noise.run_one()
    bench.journal.write("conditions.json", disturbances.conditions)
    bench.journal.write("noise.json", _record(noise))
