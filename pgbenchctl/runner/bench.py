"""The bench starts arms on fresh copies of a snapshot, and keeps them up through failing tests."""

from __future__ import annotations

import random
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from pgbenchctl.model.plan import PlannedArm
from pgbenchctl.model.schedule import Case, Quota, Schedule, ScheduleRecord
from pgbenchctl.model.suite.base import SnapshotName, Test
from pgbenchctl.runner.cluster import maintenance
from pgbenchctl.runner.cluster.layouts import Layouts
from pgbenchctl.runner.cluster.marks import Marks
from pgbenchctl.runner.cluster.server import Server, StartError
from pgbenchctl.runner.cluster.slots import Restore, Slot, restore
from pgbenchctl.runner.cluster.snapshots import Snapshots
from pgbenchctl.runner.driver import Driver, Measurement, SequenceSession, Session
from pgbenchctl.runner.errors import DiskFullError, RunError, blaming
from pgbenchctl.runner.host import hardware
from pgbenchctl.runner.host.capacity import Footprint
from pgbenchctl.runner.schedule import PAUSED
from pgbenchctl.runner.strategies import strategy_of

Quotas = dict[Case, Quota]
# The steps of a sequence get this quota, since they bring their own sizes.
UNSIZED = Quota(0, 0, pinned=False)


@dataclass(frozen=True)
class Turn:
    """A Turn has arms that are up together, and their tests. Its samples are committed as one."""

    round_number: int
    schedule: Schedule
    arms: list[PlannedArm]
    tests: list[Test]
    # All of the round's random orders are drawn from this.
    order: random.Random

    @property
    def name(self) -> str:
        part = self.arms[0].id if self.schedule is Schedule.SERIAL else self.schedule
        return f"round-{self.round_number:04}-{part}"


class Bench:
    """A Bench holds all that the rounds need once the data is loaded."""

    def __init__(
        self,
        driver: Driver,
        record: ScheduleRecord,
        loads: dict[str, Snapshots],
        footprints: list[Footprint],
    ) -> None:
        """`loads` has the snapshots of each arm that was loaded, by its id."""
        self.footprints = footprints
        self.driver = driver
        self.plan, self.workspace, self.journal = driver.plan, driver.workspace, driver.journal
        self.strategy = strategy_of(self.plan)
        self.schedules = record
        self.quotas: Quotas = {}
        # Both of these are by arm id. Room is made for the WAL before an arm's writes.
        self.snapshots = {arm.id: loads[self.plan.data_owner(arm).id] for arm in self.plan.arms}
        self.wal_bytes: dict[str, int] = {}
        self.slots = [Slot(self.workspace, number) for number in range(len(self.plan.arms))]
        self.layouts = Layouts(self.plan, self.workspace, driver.setup_text)
        # By id, these arms run their instrumented builds.
        self.marks: dict[str, Marks] = {}
        # Once a screening has chosen these tests, the rounds have no others.
        self.suspects: set[str] | None = None

    def adopt(self, record: ScheduleRecord) -> None:
        """Set the bench up for the recorded work."""
        self.plan.record_writing_tests(record.writing_tests)
        self.wal_bytes = record.wal_bytes
        self.quotas = {(quota.test, quota.clients): quota for quota in record.quotas}

    def window_seconds(self) -> float:
        """Return how long the windows of one round should take, on all arms together."""
        windows = (quota.window for quota in self.quotas.values() if quota.window)
        return sum(window.expected_seconds(arm.id) for window in windows for arm in self.plan.arms)

    def turns(self, number: int) -> list[Turn]:
        """Return the turns of a round: one for its interleaved tests, then one for each arm."""
        order = self.plan.random("order", number)
        tests = self.strategy.tests_in_order(order)
        if self.suspects:
            tests = [test for test in tests if test.name in self.suspects]
        interleaved = [test for test in tests if self.schedules.of(test) is Schedule.INTERLEAVED]
        serial = [test for test in tests if self.schedules.of(test) is not Schedule.INTERLEAVED]
        arms = self.plan.arms_in_turn(number)
        turns = [Turn(number, Schedule.INTERLEAVED, arms, interleaved, order)]
        turns += [Turn(number, Schedule.SERIAL, [arm], serial, order) for arm in arms]
        return [turn for turn in turns if turn.tests]

    def stages(self, turn: Turn) -> Iterator[Stage]:
        """Yield a stage for each snapshot, and stop it before the next one."""
        for snapshot in self.plan.snapshots:
            stage = Stage(self, turn, snapshot)
            try:
                yield stage
            finally:
                stage.stop()


