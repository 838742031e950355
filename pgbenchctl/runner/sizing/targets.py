"""Sizes a run for its precision or budget, from rounds that it then throws away."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace

from pgbenchctl.runner.bench import Bench
from pgbenchctl.runner.driver import Quotas, SlicingDriver
from pgbenchctl.runner.plan import Json
from pgbenchctl.runner.sizing import allocation
from pgbenchctl.runner.sizing.allocation import Key, Noise
from pgbenchctl.runner.sizing.noise import NoiseRounds

# As many as the middle one, and up to the last while they are cheap.
_FEWEST, _USUAL, _MOST = 3, 6, 12
_CHEAP_SECONDS = 20
_MOST_OF_A_BUDGET = 0.15


@dataclass(frozen=True)
class Adapted:
    quotas: Quotas
    # This host's, at most. A budget may end them sooner.
    rounds: int
    # For schedule.json.
    record: Json


def with_limits(bench: Bench, driver: SlicingDriver, noise: NoiseRounds) -> dict[Key, Noise]:
    """Each test's noise, with the lengths that it can have."""
    tests, found = {test["name"]: test for test in bench.plan.tests}, {}
    for (name, clients), each in noise.noises().items():
        events = noise.quotas[name, clients].events
        fewest = driver.fewest_events(tests[name], clients)
        most = driver.most_events(tests[name], clients) or math.inf
        # A team needs its few long turns.
        shortest = 1 if clients > 1 else min(1, max(allocation.SHORTEST, fewest / events))
        limits = (
            (1, 1)
            if bench.plan.transactions
            else (shortest, min(allocation.LONGEST, most / events))
        )
        found[name, clients] = replace(each, shortest=limits[0], longest=limits[1])
    return found


def _sample(noise: NoiseRounds, allowed_seconds: float, guess: float) -> None:
    began = time.monotonic()
    for done in range(_MOST):
        spent = time.monotonic() - began
        with_one_more = spent + (noise.round_seconds[-1] if done else guess)
        limit = allowed_seconds if done < _USUAL else min(allowed_seconds, _CHEAP_SECONDS)
        if done >= _FEWEST and with_one_more > limit:
            return
        step = f"measuring the noise, round {done + 1}"
        noise.bench.journal.update_status(step=step, remaining_seconds=None)
        noise.run_one()


def adapt(
    bench: Bench, driver: SlicingDriver, quotas: Quotas, deadline: float, round_guess: float
) -> Adapted:
    plan = bench.plan
    allowed = _MOST_OF_A_BUDGET * (deadline - time.monotonic())
    unsized = Adapted(quotas, len(plan.rounds), {"noise_rounds": 0})
    if len(plan.arms) < 2 or (not plan.precision and _FEWEST * round_guess > allowed):
        return unsized
    noise = NoiseRounds(bench, quotas)
    _sample(noise, allowed, round_guess)
    count, overhead = len(noise.round_seconds), noise.overhead_seconds()
    if not (measured := with_limits(bench, driver, noise)):
        return replace(unsized, rounds=min(allocation.FEWEST_ROUNDS, len(plan.rounds)))
    noises = allocation.steadied(measured, count)
    left, most = (deadline - time.monotonic()) * plan.hosts, len(plan.rounds) * plan.hosts
    chosen = (
        allocation.aimed(noises, overhead, plan.precision, left, most) if plan.precision else None
    )
    rounds = math.ceil(chosen.rounds / plan.hosts) if chosen else len(plan.rounds)
    chosen = chosen or allocation.for_time(noises, overhead, left, most)
    tests = [
        {"test": key[0], "clients": key[1], **vars(each), "length": chosen.lengths[key]}
        for key, each in measured.items()
    ]
    return Adapted(
        {key: q.resized(round(q.events * chosen.lengths.get(key, 1))) for key, q in quotas.items()},
        rounds,
        {"noise_rounds": count, "round_seconds": chosen.round_seconds, "tests": tests},
    )
