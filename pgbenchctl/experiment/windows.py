"""This module checks and sizes the runs that go by the clock: steady ones, and those at a rate."""

import math
from dataclasses import replace

from pgbenchctl.engines.spec import EngineSpec
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import SweepOptions
from pgbenchctl.model.options.request import Request

# By profile, a steady run has so many rounds, and measures each write for at least so many seconds.
# Autovacuum comes once a minute by default, and a shorter window has too much of it or none.
_STEADY_SIZES = {"smoke": (3, 1.0), "quick": (5, 60.0), "thorough": (12, 180.0)}
# By profile, a round at a rate has so many transactions, which a p99 needs, in at most a minute.
_TRANSACTIONS_AT_A_RATE = {"smoke": 200, "quick": 1000, "thorough": 5000}
_LONGEST_SECONDS_AT_A_RATE = 60


def _is_at_a_rate(options: SweepOptions, spec: EngineSpec) -> bool:
    # A sequence has a rate of its own kind, for the writes beside its queries.
    return bool(options.rate) and not spec.runs_in_sequence


def has_windows(options: SweepOptions, spec: EngineSpec) -> bool:
    return options.schedule == "steady" or _is_at_a_rate(options, spec)


def check(request: Request, spec: EngineSpec) -> None:
    """Refuse the options that cannot go with a window."""
    options = request.options
    if not has_windows(options, spec):
        return
    is_steady = options.schedule == "steady"
    cause = f"{request.named('schedule')} steady" if is_steady else request.named("rate")
    if spec.runs_in_sequence:
        problem = f"the {spec.name} engine runs its steps for as long as its protocol says"
        raise InputError(f"{cause}: {problem}", "leave it out, and lengthen the steps")
    if options.schedule == "interleaved":
        problem = f"{cause}: its clock cannot be paused, so the arms cannot be interleaved"
        raise InputError(problem, "leave out --schedule")
    if options.precision:
        problem = f"{request.named('precision')} does not go with {cause}"
        raise InputError(problem, "give --rounds or --budget")
    if is_steady and options.transactions:
        problem = f"{request.named('transactions')} does not go with {cause}"
        raise InputError(problem, "give --write-seconds, as the least time to measure")


def sized(given: SweepOptions, options: SweepOptions, spec: EngineSpec) -> SweepOptions:
    """Return the options with the sizes that suit a window, where the user gave none."""
    if _is_at_a_rate(options, spec) and not given.seconds:
        needed = math.ceil(10 * _TRANSACTIONS_AT_A_RATE[options.profile] / min(options.rate)) / 10
        seconds = max(options.seconds or 0, min(_LONGEST_SECONDS_AT_A_RATE, needed))
        options = replace(options, seconds=seconds, write_seconds=given.write_seconds or seconds)
    if options.schedule != "steady":
        return options
    rounds, seconds = _STEADY_SIZES[options.profile]
    if not (given.write_seconds or given.seconds):
        options = replace(options, write_seconds=max(seconds, options.write_seconds or 0))
    return replace(
        options,
        rounds=given.rounds or (None if given.budget else rounds),
        screen=given.screen,
    )
