"""The round loop."""

from __future__ import annotations

import gc
import math
import random
import resource
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from pgbenchctl.runner.bench import Bench, Turn
from pgbenchctl.runner.driver import UNSIZED, Measurement, Quotas
from pgbenchctl.runner.host.disturbances import Disturbances
from pgbenchctl.runner.host.monitors import monitoring
from pgbenchctl.runner.plan import Json, Plan
from pgbenchctl.runner.schedule import SERIAL
from pgbenchctl.runner.sizing.allocation import FEWEST_ROUNDS

DRAIN = "drain"
_NOT_KEPT = ("statements", "window")


def _samples(
    bench: Bench,
    number: int,
    turn: Turn,
    test: str,
    clients: int | None,
    measure: Callable[[], dict[str, Measurement]],
) -> list[Json]:
    began = time.time()
    measured = measure()
    return [
        {
            "host": bench.plan.host,
            "round": number,
            "arm": arm.name,
            "test": test,
            "clients": clients,
            "statement": statement,
            "schedule": turn.schedule,
            "began": round(began, 3),
            "ended": round(time.time(), 3),
            "layout": bench.layouts.identity(arm),
            **{key: value for key, value in vars(measurement).items() if key not in _NOT_KEPT},
        }
        for arm in turn.arms
        if arm.id in measured
        for statement, measurement in [
            (None, measured[arm.id]),
            *measured[arm.id].statements.items(),
        ]
    ]


def _run_turn(
    bench: Bench, number: int, turn: Turn, quotas: Quotas, order: random.Random
) -> list[Json]:
    plan, samples = bench.plan, []
    for stage in bench.stages(turn, order):
        for test in stage.tests:
            name = test["name"]
            for clients in plan.clients:
                seed = plan.stream("events", number, name, clients)
                quota = UNSIZED if plan.steps else quotas[name, clients]
                measure = partial(stage.measure, test, clients, quota, seed)
                samples += _samples(bench, number, turn, name, clients, measure)
        samples += _samples(bench, number, turn, DRAIN, None, stage.drain)
    return samples


def _turns_left(bench: Bench, number: int, order: random.Random) -> list[Turn]:
    done = set(bench.plan.earlier["turns"]) if bench.plan.earlier else set()
    return [turn for turn in bench.turns(number, order) if turn.name(number) not in done]


def _affordable(plan: Plan, done: int, each: float, deadline: float) -> float:
    """Only the clock ends a run early, never a result."""
    fewest = math.ceil(FEWEST_ROUNDS / plan.hosts)
    return max(fewest, done + max(0, deadline - time.monotonic()) / each)


def run_rounds(
    bench: Bench, quotas: Quotas, numbers: list[int], guessed_seconds: float, deadline: float
) -> None:
    plan, journal = bench.plan, bench.journal
    turns = {number: len(_turns_left(bench, number, random.Random(0))) for number in numbers}
    left = [number for number in numbers if turns[number]]
    before = len(numbers) - len(left)
    disturbances = Disturbances()
    started = time.monotonic()
    # Of a serial round that is resumed, some arms are done.
    whole = len(bench.turns(1, random.Random(0)))
    shares = [turns[number] / whole for number in left]
    for done, number in enumerate(left):
        each = (time.monotonic() - started) / sum(shares[:done]) if done else guessed_seconds
        planned = int(min(len(left), _affordable(plan, done, each, deadline)))
        if planned <= done:
            journal.update_status(planned_rounds=before + done)
            return
        about = "about " * (planned < len(left))
        journal.update_status(
            step=f"round {before + done + 1} of {about}{before + planned}",
            remaining_seconds=each * sum(shares[done:planned]),
            planned_rounds=before + planned,
        )
        order = plan.random("order", number)
        bench.layouts.draw(number)
        for turn in _turns_left(bench, number, order):
            journal.begin_turn(turn.name(number))
            alone = turn.schedule == SERIAL
            with (
                disturbances.during(number),
                monitoring(bench.workspace, journal) if alone else nullcontext(),
            ):
                samples = _run_turn(bench, number, turn, quotas, order)
            journal.commit(turn.name(number), samples)
            journal.write("conditions.json", disturbances.record)
        # The collector is off, so that it cannot run inside a slice.
        gc.collect()
        journal.update_status(
            rounds_done=before + done + 1,
            remaining_seconds=each * sum(shares[done + 1 : planned]),
            peak_memory_bytes=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
        )
