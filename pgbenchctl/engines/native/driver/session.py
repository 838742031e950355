"""This module is the native engine as the round loop sees it: its driver and its sessions."""

import random
from collections.abc import Callable

from pgbenchctl.engines.native.driver import loader, warmup
from pgbenchctl.engines.native.driver.client import Assignment, Client
from pgbenchctl.engines.native.driver.clients import Clients
from pgbenchctl.engines.native.driver.plans import NativeAnalyzer
from pgbenchctl.engines.native.driver.trial import Trial
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.schedule import Quota
from pgbenchctl.model.suite.base import SnapshotName, Test
from pgbenchctl.model.suite.statements import StatementData, StatementSuite, StatementTest
from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Analyzer, Measurement, Session, SlicingDriver, SlicingSession
from pgbenchctl.runner.host import processes, threads


def _uses_up_rows(test: Test) -> bool:
    return any(
        parameter.kind == "existing"
        for statement in narrowed(test, StatementTest).statements
        for parameter in statement.parameters
    )


class NativeDriver(SlicingDriver):
    plants_slowdowns = True

    @property
    def dataset(self) -> StatementData:
        return narrowed(self.plan.suite.dataset, StatementData)

    def prepare(self, server: Server, snapshot: SnapshotName) -> dict[str, str]:
        with sql.libpq_errors():
            if snapshot == "loaded":
                loader.load(server, self.plan, self.dataset)
            else:
                with processes.sharing_a_core([server.admin.backend_pid]):
                    loader.age(server, self.plan, narrowed(self.plan.suite, StatementSuite))
        server.query("VACUUM (ANALYZE, INDEX_CLEANUP ON)")
        return {}

    def shortest_slice_seconds(self, clients: int) -> float:
        return 0.05

    def most_events(self, test: Test, clients: int) -> int | None:
        if not _uses_up_rows(test):
            return None
        # A third of the rows is shared out among the client counts.
        rows = self.dataset.rows * self.dataset.tables
        return max(1, rows // (3 * clients * len(self.plan.options.clients)))

    def warm_up_wal_bytes(self) -> int:
        return self.plan.data_bytes

    def session(self, servers: list[Server], order: random.Random, cached: bool) -> Session:
        return NativeSession(self, servers, order, cached)

    def analyzer(self, server: Server, test: Test, quota: Quota, cached: bool) -> Analyzer:
        test = narrowed(test, StatementTest)
        return NativeAnalyzer(self.plan, self.dataset, server, test, cached)


class NativeSession(SlicingSession):
    def __init__(
        self, driver: NativeDriver, servers: list[Server], order: random.Random, cached: bool
    ) -> None:
        super().__init__(servers, order, cached)
        self._driver = driver
        # The key is their number. The largest group also serves every smaller count but 1.
        self._clients: dict[int, Clients] = {}
        self._dirtied = False
        self._rows_taken = 0
        self._rows_seed: str | None = None

    def _on_all(self, chore: Callable[[Server, StatementData], None]) -> None:
        threads.for_each(lambda server: chore(server, self._driver.dataset), self._shuffled())

    def _start(self) -> None:
        plan = self._driver.plan
        if self._cached:
            self._on_all(warmup.fill_buffers)
        if plan.loads > 1:
            self._on_all(warmup.analyze)
        conninfos = {server.arm.id: server.conninfo for server in self._shuffled()}
        if (most := max(plan.options.clients)) > 1:
            self._clients[most] = Clients(conninfos, most)
        if 1 in plan.options.clients:
            self._clients[1] = Clients(conninfos, 1)
        if not self._cached:
            return
        for count, clients in self._clients.items():
            for server in self._shuffled():
                clients.call(count, Client.lift_timeouts, server.arm.id, True)
                for statement in warmup.page_reads(self._driver.dataset):
                    clients.call(count, Client.execute, server.arm.id, statement)

    def warm(self, test: Test) -> None:
        if not self._clients:
            self._start()
        if test.writes and self._cached and not self._dirtied:
            self._dirtied = True
            self._on_all(warmup.dirty_every_page)

    def measure(self, test: Test, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        if _uses_up_rows(test):
            self._rows_seed = self._rows_seed or seed
        job = Assignment(
            test=narrowed(test, StatementTest),
            dataset=self._driver.dataset,
            prepared=self._driver.plan.options.prepared,
            seed=seed,
            clients=clients,
            rows_seed=self._rows_seed or seed,
            rows_taken=self._rows_taken,
        )
        group = self._clients[1 if clients == 1 else max(self._clients)]
        trial = Trial(group, self._servers, job, quota, self._order)
        measured = trial.run(self._driver.journal)
        if _uses_up_rows(test):
            self._rows_taken += trial.events_drawn
        return measured

    def close(self) -> None:
        for clients in self._clients.values():
            clients.close()