class Stage:
    """A Stage is the arms of one turn on one snapshot. They start when a test first needs them."""

    def __init__(self, bench: Bench, turn: Turn, snapshot: SnapshotName) -> None:
        self.bench = bench
        self.turn = turn
        self._snapshot = snapshot
        self.tests = [test for test in turn.tests if test.snapshot == snapshot]
        self._writes = any(test.writes for test in self.tests)
        self._servers: list[Server] = []
        self._session: Session | None = None
        self._is_spoilt = False
        # The servers that are up have this config of a test.
        self._config: dict[str, str] = {}

    def cases(self) -> list[tuple[Test, int]]:
        """Return each test with each number of clients, in the order that they run."""
        return [(test, count) for test in self.tests for count in self.bench.plan.options.clients]

    def _shuffled_arms(self) -> list[PlannedArm]:
        return self.turn.order.sample(self.turn.arms, len(self.turn.arms))

    def _stays_in_buffers(self) -> bool:
        """Tell if no test uses the data files, so that it cannot matter where those lie."""
        bench = self.bench
        if self.turn.schedule is Schedule.SERIAL:
            return False
        if any(test.config or bench.driver.reads_files(test) for test in self.tests):
            return False
        return all(bench.plan.data_bytes < own.shared_buffers for own in bench.footprints)

    def _start(self) -> Session:
        bench = self.bench
        slots = {arm.id: bench.slots[place] for place, arm in enumerate(self._shuffled_arms())}
        wal_bytes = bench.wal_bytes if self._writes else {}
        restores = [
            Restore(
                slots[arm.id], bench.snapshots[arm.id][self._snapshot], wal_bytes.get(arm.id, 0)
            )
            for arm in self._shuffled_arms()
        ]
        restore(bench.workspace, restores, may_mend=self._stays_in_buffers(), writes=self._writes)
        overrides = self._config | (PAUSED if self.turn.schedule is Schedule.INTERLEAVED else {})
        # The arms start together, so that none has first pick of the memory that was just freed.
        for arm in self.turn.arms:
            data, log = slots[arm.id].data, bench.journal.log_path(arm.id)
            marks, port = bench.marks.get(arm.id), bench.driver.tcp_port
            program = marks.program if marks else bench.layouts.program(arm)
            server = Server(bench.workspace, arm, data, log, overrides, program, port, marks)
            self._servers.append(server)
        for server in self._servers:
            with blaming(server.arm):
                try:
                    server.connect()
                except StartError as error:
                    subject = f"arm {server.arm.name} did not start"
                    if self._config:
                        subject += f" with a test's config of {', '.join(self._config)}"
                    raise RunError(f"{subject}. Its server said:\n{error}") from None
        cached = not bench.schedules.io_bound
        return bench.driver.session_type(bench.driver, self._servers, self.turn.order, cached)

    def _session_for(self, test: Test) -> Session:
        """Return the session, which starts afresh if it is spoilt or has another config."""
        if self._is_spoilt or test.config != self._config:
            self.stop()
        self._config = test.config
        self._session = self._session or self._start()
        return self._session

    def _watched(self, test: Test, clients: int, quota: Quota) -> AbstractContextManager[None]:
        """Let the supervisor watch the block. A sequence's steps are long, and show themselves."""
        if self.bench.strategy.cumulative:
            return nullcontext()
        servers = {server.arm.name: server.conninfo for server in self._servers}
        expected = sum(quota.expected_seconds(server.arm.id) for server in self._servers)
        return self.bench.journal.board.posted(test.name, clients, servers, expected)

    def ready_for(self, test: Test) -> Session:
        """Return the session, with its servers started and warm."""
        session = self._session_for(test)
        with self._watched(test, 0, UNSIZED):
            session.warm(test)
        return session

    def measure(self, test: Test, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        session = self._session_for(test)
        try:
            with self._watched(test, clients, quota):
                session.warm(test)
                while session.take_answers(test, quota):
                    # A test may count on finding the data as it was loaded.
                    self.stop()
                    session = self._session_for(test)
                    session.warm(test)
                    # The pilot takes every pass that it needs, and a round takes one.
                    if quota.seconds_per_event:
                        break
                measured = session.measure(test, clients, quota, seed)
                # A window leaves each arm with other data, since it goes by the clock.
                is_spoilt = session.is_spoilt_by(test, measured) or bool(quota.window)
        except RunError as error:
            measured = {arm.id: Measurement(invalid=error.message) for arm in self.turn.arms}
            is_spoilt = True
        self._conclude(measured)
        self._is_spoilt = is_spoilt and not self.bench.strategy.cumulative
        return measured

    def drain(self) -> dict[str, Measurement]:
        """Measure the vacuum and checkpoint that clear up after the stage's writes."""
        # A round has one drain, which cannot stand for several sets of data.
        is_wanted = self.bench.driver.drains and len(self.bench.plan.suite.lineages) == 1
        if not (is_wanted and self._session and self._writes) or self._is_spoilt:
            return {}
        if not self.bench.strategy.drains_in(self.turn.round_number):
            return {}
        if isinstance(self._session, SequenceSession):
            drained = self._session.drain()
        else:
            servers = self._session.shuffled_servers()
            drained = {server.arm.id: maintenance.drain(server) for server in servers}
        self._conclude(drained)
        return drained

    def _conclude(self, measured: dict[str, Measurement]) -> None:
        """Attribute the host's counters to the arms, and end the run if the disk is full."""
        for measurement in measured.values():
            hardware.attribute(measurement.counters, alone=self.turn.schedule is Schedule.SERIAL)
        if self.bench.driver.survives_a_full_disk:
            return
        errors = [measurement.invalid for measurement in measured.values() if measurement.invalid]
        logs = [server.log() for server in self._servers] if errors else []
        if self.bench.workspace.disk_is_full(errors + logs):
            raise DiskFullError

    def stop(self) -> None:
        self._is_spoilt = False
        if self._session:
            self._session.close()
            self._session = None
        while self._servers:
            server = self._servers.pop()
            server.discard()
            if self.bench.strategy.cumulative:
                # The cluster may have filled the disk, and the samples need room.
                shutil.rmtree(server.data, ignore_errors=True)
