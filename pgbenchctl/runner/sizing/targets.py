"""This module sizes a run for its precision or budget, from rounds that it then throws away."""

import math
import time
from dataclasses import asdict

from pgbenchctl.model.schedule import SizedTest, Sizing
from pgbenchctl.runner.bench import Bench, Quotas
from pgbenchctl.runner.driver import SlicingDriver
from pgbenchctl.runner.sizing import allocation
from pgbenchctl.runner.sizing.noise import NoiseRounds

# The noise gets the usual number of rounds if the budget allows, and more while they are cheap.
_FEWEST_NOISE_ROUNDS, _USUAL_NOISE_ROUNDS, _MOST_NOISE_ROUNDS = 3, 6, 12
_CHEAP_SECONDS = 20
_SHARE_OF_A_BUDGET = 0.15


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


def size_for_target(
    bench: Bench, driver: SlicingDriver, quotas: Quotas, deadline: float, round_seconds: float
) -> tuple[Quotas, Sizing]:
    """Return the resized quotas, and how they were found. `round_seconds` is a first guess."""
    options = bench.plan.options
    rounds, precision = len(options.rounds), options.precision
    allowed_seconds = _SHARE_OF_A_BUDGET * (deadline - time.monotonic())
    too_costly = not precision and _FEWEST_NOISE_ROUNDS * round_seconds > allowed_seconds
    if len(bench.plan.arms) < 2 or too_costly:
        return quotas, Sizing(noise_rounds=0, rounds=rounds)
    noise = NoiseRounds(bench, driver, quotas)
    _run_noise_rounds(noise, allowed_seconds, round_seconds)
    noise_rounds, overhead = len(noise.round_seconds), noise.overhead_seconds()
    if not (measured := noise.noises()):
        return quotas, Sizing(noise_rounds=0, rounds=min(allocation.FEWEST_ROUNDS, rounds))

    noises = allocation.steadied(measured, noise_rounds)
    # An allocation is for all hosts together.
    seconds, most = (deadline - time.monotonic()) * options.hosts, rounds * options.hosts
    if precision and (chosen := allocation.aimed(noises, overhead, precision, seconds, most)):
        rounds = math.ceil(chosen.rounds / options.hosts)
    else:
        chosen = allocation.for_time(noises, overhead, seconds, most)
    resized = {
        key: quota.resized(round(quota.events * chosen.lengths.get(key, 1)))
        for key, quota in quotas.items()
    }
    tests = [
        SizedTest(test=name, clients=clients, length=chosen.lengths[name, clients], **asdict(found))
        for (name, clients), found in measured.items()
    ]
    return resized, Sizing(noise_rounds, rounds, chosen.round_seconds, tests)
