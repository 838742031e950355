"""The Insert Benchmark, as the round loop sees it."""

from __future__ import annotations

import json
import random
from collections.abc import Callable
from contextlib import suppress

from pgbenchctl.engines.insert.driver import debt
from pgbenchctl.engines.insert.driver.plans import StepAnalyzer
from pgbenchctl.engines.insert.driver.trial import Trial
from pgbenchctl.runner.cluster import drain as upkeep
from pgbenchctl.runner.cluster import maintenance
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement, Quota
from pgbenchctl.runner.errors import DiskFullError, RunError
from pgbenchctl.runner.host import capacity
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.plan import Json, Plan

# Cheap on a billion rows, and the same in every version.
_CONTENT = """
    SELECT count(*), coalesce(sum((transactionid * cashregisterid + customerid + productid
        + price::bigint + ascii(right(data, 1)) + extract(epoch FROM dateandtime)::bigint)
        % 65521), 0)
    FROM pi{n}"""


class InsertDriver:
    client = "native"
    tcp_port: int | None = None
    survives_a_full_disk = True

    def __init__(self, plan: Plan, workspace: Workspace, journal: Journal) -> None:
        self.plan = plan
        self.workspace = workspace
        self.journal = journal

    def check(self, server: Server) -> None:
        """Any server can run it."""

    def prepare(self, server: Server, snapshot: str) -> dict[str, str]:
        """The load is its first step."""
        return {}

    def session(self, servers: list[Server], order: random.Random, cached: bool) -> Sequence:
        (server,) = servers
        return Sequence(self, server)

    def analyzer(self, server: Server, test: Json, quota: Quota, cached: bool) -> StepAnalyzer:
        return StepAnalyzer(self.plan, server, test)


class Sequence:
    """One arm's round. It ends with the first step that fails."""

    def __init__(self, driver: InsertDriver, server: Server) -> None:
        self._driver = driver
        self._dataset = driver.plan.suite["dataset"]
        self._server = server
        self._steps = driver.plan.steps
        # What the tables should hold, by the server's replies.
        self._rows = 0
        self._trial: Trial | None = None
        self._failure: str | None = None
        self._kills_before = self._kills()

    def _kills(self) -> int:
        limit = self._driver.workspace.memory_limit
        return limit.kills() if limit else 0

    def _cause(self, error: RunError | OSError) -> str:
        said = str(error)
        if capacity.disk_is_full(self._driver.workspace.clusters, [said, self._server.log()]):
            return DiskFullError().message
        if self._kills() > self._kills_before:
            return "the kernel killed a server process that went over --memory-limit"
        return said

    def _guarded(self, name: str, action: Callable[[], Measurement]) -> dict[str, Measurement]:
        arm = self._server.arm
        if self._failure:
            return {arm.id: Measurement(invalid=self._failure)}
        try:
            self._driver.journal.show_detail(f"{arm.name}, {name}", self._driver.plan)
            return {arm.id: action()}
        except (RunError, OSError) as error:
            self._failure = f"the round ended in {name}: {self._cause(error)}"
            # It may tell why, and a full disk has no room for a file of it.
            details = {"debt": self._trial.debt} if self._trial else {}
            return {arm.id: Measurement(invalid=self._failure, details=details)}

    def _step(self, seed: str) -> Measurement:
        before = {}
        if self._steps[0]["kind"] == "maintenance":
            tables = self._dataset["tables"]
            seconds = maintenance.maintain(self._server, self._steps.pop(0), tables)
            before = {"maintenance_seconds": seconds}
            debt.settled(self._server)
        self._trial = Trial(self._server, self._dataset, self._steps.pop(0), self._rows)
        measured, self._trial = self._trial.run(seed, self._driver.journal), None
        measured.details = {**measured.details, **before}
        self._rows += int(measured.counters["insert_rows"] - measured.counters["delete_rows"])
        return measured

    def _drain(self) -> Measurement:
        """Before the tables are read through, since autovacuum would go on meanwhile."""
        server, tables = self._server, range(1, self._dataset["tables"] + 1)
        drained = upkeep.drain(server)
        if drained.invalid:
            raise RunError(drained.invalid)
        found = [server.query(_CONTENT.format(n=table))[0] for table in tables]
        rows, checksum = (sum(int(each[column]) for each in found) for column in (0, 1))
        if rows != self._rows:
            raise RunError(
                f"the tables hold {rows:,} rows, and the replies add up to {self._rows:,}"
            )
        drained.counters |= {"table_rows": rows, "table_checksum": checksum}
        with suppress(RunError), self._driver.journal.raw_output("bloat.json") as kept:
            kept.write(json.dumps(debt.bloat(server)).encode())
        return drained

    def warm(self, test: Json) -> None:
        """As published, there is no warm-up."""

    def measure(self, test: Json, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        return self._guarded(test["name"], lambda: self._step(seed))

    def drain(self) -> dict[str, Measurement]:
        return self._guarded("the drain", self._drain)

    def close(self) -> None:
        """Its clients have ended with each step."""
