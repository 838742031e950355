"""The pgbench engine, as the round loop sees it."""

from __future__ import annotations

import math
import os
import random

from pgbenchctl.engines.pgbench.driver import loader, plans, warmup
from pgbenchctl.engines.pgbench.driver.inputs import Inputs
from pgbenchctl.engines.pgbench.driver.invocation import Invocation, ParsedScript
from pgbenchctl.engines.pgbench.driver.needs import Needs
from pgbenchctl.engines.pgbench.driver.script import parse, with_plain_spaces
from pgbenchctl.engines.pgbench.driver.tools import Tools
from pgbenchctl.engines.pgbench.driver.trial import Trial
from pgbenchctl.runner.cluster import query_plans
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Analyzer, Measurement, Quota
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.plan import Json, Plan

_FIRST_MAJOR_TO_SHOW_SCRIPTS, _FIRST_MAJOR_TO_RETRY = 13, 15
# Above this, a transaction's plans are taken once and not in each round.
_QUICK_TRANSACTION_SECONDS = 0.1
# It may well be the one that takes most of the time.
_DRAWS_OF_THE_RAREST_SCRIPT = 6


class PgbenchDriver:
    suspends_writes = True
    tcp_port: int | None = None
    survives_a_full_disk = False

    def __init__(self, plan: Plan, workspace: Workspace, journal: Journal) -> None:
        self.plan = plan
        self.journal = journal
        self._tools = Tools(plan, workspace)
        self.client = f"pgbench {self._tools.version}"
        if plan.suite["max_tries"] > 1:
            self._require("--max-tries", _FIRST_MAJOR_TO_RETRY)
        self._inputs = Inputs(self._tools, plan.suite["dataset"]["inputs"])
        self._needs = Needs()
        for setup in self._inputs.setups:
            self._needs.scan(setup["name"], self._inputs.lines(setup, schema_only=True))
        self.jobs = {test["name"]: self._invocation(test) for test in plan.tests}
        # By arm id and test, for transactions too long to explain in each round.
        self.known_plans: dict[tuple[str, str], dict[str, Json]] = {}

    def _require(self, what: str, major: int) -> None:
        if self._tools.major < major:
            raise RefusedError(
                f"{what} needs pgbench {major} or later, and the newest arm has {self.client}",
                "add a newer arm: its pgbench then serves all",
            )

    def _text(self, script: Json) -> str:
        if script["text"] is None:
            self._require("--suite pgbench", _FIRST_MAJOR_TO_SHOW_SCRIPTS)
            return self._tools.run("pgbench", f"--show-script={script['name']}")[1]
        text = with_plain_spaces(script["text"])
        file = self._tools.write("check.sql", text)
        # pgbench reads its script before it looks for a server, and there is none in our directory.
        nowhere = f"--host={self._tools.workspace.sockets}"
        _, said = self._tools.run("pgbench", "-n", nowhere, f"--file={file}@1")
        if str(file) in said:
            raise RefusedError(
                f"{self.client} cannot read {script['name']}:\n"
                + said.replace(str(file), script["name"]).removeprefix("pgbench: error: ")
            )
        self._needs.scan(script["name"], text.encode().splitlines(keepends=True))
        return text

    def _invocation(self, test: Json) -> Invocation:
        mixed = len(test["scripts"]) > 1
        scripts = [
            ParsedScript(parse(self._text(each)), each["weight"], f"{each['name']} " * mixed)
            for each in test["scripts"]
        ]
        return Invocation(self.plan, self._tools, test["name"], scripts)

    def check(self, server: Server) -> None:
        self._needs.check(server)

    def prepare(self, server: Server, snapshot: str) -> dict[str, str]:
        loader.load(self.plan, self._tools, self._inputs, self._needs.roles, server)
        ((size,),) = server.query("SELECT pg_database_size(current_database())")
        self.plan.note_data_bytes(int(size))
        return loader.checksums(server)

    def team_slice_seconds(self, clients: int) -> float:
        """Long beside the shell that each client starts at each gate."""
        return max(0.1, 0.025 * clients / len(os.sched_getaffinity(0)))

    def fewest_events(self, test: Json, clients: int) -> int:
        weights = [int(script["weight"]) for script in test["scripts"]]
        needed = _DRAWS_OF_THE_RAREST_SCRIPT * sum(weights) / min(weights)
        return math.ceil(needed / clients) if len(weights) > 1 else 1

    def most_events(self, test: Json, clients: int) -> int | None:
        return None

    def warm_up_wal_bytes(self) -> int:
        return self.plan.data_bytes if self.plan.suite["name"] == "pgbench" else 0

    def session(self, servers: list[Server], order: random.Random, cached: bool) -> PgbenchSession:
        return PgbenchSession(self, servers, order, cached)

    def analyzer(self, server: Server, test: Json, quota: Quota, cached: bool) -> Analyzer:
        """Transactions before the last one warm the session up."""
        quick = quota.seconds_per_event < _QUICK_TRANSACTION_SECONDS
        transactions = query_plans.EXECUTIONS_TO_SETTLE if quick else 1
        return plans.ScriptAnalyzer(self.jobs[test["name"]], server, transactions)


class PgbenchSession:
    def __init__(
        self, driver: PgbenchDriver, servers: list[Server], order: random.Random, cached: bool
    ) -> None:
        self._driver = driver
        self._servers = servers
        self._order = order
        self._cached = cached
        self._started = self._dirtied = False
        self._explained: set[tuple[str, str]] = set()

    def _shuffled(self) -> list[Server]:
        return self._order.sample(self._servers, len(self._servers))

    def warm(self, test: Json) -> None:
        if not self._started:
            self._started = True
            for server in self._shuffled() if self._cached else []:
                warmup.fill_buffers(server)
            # New statistics, so that one lucky sample cannot favour an arm in every round.
            for server in self._shuffled() if self._driver.plan.loads > 1 else []:
                warmup.keep_up(server, "ANALYZE")
        built_in = test["scripts"][0]["text"] is None
        if built_in and test["writes"] and self._cached and not self._dirtied:
            self._dirtied = True
            for server in self._shuffled():
                warmup.dirty_accounts(server)

    def _explain(self, job: Invocation, measured: dict[str, Measurement], clients: int) -> None:
        """On all arms or on none, since the pass may change the data."""
        driver = self._driver
        slowest = max((m.seconds or 0) / (m.work or 1) for m in measured.values()) * clients
        quick = slowest < _QUICK_TRANSACTION_SECONDS
        transactions = query_plans.EXECUTIONS_TO_SETTLE if quick and driver.plan.prepared else 1
        for server in self._shuffled():
            key = server.arm.id, job.test
            if key not in driver.known_plans or (quick and key not in self._explained):
                self._explained.add(key)
                explained = plans.explain(job, server, transactions)
                driver.known_plans[key] = query_plans.keep(driver.journal, *key, explained)
            measurement = measured[server.arm.id]
            measurement.plans = driver.known_plans[key]
            for label in measurement.plans.keys() & measurement.statements.keys():
                measurement.statements[label].plans = {label: measurement.plans[label]}

    def measure(self, test: Json, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        job = self._driver.jobs[test["name"]]
        measured = Trial(job, self._servers, clients, quota, self._order).run(seed, self._cached)
        if not any(each.invalid for each in measured.values()):
            self._explain(job, measured, clients)
        return measured

    def close(self) -> None:
        """Each pgbench has ended with its measurement."""
