"""The work of each test, as schedule.json keeps it for a plan that resumes this one."""

from __future__ import annotations

import shutil
import time
from dataclasses import asdict, fields

from pgbenchctl.runner import schedule
from pgbenchctl.runner.bench import Bench
from pgbenchctl.runner.driver import Quota, Quotas, SlicingDriver
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host import capacity
from pgbenchctl.runner.plan import Json
from pgbenchctl.runner.sizing import pilot
from pgbenchctl.runner.sizing.targets import adapt

OF_A_SEQUENCE: Json = {"writing_tests": [], "wal_bytes": {}, "quotas": []}


def _wal_bytes(bench: Bench, footprints: list[capacity.Footprint], written: int) -> dict[str, int]:
    plan, wal = bench.plan, int(1.2 * written)
    serial = bench.schedule.writes.schedule == schedule.SERIAL
    laid_out = sum(bench.wal_bytes.values())
    room = shutil.disk_usage(bench.workspace.clusters).free + plan.data_bytes + laid_out
    if not serial and wal * len(plan.arms) > room:
        raise RunError(
            f"too little disk: with checkpoints paused, a round writes "
            f"{capacity.size_text(wal)} of WAL for each arm",
            "lower --write-seconds or --transactions, or add --schedule serial",
        )
    return {f.arm.id: min(wal, f.max_wal_size) if serial else wal for f in footprints}


def find(
    bench: Bench,
    driver: SlicingDriver,
    footprints: list[capacity.Footprint],
    io_workers: bool,
    deadline: float,
) -> Json:
    plan, began = bench.plan, time.monotonic()
    paces = pilot.pilot(bench, driver)
    for name in {name for (name, _), pace in paces.items() if pace.wrote}:
        plan.note_writes(name)

    def room_for(quotas: Quotas) -> dict[str, int]:
        written = driver.warm_up_wal_bytes() + pilot.wal_bytes(paces, quotas)
        return _wal_bytes(bench, footprints, written)

    quotas, found = pilot.size(bench, driver, paces, io_workers), {}
    if plan.sizes_itself:
        bench.wal_bytes = room_for(quotas)
        adapted = adapt(bench, driver, quotas, deadline, time.monotonic() - began)
        quotas, found = adapted.quotas, {"sizing": {**adapted.record, "rounds": adapted.rounds}}
    return found | {
        "writing_tests": [test["name"] for test in plan.tests if test["writes"]],
        "wal_bytes": room_for(quotas),
        "quotas": [{"test": t, "clients": c, **asdict(q)} for (t, c), q in quotas.items()],
    }


def adopt(bench: Bench, sizes: Json) -> Quotas:
    for name in sizes["writing_tests"]:
        bench.plan.note_writes(name)
    bench.wal_bytes = sizes["wal_bytes"]
    names = {each.name for each in fields(Quota)}
    return {
        (each["test"], each["clients"]): Quota(**{name: each[name] for name in names & each.keys()})
        for each in sizes["quotas"]
    }
