"""The native engine, as the round loop sees it."""

from __future__ import annotations

import random
from collections.abc import Callable

from pgbenchctl.engines.native.driver import loader, warmup
from pgbenchctl.engines.native.driver.client import Assignment, Client
from pgbenchctl.engines.native.driver.clients import Crowd, Solo, Team
from pgbenchctl.engines.native.driver.plans import NativeAnalyzer
from pgbenchctl.engines.native.driver.trial import Trial
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement, Quota
from pgbenchctl.runner.host import threads
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.plan import Json, Plan


def _uses_up_rows(test: Json) -> bool:
    return any(p["kind"] == "existing" for each in test["statements"] for p in each["parameters"])


class NativeDriver:
    client = "native"
    suspends_writes = False
    tcp_port: int | None = None
    survives_a_full_disk = False

    def __init__(self, plan: Plan, workspace: Workspace, journal: Journal) -> None:
        self.plan = plan
        self.journal = journal

    def check(self, server: Server) -> None:
        """Any server can run the suites."""

    def prepare(self, server: Server, snapshot: str) -> dict[str, str]:
        loader.prepare(server, self.plan, snapshot)
        return {}

    def team_slice_seconds(self, clients: int) -> float:
        return 0.05

    def fewest_events(self, test: Json, clients: int) -> int:
        return 1

    def most_events(self, test: Json, clients: int) -> int | None:
        if not _uses_up_rows(test):
            return None
        dataset = self.plan.suite["dataset"]
        rows: int = dataset["rows"] * dataset["tables"]
        return max(1, rows // (3 * clients * len(self.plan.clients)))

    def warm_up_wal_bytes(self) -> int:
        return self.plan.data_bytes

    def session(self, servers: list[Server], order: random.Random, cached: bool) -> NativeSession:
        return NativeSession(self, servers, order, cached)

    def analyzer(self, server: Server, test: Json, quota: Quota, cached: bool) -> NativeAnalyzer:
        return NativeAnalyzer(self.plan, server, test, cached)


class NativeSession:
    def __init__(
        self, driver: NativeDriver, servers: list[Server], order: random.Random, cached: bool
    ) -> None:
        self._cached = cached
        self._driver = driver
        self._plan = driver.plan
        self._dataset = driver.plan.suite["dataset"]
        self._servers = servers
        self._order = order
        # By the number of clients that each has.
        self._teams: dict[int, Team] = {}
        self._dirtied = False
        self._rows_taken = 0
        self._rows_seed: str | None = None

    def _shuffled(self) -> list[Server]:
        return self._order.sample(self._servers, len(self._servers))

    def _on_all(self, chore: Callable[[Server, Json], None]) -> None:
        threads.for_each(lambda server: chore(server, self._dataset), self._shuffled())

    def _connect(self) -> None:
        if self._cached:
            self._on_all(warmup.fill_buffers)
        if self._plan.loads > 1:
            self._on_all(warmup.analyze)
        conninfos = {server.arm.id: server.conninfo for server in self._shuffled()}
        most = max(self._plan.clients)
        if most > 1:
            self._teams[most] = Crowd(conninfos, most)
        if 1 in self._plan.clients:
            self._teams[1] = Solo(conninfos)
        for size, team in self._teams.items() if self._cached else []:
            for server in self._shuffled():
                team.call(size, Client.lift_timeouts, server.arm.id, True)
                for statement in warmup.touching(self._dataset):
                    team.call(size, Client.execute, server.arm.id, statement)

    def warm(self, test: Json) -> None:
        if not self._teams:
            self._connect()
        if test["writes"] and self._cached and not self._dirtied:
            self._dirtied = True
            self._on_all(warmup.dirty_every_page)

    def measure(self, test: Json, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        if _uses_up_rows(test):
            self._rows_seed = self._rows_seed or seed
        job = Assignment(
            test=test,
            dataset=self._dataset,
            prepared=self._plan.prepared,
            seed=seed,
            clients=clients,
            rows_seed=self._rows_seed or seed,
            rows_taken=self._rows_taken,
        )
        team = self._teams[1 if clients == 1 else max(self._teams)]
        trial = Trial(team, self._servers, job, quota, self._order)
        measured = trial.run(self._driver.journal)
        if _uses_up_rows(test):
            self._rows_taken += trial.events_drawn
        return measured

    def close(self) -> None:
        for team in self._teams.values():
            team.close()
