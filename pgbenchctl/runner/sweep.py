"""This module takes one plan from start to end: checks, load, pilot and rounds."""

import gc
import math
import time
from dataclasses import replace
from typing import get_args

from pgbenchctl.model.plan import Plan, PlannedArm
from pgbenchctl.model.schedule import ScheduleRecord
from pgbenchctl.model.suite.base import SnapshotName
from pgbenchctl.runner import preflight, resume, schedule
from pgbenchctl.runner.bench import Bench
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.cluster.snapshots import Snapshots, freeze, initdb
from pgbenchctl.runner.driver import Driver, SlicingDriver
from pgbenchctl.runner.errors import RunError, blaming
from pgbenchctl.runner.explain.procedure import explain
from pgbenchctl.runner.host.capacity import LOADING_WAL_BYTES
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.rounds import run_rounds
from pgbenchctl.runner.sizing.calibration import calibrate
from pgbenchctl.runner.sizing.quotas import find_quotas
from pgbenchctl.runner.strategies import strategy_of

# The load is not measured, and must leave the same data whatever the config.
_LOAD_SETTINGS = {
    "autovacuum": "off",
    "fsync": "off",
    "full_page_writes": "off",
    "log_statement": "none",
    "max_wal_size": f"{LOADING_WAL_BYTES}B",
    "synchronous_commit": "on",
}


def _load(driver: Driver, arm: PlannedArm) -> tuple[Snapshots, dict[str, str]]:
    """Return the arm's snapshots, and the driver's checksums of its tables."""
    workspace, wanted = driver.workspace, driver.plan.snapshots
    data, log = workspace.clusters / arm.id, driver.journal.log_path(arm.id)
    snapshots = {}
    for name in get_args(SnapshotName):
        server = Server(workspace, arm, data, log, _LOAD_SETTINGS).connect()
        try:
            checksums = driver.prepare(server, name)
        except RunError as error:
            raise RunError(f"loading arm {arm.name} failed: {error.message}", error.hint) from None
        server.shut_down()
        is_last = name == wanted[-1]
        if name in wanted:
            target = data.with_name(f"{data.name}-{name}")
            snapshots[name] = freeze(workspace, arm, data, target, keep=not is_last)
        if is_last:
            break
    return snapshots, checksums


def _measure(bench: Bench, record: ScheduleRecord, round_seconds: float, deadline: float) -> None:
    plan, driver, numbers = bench.plan, bench.driver, bench.plan.options.rounds
    bench.adopt(record)
    if plan.explain:
        explain(bench, plan.explain)
    elif plan.options.calibration_rounds and isinstance(driver, SlicingDriver):
        calibrate(bench, driver, plan.options.calibration_rounds, round_seconds)
    else:
        if plan.sizes_itself and record.sizing:
            numbers = numbers[: record.sizing.rounds]
            round_seconds = record.sizing.round_seconds or round_seconds
        run_rounds(bench, numbers, round_seconds, deadline)


def sweep(plan: Plan, workspace: Workspace, journal: Journal, driver_type: type[Driver]) -> None:
    gc.disable()
    strategy, budget = strategy_of(plan), plan.options.budget
    deadline = time.monotonic() + budget if budget and plan.sizes_itself else math.inf
    rounds_done = plan.earlier.rounds_done if plan.earlier else 0
    round_seconds = strategy.round_seconds()
    measuring_seconds = strategy.measuring_seconds(rounds_done)
    with journal.changed_status() as status:
        status.step, status.rounds_done = "checking the arms", rounds_done
        status.remaining_seconds = strategy.load_seconds() + measuring_seconds
    capacity = preflight.check_host(plan, workspace, journal)
    driver = driver_type(plan, workspace, journal)
    for arm in plan.data_owners:
        with blaming(arm):
            initdb(workspace, arm, workspace.clusters / arm.id)
    footprints = [preflight.check_arm(driver, capacity, arm) for arm in plan.arms]

    def choose_schedules() -> ScheduleRecord:
        if plan.earlier:
            resume.check_memory(plan.earlier.schedule, capacity, footprints)
            return plan.earlier.schedule
        return schedule.choose(capacity, footprints)

    capacity.check_disk(strategy.disk_bytes(choose_schedules(), footprints))
    loaded, checksums, load_seconds = {}, {}, {}
    for done, arm in enumerate(plan.data_owners):
        seconds_left = strategy.load_seconds() * (1 - done / plan.loads) + measuring_seconds
        with journal.changed_status() as status:
            status.step, status.remaining_seconds = f"{strategy.load_verb} {arm.name}", seconds_left
            status.accepted = True
        started = time.monotonic()
        with blaming(arm):
            loaded[arm.id], checksums[arm.name] = _load(driver, arm)
        load_seconds[arm.name] = time.monotonic() - started

    # The choice is made again, now that the size of the data is known.
    record = replace(
        choose_schedules(),
        client=driver.client,
        data_bytes=plan.data_bytes,
        table_checksums=checksums,
        load_seconds=load_seconds,
    )
    bench = Bench(driver, record, loaded)
    # A resumed run keeps its quotas, or the remaining arms of a round would get other work.
    if isinstance(driver, SlicingDriver) and not plan.earlier:
        journal.show_step("sizing the tests", measuring_seconds)
        record = find_quotas(bench, driver, footprints, deadline)
    journal.write("schedule.json", record)
    _measure(bench, record, round_seconds, deadline)
