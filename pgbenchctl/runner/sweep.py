"""This module takes one plan from start to end: checks, load, pilot and rounds."""

import gc
import math
import time
from dataclasses import replace

from pgbenchctl.model.plan import Plan, Timing
from pgbenchctl.model.schedule import ScheduleRecord
from pgbenchctl.runner import preflight, resume, schedule, timings
from pgbenchctl.runner.bench import Bench
from pgbenchctl.runner.cluster.snapshots import initdb
from pgbenchctl.runner.driver import Driver, SlicingDriver
from pgbenchctl.runner.explain.procedure import explain
from pgbenchctl.runner.host import cgroups, mounts
from pgbenchctl.runner.host.capacity import LOADING_WAL_BYTES, Capacity, Footprint
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.loading.loads import Loads
from pgbenchctl.runner.reach.tracing import Tracing
from pgbenchctl.runner.rounds import run_rounds
from pgbenchctl.runner.sizing.calibration import calibrate
from pgbenchctl.runner.sizing.quotas import find_quotas
from pgbenchctl.runner.strategies import SlicedRounds, strategy_of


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
        if window_seconds := bench.window_seconds():
            round_seconds = window_seconds + SlicedRounds(plan).seconds_beside_windows()
        run_rounds(bench, numbers, round_seconds, deadline)


def _loads_at_once(
    driver: Driver, capacity: Capacity, footprints: list[Footprint], spare_disk: int
) -> int:
    """Return how many arms may be loaded side by side."""
    plan = driver.plan
    # A setup that acts beyond its cluster could get in its own way.
    is_contained = all(driver.recipe(arm, name) for arm in plan.arms for name in plan.snapshots)
    if not is_contained or capacity.why_not_together(footprints):
        return 1
    return min(cgroups.usable_cpus(), 1 + spare_disk // LOADING_WAL_BYTES)


def _loaded_bench(
    plan: Plan, workspace: Workspace, journal: Journal, driver_type: type[Driver]
) -> Bench:
    """Check the host and the arms, and load the data."""
    strategy = strategy_of(plan)
    with journal.changed_status() as status:
        status.step, status.rounds_done = "checking the arms", plan.rounds_done
    capacity = preflight.check_host(plan, workspace, journal)
    driver = driver_type(plan, workspace, journal)
    loads = Loads(driver)
    journal.show_step("checking the arms", strategy.seconds_left(loads.share_left()))
    initdb(workspace, plan.data_owners)
    footprints = [preflight.check_arm(driver, capacity, arm) for arm in plan.arms]

    def choose_schedules() -> ScheduleRecord:
        if plan.earlier:
            resume.check_memory(plan.earlier.schedule, capacity, footprints)
            return plan.earlier.schedule
        return schedule.choose(capacity, footprints)

    disk_bytes = strategy.disk_bytes(choose_schedules(), footprints)
    capacity.check_disk(disk_bytes)
    with journal.changed_status() as status:
        status.accepted = True
    # Tuning stops the weekly trim. No disk but the provisioned one is ours to trim.
    if plan.host.mount_point and not plan.reach:
        journal.show_step("trimming the disk", strategy.seconds_left(loads.share_left()))
        mounts.trim(plan.host.mount_point)
    guessed, began = strategy.guessed_load_seconds(), time.monotonic()
    loads.run(_loads_at_once(driver, capacity, footprints, capacity.disk - disk_bytes))
    if loads.share_loaded == 1 and not plan.reach:
        timings.note(plan, "load", Timing(guessed, time.monotonic() - began))
    # The choice is made again, now that the size of the data is known.
    record = loads.recorded(replace(choose_schedules(), client=driver.client))
    return Bench(driver, record, loads.snapshots, footprints)


def sweep(plan: Plan, workspace: Workspace, journal: Journal, driver_type: type[Driver]) -> None:
    gc.disable()
    if plan.reach:
        tracing = Tracing(plan, plan.reach, journal)
        if tracing.is_needed:
            tracing.run(_loaded_bench(plan, workspace, journal, driver_type))
        tracing.report()
        return
    strategy, budget = strategy_of(plan), plan.options.budget
    deadline = time.monotonic() + budget if budget and plan.sizes_itself else math.inf
    # The guesses come before the load, as the next run's will, since a load can change them.
    guessed, round_seconds = strategy.guessed_round_seconds(), strategy.round_seconds()
    measuring_seconds = strategy.measuring_seconds(plan.rounds_done)
    bench = _loaded_bench(plan, workspace, journal, driver_type)
    record, began = bench.schedules, time.monotonic()
    # A resumed run keeps its quotas, or the remaining arms of a round would get other work.
    if isinstance(bench.driver, SlicingDriver) and not plan.earlier:
        journal.show_step("sizing the tests", min(measuring_seconds, max(0, deadline - began)))
        record = find_quotas(bench, bench.driver, deadline)
    journal.write("schedule.json", record)
    _measure(bench, record, round_seconds, deadline)
    # Only these runs have as many rounds, of the length that was guessed, as were expected.
    is_usual = not (plan.sizes_itself or plan.has_windows or plan.options.calibration_rounds)
    if is_usual and not (plan.explain or plan.earlier):
        seconds = (time.monotonic() - began) * round_seconds / measuring_seconds
        timings.note(plan, "round", Timing(guessed, seconds))
