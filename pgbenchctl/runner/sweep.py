"""This module takes one plan from start to end: checks, load, pilot and rounds."""

import gc
import math
import re
import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from pgbenchctl.model.plan import Plan, PlannedArm, own_scripts, own_setups
from pgbenchctl.model.schedule import ScheduleRecord, without_order
from pgbenchctl.model.suite.base import LOADED, SnapshotName
from pgbenchctl.runner import preflight, resume, schedule
from pgbenchctl.runner.bench import Bench
from pgbenchctl.runner.cluster import libraries
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.cluster.snapshots import Snapshots, duplicate, freeze, initdb
from pgbenchctl.runner.driver import Driver, SlicingDriver
from pgbenchctl.runner.errors import RunError, blaming
from pgbenchctl.runner.explain.procedure import explain
from pgbenchctl.runner.host.capacity import LOADING_WAL_BYTES, Footprint
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.reach.tracing import Tracing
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
_READS_SETTINGS = re.compile(r"current_setting|pg_settings|\bshow\s", re.IGNORECASE)
# These are by snapshot, then by the name of the arm, and then by table.
_Checksums = dict[SnapshotName, dict[str, dict[str, str]]]


def load_overrides(plan: Plan, setup_text: str) -> dict[str, str]:
    """Return the settings of the load. A setup that reads settings must see each arm's own."""
    if not _READS_SETTINGS.search(setup_text):
        return _LOAD_SETTINGS
    shown = set(re.findall(r"(?:'|\bshow\s+)(\w+)", setup_text.lower()))
    shown.update(*(arm.differing_settings(plan.arms[0]) for arm in plan.arms))
    return {name: value for name, value in _LOAD_SETTINGS.items() if name not in shown}


def _record_settings_in_use(driver: Driver, server: Server) -> None:
    """Correct the records of the arms with this data, now that its functions are known."""
    plan, journal = driver.plan, driver.journal
    records = {arm.id: journal.probed(arm.id) for arm in plan.arms}
    # An arm that lacks such a setting has a value for it too.
    names = {name for arm in plan.arms for name in arm.settings if "." in name}
    names -= records[server.arm.id].settings.keys()
    scripts = "\n".join(own_scripts(plan.suite).values())
    if not names or not (scripts or own_setups(plan.suite)):
        return
    values = libraries.settings_in_use(server, names, scripts, driver.setup_text)
    for arm in plan.arms:
        if plan.data_owner(arm).id == server.arm.id:
            record = records[arm.id]
            unused = [name for name in record.unused_settings if name not in values]
            record = replace(record, settings=record.settings | values, unused_settings=unused)
            journal.write(f"arms/{arm.id}.json", record)


def _prepare(driver: Driver, arm: PlannedArm, data: Path, name: SnapshotName) -> dict[str, str]:
    """Take a stopped cluster to this snapshot, and return the driver's checksums of its tables."""
    log, overrides = driver.journal.log_path(arm.id), load_overrides(driver.plan, driver.setup_text)
    server = Server(driver.workspace, arm, data, log, overrides).connect()
    watched = driver.journal.board.posted(None, 0, {arm.name: server.conninfo})
    try:
        with watched if own_setups(driver.plan.suite) else nullcontext():
            checksums = driver.prepare(server, name)
        _record_settings_in_use(driver, server)
    except RunError as error:
        raise RunError(f"loading arm {arm.name} failed: {error.message}", error.hint) from None
    server.shut_down()
    return checksums


def _load(driver: Driver, arm: PlannedArm, checksums: _Checksums) -> Snapshots:
    """Return the arm's snapshots, and add their checksums to those of the other arms."""
    workspace, wanted = driver.workspace, driver.plan.snapshots
    empty, snapshots = workspace.clusters / arm.id, {}
    for lineage in driver.plan.suite.lineages:
        used = [name for name in lineage if name in wanted]
        if not used:
            continue
        data = empty if used[-1] == wanted[-1] else duplicate(workspace, empty)
        for name in lineage[: lineage.index(used[-1]) + 1]:
            if tables := _prepare(driver, arm, data, name):
                checksums.setdefault(name, {})[arm.name] = tables
            if name in used:
                target = empty.with_name(f"{arm.id}-{name}")
                snapshots[name] = freeze(workspace, arm, data, target, keep=name != used[-1])
    return snapshots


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


def _loaded_bench(
    plan: Plan, workspace: Workspace, journal: Journal, driver_type: type[Driver]
) -> tuple[Bench, list[Footprint]]:
    """Check the host and the arms, and load the data."""
    strategy = strategy_of(plan)
    measuring_seconds = strategy.measuring_seconds(plan.rounds_done)
    with journal.changed_status() as status:
        status.step, status.rounds_done = "checking the arms", plan.rounds_done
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
    loaded, load_seconds = {}, {}
    checksums: _Checksums = {}
    for done, arm in enumerate(plan.data_owners):
        seconds_left = strategy.load_seconds() * (1 - done / plan.loads) + measuring_seconds
        with journal.changed_status() as status:
            status.step, status.remaining_seconds = f"{strategy.load_verb} {arm.name}", seconds_left
            status.accepted = True
        started = time.monotonic()
        with blaming(arm):
            loaded[arm.id] = _load(driver, arm, checksums)
        load_seconds[arm.name] = time.monotonic() - started

    # The choice is made again, now that the size of the data is known.
    record = replace(
        choose_schedules(),
        client=driver.client,
        data_bytes=plan.data_bytes,
        table_checksums={
            arm.name: without_order(checksums.get(LOADED, {}).get(arm.name, {}))
            for arm in plan.data_owners
        },
        snapshot_checksums=checksums,
        load_seconds=load_seconds,
    )
    return Bench(driver, record, loaded), footprints


def sweep(plan: Plan, workspace: Workspace, journal: Journal, driver_type: type[Driver]) -> None:
    gc.disable()
    if plan.reach:
        tracing = Tracing(plan, plan.reach, journal)
        if tracing.is_needed:
            tracing.run(*_loaded_bench(plan, workspace, journal, driver_type))
        tracing.report()
        return
    strategy, budget = strategy_of(plan), plan.options.budget
    deadline = time.monotonic() + budget if budget and plan.sizes_itself else math.inf
    round_seconds = strategy.round_seconds()
    measuring_seconds = strategy.measuring_seconds(plan.rounds_done)
    bench, footprints = _loaded_bench(plan, workspace, journal, driver_type)
    record = bench.schedules
    # A resumed run keeps its quotas, or the remaining arms of a round would get other work.
    if isinstance(bench.driver, SlicingDriver) and not plan.earlier:
        journal.show_step("sizing the tests", measuring_seconds)
        record = find_quotas(bench, bench.driver, footprints, deadline)
    journal.write("schedule.json", record)
    _measure(bench, record, round_seconds, deadline)
