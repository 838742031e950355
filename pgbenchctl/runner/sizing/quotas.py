"""This module finds the work of each test, which schedule.json keeps for a resumed run."""

import shutil
import time
from dataclasses import asdict, replace

from pgbenchctl.model.schedule import Schedule, ScheduleRecord, TestQuota
from pgbenchctl.model.units import size_text
from pgbenchctl.runner.bench import Bench, Quotas
from pgbenchctl.runner.driver import SlicingDriver
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host.capacity import Footprint
from pgbenchctl.runner.sizing.pilot import Pilot
from pgbenchctl.runner.sizing.targets import size_for_target


def _wal_room(bench: Bench, footprints: list[Footprint], written: int) -> dict[str, int]:
    """Return by arm id how much WAL to make room for, if each arm writes so much in a round."""
    plan, wal = bench.plan, int(1.2 * written)
    if bench.schedules.writes.schedule is Schedule.SERIAL:
        return {footprint.arm.id: min(wal, footprint.max_wal_size) for footprint in footprints}
    reusable = plan.data_bytes + sum(bench.wal_bytes.values())
    if wal * len(plan.arms) > shutil.disk_usage(bench.workspace.clusters).free + reusable:
        raise RunError(
            f"too little disk: with checkpoints paused, a round writes "
            f"{size_text(wal)} of WAL for each arm",
            "lower --write-seconds or --transactions, or add --schedule serial",
        )
    return {arm.id: wal for arm in plan.arms}


def find_quotas(
    bench: Bench,
    driver: SlicingDriver,
    record: ScheduleRecord,
    footprints: list[Footprint],
    io_workers: bool,
    deadline: float,
) -> ScheduleRecord:
    """Run the pilot, and return the record with the work that each test is to do."""
    plan, began = bench.plan, time.monotonic()
    pilot = Pilot(bench, driver)
    pilot.run()
    plan.record_writing_tests(pilot.writing_tests())
    quotas, sizing = pilot.quotas(io_workers), None
    if plan.sizes_itself:
        bench.wal_bytes = _wal_room(bench, footprints, pilot.wal_bytes(quotas))
        quotas, sizing = size_for_target(bench, driver, quotas, deadline, time.monotonic() - began)
    return replace(
        record,
        sizing=sizing,
        writing_tests=[test.name for test in plan.tests if test.writes],
        wal_bytes=_wal_room(bench, footprints, pilot.wal_bytes(quotas)),
        quotas=[
            TestQuota(test=name, clients=clients, **asdict(quota))
            for (name, clients), quota in quotas.items()
        ],
    )


def adopt_quotas(bench: Bench, record: ScheduleRecord) -> Quotas:
    """Set the bench up for the recorded work, and return the quotas."""
    bench.plan.record_writing_tests(record.writing_tests)
    bench.wal_bytes = record.wal_bytes
    return {(quota.test, quota.clients): quota for quota in record.quotas}
