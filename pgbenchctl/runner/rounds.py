"""The round loop."""

from __future__ import annotations

import gc
import resource
import time

from pgbenchctl.runner.bench import Bench, Turn
from pgbenchctl.runner.driver import Measurement, Quota
from pgbenchctl.runner.plan import Json
from pgbenchctl.runner.schedule import INTERLEAVED

DRAIN = "drain"


def _samples(
    bench: Bench,
    number: int,
    turn: Turn,
    test: str,
    clients: int | None,
    measured: dict[str, Measurement],
) -> list[Json]:
    return [
        {
            "host": bench.plan.host,
            "round": number,
            "arm": arm.name,
            "test": test,
            "clients": clients,
            "statement": statement,
            "schedule": turn.schedule,
            "layout": bench.layouts.identity(arm),
            **{key: value for key, value in vars(measurement).items() if key != "statements"},
        }
        for arm in turn.arms
        if arm.id in measured
        for statement, measurement in [
            (None, measured[arm.id]),
            *measured[arm.id].statements.items(),
        ]
    ]


def _run_round(bench: Bench, number: int, quotas: dict[tuple[str, int], Quota]) -> None:
    plan = bench.plan
    order = plan.random("order", number)
    bench.layouts.draw(number)
    for turn in bench.turns(number, order):
        samples = []
        for stage in bench.stages(turn, order):
            for test in stage.tests:
                name = test["name"]
                for clients in plan.clients:
                    seed = plan.stream("events", number, name, clients)
                    measured = stage.measure(test, clients, quotas[name, clients], seed)
                    samples += _samples(bench, number, turn, name, clients, measured)
            samples += _samples(bench, number, turn, DRAIN, None, stage.drain())
        part = INTERLEAVED if turn.schedule == INTERLEAVED else turn.arms[0].id
        bench.journal.commit(f"round-{number:04}-{part}", samples)


def run_rounds(bench: Bench, quotas: dict[tuple[str, int], Quota], guessed_seconds: float) -> None:
    rounds = bench.plan.rounds
    started = time.monotonic()
    for done, number in enumerate(rounds):
        each = (time.monotonic() - started) / done if done else guessed_seconds
        bench.journal.update_status(
            step=f"round {done + 1} of {len(rounds)}", remaining_seconds=each * (len(rounds) - done)
        )
        _run_round(bench, number, quotas)
        # The collector is off, so that it cannot run inside a slice.
        gc.collect()
        bench.journal.update_status(
            rounds_done=done + 1,
            remaining_seconds=each * (len(rounds) - done - 1),
            peak_memory_bytes=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
        )
