"""One plan from start to end: check, load, pilot, rounds."""

from __future__ import annotations

import gc
import shutil
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from pgbenchctl.runner import capacity, pilot, preflight, schedule, snapshots
from pgbenchctl.runner.bench import Bench
from pgbenchctl.runner.driver import Driver
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.hostfacts import host_facts
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.layouts import Layouts
from pgbenchctl.runner.native.driver import NativeDriver
from pgbenchctl.runner.pgbench.driver import PgbenchDriver
from pgbenchctl.runner.plan import Arm, Plan
from pgbenchctl.runner.rounds import run_rounds
from pgbenchctl.runner.server import Server
from pgbenchctl.runner.workspace import Workspace

_DRIVERS: dict[str, Callable[[Plan, Workspace, Journal], Driver]] = {
    "native": NativeDriver,
    "pgbench": PgbenchDriver,
}
# The load is not measured, and must leave the same data whatever the config.
_LOADING = {
    "autovacuum": "off",
    "fsync": "off",
    "full_page_writes": "off",
    "log_statement": "none",
    "max_wal_size": f"{capacity.LOADING_WAL_BYTES}B",
    "synchronous_commit": "on",
}


def _owner(plan: Plan, arm: Arm) -> Arm:
    """The first arm whose data this one can use."""
    return next(other for other in plan.arms if other.snapshot_key == arm.snapshot_key)


def _origin(workspace: Workspace, plan: Plan, arm: Arm) -> Path:
    return workspace.clusters / _owner(plan, arm).id


def _load(
    plan: Plan, workspace: Workspace, journal: Journal, driver: Driver, arm: Arm
) -> tuple[dict[str, snapshots.Snapshot], dict[str, str]]:
    """The arm's snapshots, and the driver's checksums of its tables."""
    data = _origin(workspace, plan, arm)
    frozen: dict[str, snapshots.Snapshot] = {}
    for name in ("loaded", "aged"):
        server = Server(workspace, arm, data, journal.log_path(arm.id), _LOADING).connect()
        try:
            checksums = driver.prepare(server, name)
        except RunError as error:
            raise RunError(f"loading arm {arm.name} failed: {error.message}", error.hint) from None
        server.shut_down()
        last = name == plan.snapshots[-1]
        if name in plan.snapshots:
            target = data.with_name(f"{data.name}-{name}")
            frozen[name] = snapshots.freeze(workspace, arm, data, target, keep=not last)
        if last:
            break
    return frozen, checksums


def sweep(plan: Plan, workspace: Workspace, journal: Journal) -> None:
    gc.disable()
    round_guess = capacity.round_seconds(plan)
    rounds_guess = round_guess * (len(plan.rounds) + 1)
    journal.update_status(
        step="checking the arms",
        rounds_done=0,
        remaining_seconds=capacity.load_seconds(plan) + rounds_guess,
    )
    facts = host_facts(workspace.clusters, plan.memory_bytes)
    journal.write("facts.json", facts)
    preflight.check_access(workspace, plan)
    capacity.check_disk(plan.data_bytes + capacity.EMPTY_CLUSTER_BYTES, facts)

    driver = _DRIVERS[plan.engine](plan, workspace, journal)
    owners = [arm for arm in plan.arms if _owner(plan, arm) is arm]
    for arm in owners:
        snapshots.initdb(workspace, arm, _origin(workspace, plan, arm))
    footprints, settings = [], []
    for arm in plan.arms:
        data = _origin(workspace, plan, arm)
        footprints.append(preflight.footprint(workspace, arm, data))
        capacity.check_memory(plan, footprints[-1], facts)
        description = preflight.probe(workspace, journal, plan, driver, arm, data)
        settings.append(description["settings"])
        journal.write(f"arms/{arm.id}.json", {**description, "data_from": _owner(plan, arm).name})
    chosen = schedule.choose(plan, footprints, settings, facts)
    capacity.check_disk(schedule.disk_bytes(plan, chosen, footprints), facts)

    loaded, checksums, load_seconds = {}, {}, {}
    for done, arm in enumerate(owners):
        left = capacity.load_seconds(plan) * (1 - done / len(owners))
        journal.update_status(step=f"loading {arm.name}", remaining_seconds=left + rounds_guess)
        started = time.monotonic()
        loaded[arm.id], checksums[arm.name] = _load(plan, workspace, journal, driver, arm)
        load_seconds[arm.name] = time.monotonic() - started
    by_arm = {
        (arm.id, name): snapshot
        for arm in plan.arms
        for name, snapshot in loaded[_owner(plan, arm).id].items()
    }
    slots = [snapshots.Slot(workspace, number) for number in range(len(plan.arms))]
    # Again, now that the size of the data is known.
    chosen = schedule.choose(plan, footprints, settings, facts)
    layouts = Layouts(plan, workspace)
    bench = Bench(plan, workspace, journal, driver, chosen, by_arm, slots, layouts)

    journal.update_status(step="sizing the tests", remaining_seconds=rounds_guess)
    io_workers = any(
        each.get("io_method") == "worker" and plan.data_bytes > footprint.shared_buffers
        for each, footprint in zip(settings, footprints, strict=True)
    )
    paces = pilot.pilot(bench)
    for name in {name for (name, _), pace in paces.items() if pace.wrote}:
        plan.note_writes(name)
    quotas, test_wal = pilot.size(bench, paces, io_workers)
    for footprint in footprints:
        wal = int(1.2 * (driver.warm_up_wal_bytes() + test_wal))
        if chosen.writes.schedule == schedule.SERIAL:
            wal = min(wal, footprint.max_wal_size)
        elif wal * len(plan.arms) > shutil.disk_usage(workspace.clusters).free + plan.data_bytes:
            raise RunError(
                f"too little disk: with checkpoints paused, a round writes "
                f"{capacity.size_text(wal)} of WAL for each arm",
                "lower --write-seconds or --transactions, or add --schedule serial",
            )
        bench.wal_bytes[footprint.arm.id] = wal
    journal.write(
        "schedule.json",
        {
            **asdict(chosen),
            "paused": schedule.PAUSED,
            "client": driver.client,
            "data_bytes": plan.data_bytes,
            "writing_tests": [test["name"] for test in plan.tests if test["writes"]],
            "table_checksums": checksums,
            "load_seconds": load_seconds,
            "quotas": [{"test": t, "clients": c, **asdict(q)} for (t, c), q in quotas.items()],
        },
    )
    run_rounds(bench, quotas, round_guess)
