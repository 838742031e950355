"""Brings the arms up as a round does, and looks at the plan's last test."""

from __future__ import annotations

import random
from contextlib import ExitStack

from pgbenchctl.runner.bench import Bench, Stage
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import UNSIZED, Measurement, Quota, Quotas
from pgbenchctl.runner.explain import statements
from pgbenchctl.runner.explain.perf import Recording, frequency_for
from pgbenchctl.runner.plan import Json


def _measure(bench: Bench, stage: Stage, test: Json, quota: Quota) -> dict[str, Measurement]:
    (clients,) = bench.plan.clients
    return stage.measure(
        test, clients, quota, bench.plan.stream("events", 1, test["name"], clients)
    )


def _profile(
    bench: Bench, stage: Stage, test: Json, quota: Quota, seconds_in_the_run: float
) -> dict[str, Json]:
    (clients,) = bench.plan.clients
    seconds = quota.events * quota.seconds_per_event or seconds_in_the_run
    left = seconds * len(bench.plan.arms)
    bench.journal.update_status(step="profiling", remaining_seconds=left)
    with ExitStack() as held:
        recordings = {}
        for server in stage.ready_for(test):
            recording = Recording(bench.workspace, server, frequency_for(seconds * clients))
            held.callback(recording.close)
            recordings[server.arm.id] = recording
        measured = _measure(bench, stage, test, quota)
        for recording in recordings.values():
            recording.stop()
        return {
            arm: {"error": each.invalid}
            if each.invalid
            else {"profile": recordings[arm].profile(each)}
            for arm, each in measured.items()
        }


def _look(
    bench: Bench, stage: Stage, quota: Quota, wishes: Json, order: random.Random
) -> dict[str, Json]:
    *before, test = stage.tests
    bench.journal.update_status(step="starting the arms", remaining_seconds=None)
    for step in before:
        _measure(bench, stage, step, quota)
    servers: list[Server] = stage.ready_for(test)
    found: dict[str, Json] = {server.arm.id: {} for server in servers}

    def note(by_arm: dict[str, Json]) -> None:
        for arm, part in by_arm.items():
            found[arm] = part | found[arm]

    def run_it() -> None:
        if wishes["perf"]:
            note(_profile(bench, stage, test, quota, wishes["seconds_in_the_run"]))
        elif bench.plan.steps:
            measured = _measure(bench, stage, test, quota)
            note({arm: {"error": each.invalid} for arm, each in measured.items() if each.invalid})

    # A step makes the rows that its statements need. Any other test may use them up.
    if bench.plan.steps:
        run_it()
    bench.journal.update_status(step="explaining", remaining_seconds=None)
    note(statements.analyze(bench, servers, quota, wishes, order))
    if not bench.plan.steps:
        run_it()
    return found


def drill(bench: Bench, quotas: Quotas, wishes: Json) -> None:
    order = bench.plan.random("drill")
    quota = next(iter(quotas.values()), UNSIZED)
    for turn in bench.turns(1, order):
        bench.journal.begin_turn(turn.name(1))
        for stage in bench.stages(turn, order):
            for arm, found in _look(bench, stage, quota, wishes, order).items():
                bench.journal.write(f"drill-{arm}.json", found)
