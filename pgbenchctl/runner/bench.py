"""Brings arms up on fresh copies of a snapshot, and keeps them up through failing tests."""

from __future__ import annotations

import random
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field

from pgbenchctl.runner.cluster import drain as upkeep
from pgbenchctl.runner.cluster.layouts import Layouts
from pgbenchctl.runner.cluster.server import Server, StartError
from pgbenchctl.runner.cluster.snapshots import Slot, Snapshot, restore
from pgbenchctl.runner.driver import Driver, Measurement, Quota, SequenceSession, Session
from pgbenchctl.runner.errors import DiskFullError, RunError
from pgbenchctl.runner.host import capacity, hardware
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.plan import Arm, Json, Plan
from pgbenchctl.runner.schedule import INTERLEAVED, PAUSED, SERIAL, Schedule


@dataclass(frozen=True)
class Turn:
    """Arms that are up together, and the tests that they run. Its samples commit as one."""

    schedule: str
    arms: list[Arm]
    tests: list[Json]

    def name(self, round_number: int) -> str:
        part = INTERLEAVED if self.schedule == INTERLEAVED else self.arms[0].id
        return f"round-{round_number:04}-{part}"


@dataclass
class Bench:
    plan: Plan
    workspace: Workspace
    journal: Journal
    driver: Driver
    schedule: Schedule
    # By arm id and snapshot name.
    snapshots: dict[tuple[str, str], Snapshot]
    slots: list[Slot]
    layouts: Layouts
    # By arm id: the WAL to make room for before its writes.
    wal_bytes: dict[str, int] = field(default_factory=dict)

    def turns(self, round_number: int, order: random.Random) -> list[Turn]:
        """The turns of one round. Reads come first, in any order; writes keep the suite's."""
        plan = self.plan
        reads = [test for test in plan.tests if not test["writes"]]
        tests = order.sample(reads, len(reads)) + [test for test in plan.tests if test["writes"]]
        if plan.steps:
            tests = plan.tests
        interleaved = [test for test in tests if self.schedule.of(test) == INTERLEAVED]
        serial = [test for test in tests if self.schedule.of(test) == SERIAL]
        arms = plan.arms_in_turn(round_number)
        turns = [Turn(INTERLEAVED, arms, interleaved), *(Turn(SERIAL, [a], serial) for a in arms)]
        return [turn for turn in turns if turn.tests]

    def stages(self, turn: Turn, order: random.Random) -> Iterator[Stage]:
        """One stage for each snapshot. Each is stopped before the next is handed out."""
        for snapshot in self.plan.snapshots:
            stage = Stage(self, turn, snapshot, order)
            try:
                yield stage
            finally:
                stage.stop()


class Stage:
    """The arms of one turn on one snapshot. They start when the first test needs them."""

    def __init__(self, bench: Bench, turn: Turn, snapshot: str, order: random.Random) -> None:
        self._bench = bench
        self._turn = turn
        self._snapshot = snapshot
        self._order = order
        self.arms = turn.arms
        self.tests = [test for test in turn.tests if test["snapshot"] == snapshot]
        self._writes = any(test["writes"] for test in self.tests)
        self._servers: list[Server] = []
        self._session: Session | None = None

    def _shuffled_arms(self) -> list[Arm]:
        return self._order.sample(self._turn.arms, len(self._turn.arms))

    def _start(self) -> Session:
        bench = self._bench
        slots = {
            arm.id: slot for arm, slot in zip(self._shuffled_arms(), bench.slots, strict=False)
        }
        wal_bytes = bench.wal_bytes if self._writes else {}
        orders = [
            (slots[arm.id], bench.snapshots[arm.id, self._snapshot], wal_bytes.get(arm.id, 0))
            for arm in self._shuffled_arms()
        ]
        restore(bench.workspace, orders)
        overrides = PAUSED if self._turn.schedule == INTERLEAVED else {}
        # Together, so that no arm has first pick of the memory that the last round freed.
        for arm in self._turn.arms:
            data, log = slots[arm.id].data, bench.journal.log_path(arm.id)
            program = bench.layouts.program(arm)
            port = bench.driver.tcp_port
            self._servers.append(Server(bench.workspace, arm, data, log, overrides, program, port))
        for server in self._servers:
            try:
                server.connect()
            except StartError as error:
                message = f"arm {server.arm.name} did not start. Its server said:\n{error}"
                raise RunError(message) from None
        return bench.driver.session(self._servers, self._order, not bench.schedule.io_bound)

    def ready_for(self, test: Json) -> list[Server]:
        """The turn's servers, up and warm."""
        self._session = self._session or self._start()
        self._session.warm(test)
        return list(self._servers)

    def measure(self, test: Json, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        self._session = self._session or self._start()
        try:
            self._session.warm(test)
            measured = self._session.measure(test, clients, quota, seed)
        except RunError as error:
            measured = {arm.id: Measurement(invalid=error.message) for arm in self._turn.arms}
        self._conclude(measured)
        if any(each.invalid for each in measured.values()) and not self._bench.plan.steps:
            # A server may have crashed, or done less work than the others: start afresh.
            self.stop()
        return measured

    def drain(self) -> dict[str, Measurement]:
        if not self._session or not self._writes:
            return {}
        if isinstance(self._session, SequenceSession):
            drained = self._session.drain()
        else:
            servers = self._order.sample(self._servers, len(self._servers))
            drained = {server.arm.id: upkeep.drain(server) for server in servers}
        self._conclude(drained)
        return drained

    def _conclude(self, measured: dict[str, Measurement]) -> None:
        for each in measured.values():
            hardware.attribute(each.counters, alone=self._turn.schedule == SERIAL)
        if self._bench.driver.survives_a_full_disk:
            return
        errors = [each.invalid for each in measured.values() if each.invalid]
        logs = [server.log() for server in self._servers] if errors else []
        if capacity.disk_is_full(self._bench.workspace.clusters, errors + logs):
            raise DiskFullError

    def stop(self) -> None:
        if self._session:
            self._session.close()
            self._session = None
        while self._servers:
            server = self._servers.pop()
            server.discard()
            if self._bench.plan.steps:
                # Its samples may need the room.
                shutil.rmtree(server.data, ignore_errors=True)
