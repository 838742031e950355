"""This module finds the work of each test, which schedule.json keeps for a resumed run.

A run with a precision or a budget is sized from noise rounds, which it then throws away.
"""

import math
import shutil
import time
from dataclasses import asdict, replace

from pgbenchctl.model.schedule import Schedule, ScheduleRecord, SizedTest, Sizing, TestQuota
from pgbenchctl.model.units import size_text
from pgbenchctl.runner.bench import Bench
from pgbenchctl.runner.driver import SlicingDriver
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.sizing import allocation
from pgbenchctl.runner.sizing.noise import NoiseRounds
from pgbenchctl.runner.sizing.pilot import Pilot
from pgbenchctl.runner.sizing.windows import add_windows

# The noise gets the usual number of rounds if the budget allows, and more while they are cheap.
_FEWEST_NOISE_ROUNDS, _USUAL_NOISE_ROUNDS, _MOST_NOISE_ROUNDS = 3, 6, 12
_CHEAP_SECONDS = 20
_SHARE_OF_A_BUDGET = 0.08


def _run_noise_rounds(noise: NoiseRounds, allowed_seconds: float, round_seconds: float) -> None:
    began = time.monotonic()
    for done in range(_MOST_NOISE_ROUNDS):
        if done >= _USUAL_NOISE_ROUNDS:
            allowed_seconds = min(allowed_seconds, _CHEAP_SECONDS)
        with_one_more = time.monotonic() - began + round_seconds
        if done >= _FEWEST_NOISE_ROUNDS and with_one_more > allowed_seconds:
            return
        noise.bench.journal.show_step(f"measuring the noise, round {done + 1}")
        round_seconds = noise.run_one()


def _size_for_target(
    bench: Bench, driver: SlicingDriver, deadline: float, round_seconds: float
) -> Sizing:
    """Resize the bench's quotas, and return how that was done. `round_seconds` is a first guess."""
    options = bench.plan.options
    rounds, precision = len(options.rounds), options.precision
    allowed_seconds = _SHARE_OF_A_BUDGET * (deadline - time.monotonic())
    too_costly = not precision and _FEWEST_NOISE_ROUNDS * round_seconds > allowed_seconds
    has_windows = any(quota.window for quota in bench.quotas.values())
    if len(bench.plan.arms) < 2 or too_costly or has_windows:
        return Sizing(noise_rounds=0, rounds=rounds)
    noise = NoiseRounds(bench, driver)
    _run_noise_rounds(noise, allowed_seconds, round_seconds)
    noise_rounds, overhead = len(noise.round_seconds), noise.overhead_seconds()
    if not (measured := noise.noises()):
        return Sizing(noise_rounds=0, rounds=min(allocation.FEWEST_ROUNDS, rounds))

    noises = allocation.steadied(measured, noise_rounds)
    # An allocation is for all hosts together.
    seconds, most = (deadline - time.monotonic()) * options.hosts, rounds * options.hosts
    if precision and (chosen := allocation.aimed(noises, overhead, precision, seconds, most)):
        rounds = math.ceil(chosen.rounds / options.hosts)
    else:
        chosen = allocation.for_time(noises, overhead, seconds, most)
    for case, length in chosen.lengths.items():
        bench.quotas[case] = bench.quotas[case].resized(round(bench.quotas[case].events * length))
    tests = [
        SizedTest(test=name, clients=clients, length=chosen.lengths[name, clients], **asdict(found))
        for (name, clients), found in measured.items()
    ]
    return Sizing(noise_rounds, rounds, chosen.round_seconds, tests)


def _wal_room(bench: Bench, written: int) -> dict[str, int]:
    """Return by arm id how much WAL to make room for, if each arm writes so much in a round."""
    plan, wal = bench.plan, int(1.2 * written)
    if bench.schedules.writes.schedule is not Schedule.INTERLEAVED:
        return {own.arm.id: min(wal, own.max_wal_size) for own in bench.footprints}
    reusable = plan.data_bytes + sum(bench.wal_bytes.values())
    if wal * len(plan.arms) > shutil.disk_usage(bench.workspace.clusters).free + reusable:
        raise RunError(
            f"too little disk: with checkpoints paused, a round writes "
            f"{size_text(wal)} of WAL for each arm",
            "lower --write-seconds or --transactions, or add --schedule serial",
        )
    return {arm.id: wal for arm in plan.arms}


def find_quotas(bench: Bench, driver: SlicingDriver, deadline: float) -> ScheduleRecord:
    """Run the pilot, and return the bench's record with the work that each test is to do."""
    plan, began = bench.plan, time.monotonic()
    pilot = Pilot(bench, driver)
    pilot.run()
    plan.record_writing_tests(pilot.writing_tests())
    bench.quotas, sizing = pilot.quotas(), None
    if not plan.explain:
        add_windows(bench, driver)
    if plan.sizes_itself:
        bench.wal_bytes = _wal_room(bench, pilot.wal_bytes())
        sizing = _size_for_target(bench, driver, deadline, time.monotonic() - began)
    return replace(
        bench.schedules,
        sizing=sizing,
        writing_tests=[test.name for test in plan.tests if test.writes],
        wal_bytes=_wal_room(bench, pilot.wal_bytes()),
        quotas=[
            TestQuota(test=name, clients=clients, **vars(quota))
            for (name, clients), quota in bench.quotas.items()
        ],
    )
