"""This module is the native engine as the round loop sees it: its driver and its sessions."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, replace

from pgbenchctl.engines.native.driver import tables
from pgbenchctl.engines.native.driver.assignment import Assignment, uses_up_rows
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.diagnostics.explain import ExplainOutput
from pgbenchctl.model.plan import PlannedArm
from pgbenchctl.model.schedule import Quota
from pgbenchctl.model.suite.base import LOADED, SnapshotName, Test
from pgbenchctl.model.suite.statements import StatementData, StatementSuite, StatementTest
from pgbenchctl.runner.clients import values
from pgbenchctl.runner.clients.events import EventMaker, as_text
from pgbenchctl.runner.cluster import query_plans, sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Analyzer, Measurement, Prepared, Session, SlicingDriver
from pgbenchctl.runner.host import cores
from pgbenchctl.runner.lineup import Lineup
from pgbenchctl.runner.native.pool import ClientPool
from pgbenchctl.runner.native.trial import SHORTEST_CROWD_SLICE_SECONDS, trial_of

# Before EXPLAIN, a statement that takes longer has little to gain from warming up.
_LONGEST_WARM_UP_SECONDS = 5
# With the buffers filled, a test has only the CPU's caches left to warm.
_WARM_UP_SLICES = 4
# To dirty every page writes this share of the data's size as WAL.
_WAL_OF_THE_WARM_UP = 0.15


@dataclass
class NativeSession(Session):
    driver: "NativeDriver"

    def __post_init__(self) -> None:
        self._pool = ClientPool()
        self._dirtied = False
        self._rows_taken = 0
        self._rows_seed: str | None = None

    def _start(self) -> None:
        plan, dataset = self.driver.plan, self.driver.dataset
        if self.cached:
            tables.fill_buffers(self.shuffled_servers(), dataset)
        if plan.loads > 1:
            self.on_all(lambda server: tables.analyze(server, dataset))
        conninfos = {server.arm.id: server.conninfo for server in self.shuffled_servers()}
        self._pool.connect(conninfos, plan.options.clients)
        if self.cached:
            # pg_prewarm cannot stand in for this: from 18 on, IO workers touch the pages for it.
            self._pool.warm({arm: list(tables.page_reads(dataset)) for arm in conninfos})

    def warm(self, test: Test) -> None:
        if not self._pool.is_open:
            self._start()
        if test.writes and self.cached and not self._dirtied:
            self._dirtied = True
            self.on_all(lambda server: tables.dirty_every_page(server, self.driver.dataset))

    def measure(self, test: Test, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        test = narrowed(test, StatementTest)
        if uses_up_rows(test):
            self._rows_seed = self._rows_seed or seed
        job = Assignment(
            test=test,
            dataset=self.driver.dataset,
            prepared=self.driver.plan.options.prepared,
            seed=seed,
            clients=clients,
            rows_seed=self._rows_seed or seed,
            rows_taken=self._rows_taken,
            most_warm_up_events=_WARM_UP_SLICES * quota.events_per_slice if self.cached else None,
        )
        trial = trial_of(Lineup(self, sql.SqlError), quota, self._pool, job, self.driver.journal)
        measured = trial.run()
        if uses_up_rows(test):
            self._rows_taken += trial.events_drawn
        return measured

    def analyzer(self, server: Server, test: Test, quota: Quota, held: ExitStack) -> Analyzer:
        """Prepare the statements as a client does. Each event is rolled back, to keep the rows."""
        connection = server.upkeep_connection()
        held.callback(connection.finish)
        # Only one table is used, so that its statements reach their generic plans.
        plan, dataset = self.driver.plan, replace(self.driver.dataset, tables=1)
        test = replace(narrowed(test, StatementTest), transaction=False)
        seed = plan.stream("analyze")
        rows = values.distinct_numbers(seed, dataset.rows, first=0, step=1)
        maker = EventMaker(test, dataset, plan.options.prepared, seed, existing_rows=rows)
        maker.prepare(connection)
        texts = {statement.label: statement.sql.format(n=1) for statement in test.statements}

        def next_event(options: str = query_plans.ANALYZE) -> dict[str, ExplainOutput]:
            event = maker.make_for_explain()
            statements = {label: (as_text(query), texts[label]) for label, query in event.items()}
            return query_plans.rolled_back(connection, options, statements)

        if self.cached:
            for statement in tables.page_reads(dataset):
                sql.query(connection, statement)
        deadline = time.monotonic() + _LONGEST_WARM_UP_SECONDS
        for _ in range(query_plans.EXECUTIONS_TO_SETTLE):
            next_event("ANALYZE" if time.monotonic() < deadline else "ANALYZE OFF")
        return next_event

    def close(self) -> None:
        self._pool.close()


class NativeDriver(SlicingDriver):
    session_type = NativeSession
    plants_slowdowns = True

    @property
    def dataset(self) -> StatementData:
        return narrowed(self.plan.suite.dataset, StatementData)

    def prepare(self, server: Server, snapshot: SnapshotName) -> Prepared:
        with sql.libpq_errors():
            if snapshot == LOADED:
                tables.load(server, self.plan, self.dataset)
            else:
                with cores.sharing(server.core, [server.admin.backend_pid]):
                    tables.age(server, self.plan, narrowed(self.plan.suite, StatementSuite))
        server.query("VACUUM (ANALYZE, INDEX_CLEANUP ON)")
        return Prepared()

    def recipe(self, arm: PlannedArm, snapshot: SnapshotName) -> object:
        return replace(narrowed(self.plan.suite, StatementSuite), tests=())

    def shortest_slice_seconds(self, clients: int) -> float:
        return SHORTEST_CROWD_SLICE_SECONDS

    def most_events(self, test: Test, clients: int) -> int | None:
        if not uses_up_rows(narrowed(test, StatementTest)):
            return None
        # A third of the rows is shared out among the client counts.
        rows = self.dataset.rows * self.dataset.tables
        return max(1, rows // (3 * clients * len(self.plan.options.clients)))

    def warm_up_wal_bytes(self) -> int:
        return int(self.plan.data_bytes * _WAL_OF_THE_WARM_UP)
