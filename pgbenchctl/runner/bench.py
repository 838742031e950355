"""The bench starts arms on fresh copies of a snapshot, and keeps them up through failing tests."""

from __future__ import annotations

import random
import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.model.plan import PlannedArm
from pgbenchctl.model.schedule import Quota, Schedule, Schedules
from pgbenchctl.model.suite.base import SnapshotName, Test
from pgbenchctl.runner.cluster import maintenance
from pgbenchctl.runner.cluster.layouts import Layouts
from pgbenchctl.runner.cluster.server import Server, StartError
from pgbenchctl.runner.cluster.snapshots import Slot, Snapshot, restore
from pgbenchctl.runner.driver import Driver, Measurement, SequenceSession, Session
from pgbenchctl.runner.errors import DiskFullError, RunError, blaming
from pgbenchctl.runner.host import hardware
from pgbenchctl.runner.schedule import PAUSED
from pgbenchctl.runner.strategies import strategy_of

# The keys are a test's name and a number of clients.
Quotas = dict[tuple[str, int], Quota]
# The steps of a sequence get this quota, since they bring their own sizes.
UNSIZED = Quota(0, 0, pinned=False)


@dataclass(frozen=True)
class Turn:
    """A Turn has arms that are up together, and their tests. Its samples are committed as one."""

    round_number: int
    schedule: Schedule
    arms: list[PlannedArm]
    tests: list[Test]

    @property
    def name(self) -> str:
        part = self.arms[0].id if self.schedule is Schedule.SERIAL else self.schedule
        return f"round-{self.round_number:04}-{part}"


class Bench:
    """A Bench holds all that the rounds need once the data is loaded."""

    def __init__(
        self,
        driver: Driver,
        schedules: Schedules,
        snapshots: dict[str, dict[SnapshotName, Snapshot]],
    ) -> None:
        self.driver = driver
        self.plan, self.workspace, self.journal = driver.plan, driver.workspace, driver.journal
        self.strategy = strategy_of(self.plan)
        self.schedules = schedules
        # Both of these are by arm id. Room is made for the WAL before an arm's writes.
        self.snapshots = snapshots
        self.wal_bytes: dict[str, int] = {}
        self.slots = [Slot(self.workspace, number) for number in range(len(self.plan.arms))]
        self.layouts = Layouts(self.plan, self.workspace)

    def turns(self, number: int, order: random.Random) -> list[Turn]:
        """Return the turns of a round: one for its interleaved tests, then one for each arm."""
        tests = self.strategy.tests_in_order(order)
        interleaved = [test for test in tests if self.schedules.of(test) is Schedule.INTERLEAVED]
        serial = [test for test in tests if self.schedules.of(test) is Schedule.SERIAL]
        arms = self.plan.arms_in_turn(number)
        turns = [Turn(number, Schedule.INTERLEAVED, arms, interleaved)]
        turns += [Turn(number, Schedule.SERIAL, [arm], serial) for arm in arms]
        return [turn for turn in turns if turn.tests]

    def stages(self, turn: Turn, order: random.Random) -> Iterator[Stage]:
        """Yield a stage for each snapshot, and stop it before the next one."""
        for snapshot in self.plan.snapshots:
            stage = Stage(self, turn, snapshot, order)
            try:
                yield stage
            finally:
                stage.stop()


class Stage:
    """A Stage is the arms of one turn on one snapshot. They start when a test first needs them."""

    def __init__(
        self, bench: Bench, turn: Turn, snapshot: SnapshotName, order: random.Random
    ) -> None:
        self._bench = bench
        self._schedule = turn.schedule
        self._snapshot = snapshot
        self._order = order
        self.arms = turn.arms
        self.tests = [test for test in turn.tests if test.snapshot == snapshot]
        self._writes = any(test.writes for test in self.tests)
        self._servers: list[Server] = []
        self._session: Session | None = None

    def cases(self) -> list[tuple[Test, int]]:
        """Return each test with each number of clients, in the order that they run."""
        return [(test, count) for test in self.tests for count in self._bench.plan.options.clients]

    def _shuffled_arms(self) -> list[PlannedArm]:
        return self._order.sample(self.arms, len(self.arms))

    def _start(self) -> Session:
        bench = self._bench
        slots = {
            arm.id: slot for arm, slot in zip(self._shuffled_arms(), bench.slots, strict=False)
        }
        wal_bytes = bench.wal_bytes if self._writes else {}
        copies = [
            (slots[arm.id], bench.snapshots[arm.id][self._snapshot], wal_bytes.get(arm.id, 0))
            for arm in self._shuffled_arms()
        ]
        restore(bench.workspace, copies)
        overrides = PAUSED if self._schedule is Schedule.INTERLEAVED else {}
        # The arms start together, so that none has first pick of the memory that was just freed.
        for arm in self.arms:
            data, log = slots[arm.id].data, bench.journal.log_path(arm.id)
            program, port = bench.layouts.program(arm), bench.driver.tcp_port
            self._servers.append(Server(bench.workspace, arm, data, log, overrides, program, port))
        for server in self._servers:
            with blaming(server.arm):
                try:
                    server.connect()
                except StartError as error:
                    message = f"arm {server.arm.name} did not start. Its server said:\n{error}"
                    raise RunError(message) from None
        return bench.driver.session(self._servers, self._order, not bench.schedules.io_bound)

    def ready_for(self, test: Test) -> list[Server]:
        """Return the turn's servers, started and warm."""
        self._session = self._session or self._start()
        self._session.warm(test)
        return list(self._servers)

    def measure(self, test: Test, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        self._session = self._session or self._start()
        try:
            self._session.warm(test)
            measured = self._session.measure(test, clients, quota, seed)
        except RunError as error:
            measured = {arm.id: Measurement(invalid=error.message) for arm in self.arms}
        self._conclude(measured)
        failed = any(measurement.invalid for measurement in measured.values())
        if failed and not self._bench.strategy.cumulative:
            # A server may have crashed, or done less work than the others, so all start afresh.
            self.stop()
        return measured

    def drain(self) -> dict[str, Measurement]:
        """Measure the vacuum and checkpoint that clear up after the stage's writes."""
        if not self._session or not self._writes:
            return {}
        if isinstance(self._session, SequenceSession):
            drained = self._session.drain()
        else:
            servers = self._order.sample(self._servers, len(self._servers))
            drained = {server.arm.id: maintenance.drain(server) for server in servers}
        self._conclude(drained)
        return drained

    def _conclude(self, measured: dict[str, Measurement]) -> None:
        """Attribute the host's counters to the arms, and end the run if the disk is full."""
        for measurement in measured.values():
            hardware.attribute(measurement.counters, alone=self._schedule is Schedule.SERIAL)
        if self._bench.driver.survives_a_full_disk:
            return
        errors = [measurement.invalid for measurement in measured.values() if measurement.invalid]
        logs = [server.log() for server in self._servers] if errors else []
        if self._bench.workspace.disk_is_full(errors + logs):
            raise DiskFullError

    def stop(self) -> None:
        if self._session:
            self._session.close()
            self._session = None
        while self._servers:
            server = self._servers.pop()
            server.discard()
            if self._bench.strategy.cumulative:
                # The cluster may have filled the disk, and the samples need room.
                shutil.rmtree(server.data, ignore_errors=True)
