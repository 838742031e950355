"""One plan from start to end: check, load, pilot, rounds."""

from __future__ import annotations

import gc
import math
import time
from dataclasses import asdict
from pathlib import Path

from pgbenchctl.runner import preflight, resume, schedule
from pgbenchctl.runner.bench import Bench
from pgbenchctl.runner.cluster import snapshots
from pgbenchctl.runner.cluster.layouts import Layouts
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Driver, DriverFactory, SlicingDriver
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.explain import perf
from pgbenchctl.runner.explain.procedure import drill
from pgbenchctl.runner.host import capacity
from pgbenchctl.runner.host.facts import host_facts
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.plan import Arm, Json, Plan
from pgbenchctl.runner.rounds import run_rounds
from pgbenchctl.runner.sizing import quotas as sizes
from pgbenchctl.runner.sizing.calibration import calibrate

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


def _owners(plan: Plan) -> list[Arm]:
    return [arm for arm in plan.arms if _owner(plan, arm) is arm]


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


def _check_arms(
    plan: Plan, workspace: Workspace, journal: Journal, driver: Driver, facts: Json
) -> tuple[list[capacity.Footprint], list[dict[str, str]]]:
    """What each arm takes from the host, and its effective settings."""
    for arm in _owners(plan):
        snapshots.initdb(workspace, arm, _origin(workspace, plan, arm))
    footprints, settings = [], []
    for arm in plan.arms:
        data = _origin(workspace, plan, arm)
        footprints.append(preflight.footprint(workspace, arm, data))
        capacity.check_memory(plan, footprints[-1], facts)
        description = preflight.probe(workspace, journal, plan, driver, arm, data)
        if plan.earlier:
            resume.check_arm(plan.earlier, arm, description)
        settings.append(description["settings"])
        journal.write(f"arms/{arm.id}.json", {**description, "data_from": _owner(plan, arm).name})
    return footprints, settings


def sweep(plan: Plan, workspace: Workspace, journal: Journal, make_driver: DriverFactory) -> None:
    gc.disable()
    deadline = time.monotonic() + plan.budget if plan.budget and plan.sizes_itself else math.inf
    round_guess = capacity.round_seconds(plan)
    rounds_before = plan.earlier["rounds_done"] if plan.earlier else 0
    rounds_guess = capacity.measuring_seconds(plan, rounds_before)
    journal.update_status(
        step="checking the arms",
        rounds_done=rounds_before,
        remaining_seconds=capacity.load_seconds(plan) + rounds_guess,
    )
    facts = host_facts(workspace.clusters, plan.memory_bytes)
    journal.write("facts.json", facts)
    if plan.earlier:
        resume.check_host(plan.earlier, facts)
    preflight.check_access(workspace, plan)
    if plan.drill and plan.drill["perf"]:
        perf.check(workspace)
    if plan.memory_limit:
        workspace.limit_memory(plan.memory_limit)
    capacity.check_disk(plan.data_bytes + capacity.EMPTY_CLUSTER_BYTES, facts)
    driver = make_driver(plan, workspace, journal)
    footprints, settings = _check_arms(plan, workspace, journal, driver, facts)

    def choose() -> schedule.Schedule:
        if plan.earlier:
            return resume.same_schedule(plan.earlier, plan, footprints, facts)
        return schedule.choose(plan, footprints, settings, facts)

    capacity.check_disk(schedule.disk_bytes(plan, choose(), footprints), facts)
    loaded, checksums, load_seconds = {}, {}, {}
    for done, arm in enumerate(_owners(plan)):
        left = capacity.load_seconds(plan) * (1 - done / plan.loads) + rounds_guess
        step = f"{'preparing' if plan.steps else 'loading'} {arm.name}"
        journal.update_status(step=step, remaining_seconds=left, accepted=True)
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
    chosen = choose()
    bench = Bench(plan, workspace, journal, driver, chosen, by_arm, slots, Layouts(plan, workspace))

    if plan.earlier:
        # A new pilot would give the remaining arms of a round other work than those that are done.
        sized = plan.earlier["schedule"]
    elif not isinstance(driver, SlicingDriver):
        sized = sizes.OF_A_SEQUENCE
    else:
        journal.update_status(step="sizing the tests", remaining_seconds=rounds_guess)
        io_workers = any(
            each.get("io_method") == "worker" and plan.data_bytes > footprint.shared_buffers
            for each, footprint in zip(settings, footprints, strict=True)
        )
        sized = sizes.find(bench, driver, footprints, io_workers, deadline)
    journal.write(
        "schedule.json",
        {
            **sized,
            **asdict(chosen),
            "paused": schedule.PAUSED,
            "client": driver.client,
            "data_bytes": plan.data_bytes,
            "table_checksums": checksums,
            "load_seconds": load_seconds,
        },
    )
    quotas = sizes.adopt(bench, sized)
    if plan.drill:
        drill(bench, quotas, plan.drill)
    elif plan.calibration_rounds and isinstance(driver, SlicingDriver):
        calibrate(bench, driver, quotas, round_guess)
    else:
        sizing = sized["sizing"] if plan.sizes_itself else {}
        numbers = plan.rounds[: sizing.get("rounds")]
        run_rounds(bench, quotas, numbers, sizing.get("round_seconds", round_guess), deadline)
