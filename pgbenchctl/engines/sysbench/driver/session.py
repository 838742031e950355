"""This module is the sysbench engine as the round loop sees it: its driver and its sessions."""

import io
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import IO

from pgbenchctl.engines.sysbench.driver.process import Sysbench
from pgbenchctl.engines.sysbench.driver.trial import Trial, arguments, seed_option
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.plan import Plan
from pgbenchctl.model.sample import QueryPlan
from pgbenchctl.model.schedule import Quota
from pgbenchctl.model.suite.base import Maintenance, Test
from pgbenchctl.model.suite.statements import ProtocolStep, ProtocolSuite, StatementTest
from pgbenchctl.runner.clients import events
from pgbenchctl.runner.cluster import maintenance, query_plans
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Driver, Measurement, SequenceSession
from pgbenchctl.runner.errors import RefusedError, RunError
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal

_ONCE = ["--events=1", "--time=0"]


@dataclass
class SysbenchSession(SequenceSession):
    """A SysbenchSession is one arm's round.

    Before each test, it runs whatever the protocol has before that: the load, maintenance or
    warm-ups. The protocol has no drain.
    """

    driver: "SysbenchDriver"

    def __post_init__(self) -> None:
        self._dataset = self.driver.suite.dataset
        self._steps = list(self.driver.suite.steps)
        self._loaded = False
        self._failed_warm_ups = 0

    def _output(self, step: ProtocolStep, clients: int) -> AbstractContextManager[IO[bytes]]:
        """Open the step's output file, which is named as the published scripts name it."""
        keyed = int("PRIMARY KEY" in self._dataset.create[0])
        name = f"sb.o.{step.label}.range{step.test.range}.pk{keyed}.dop{clients}"
        return self.driver.journal.raw_output(name)

    def _load(self, seed: str) -> None:
        self.show("load")
        with self.driver.journal.raw_output("load.txt") as kept:
            options = ["--step=load", *_ONCE, seed_option(f"{seed}/load")]
            self.driver.sysbench.run(self.server, options, kept)
        self._loaded = True

    def _warm_up(self, step: ProtocolStep, seed: str) -> None:
        self.show(step.label)
        for asked in step.clients:
            # A client for each table could be more than the server allows.
            spare = maintenance.spare_connections(self.server)
            clients = asked if asked in self.driver.plan.options.clients else min(asked, spare)
            options = arguments(step, clients, f"{seed}/{step.label}/{clients}")
            try:
                with self._output(step, clients) as kept:
                    self.driver.sysbench.run(self.server, options, kept)
            except RunError:
                self._failed_warm_ups += 1

    def _advance_to(self, test: Test, seed: str) -> ProtocolStep:
        """Run the steps before the test's own. That one stays next, for other client counts."""
        doing = "load"
        try:
            if not (self._loaded or self.failure):
                self._load(seed)
            while not self.failure:
                step = self._steps[0]
                if isinstance(step, Maintenance):
                    doing = "maintenance"
                    self.show("vacuum, checkpoint and pause")
                    maintenance.maintain(self.server, step, self._dataset.tables)
                elif not step.reported:
                    doing = "warm-up"
                    self._warm_up(step, seed)
                elif step.test.name == test.name:
                    return step
                del self._steps[0]
        except RunError as error:
            self.failure = f"the {doing} failed: {error.message}"
        raise RunError(self.failure)

    def _plans(self, test: StatementTest) -> dict[str, QueryPlan]:
        """Find the plans that sysbench's sessions had, by preparing statements as they do."""
        server, prepared = self.server, self.driver.plan.options.prepared
        maker = events.EventMaker(test, replace(self._dataset, tables=1), prepared, "explain")
        server.query("DEALLOCATE ALL")
        # sysbench binds every integer as a bigint.
        maker.prepare(server.admin, integer_type=events.INT8)
        found = {}
        # EXPLAIN EXECUTE runs nothing, yet counts towards the switch to a generic plan.
        for left in reversed(range(query_plans.EXECUTIONS_TO_SETTLE if maker.is_prepared else 1)):
            for label, query in maker.make_for_explain().items():
                found[label] = events.explain(server.admin, query, check_spills=left == 0)
        return query_plans.keep(self.driver.journal, server.arm.id, test.name, found)

    def measure(self, test: Test, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        driver, server, step = self.driver, self.server, self._advance_to(test, seed)
        server.recover()
        self.show(test.name)
        with self._output(step, clients) as kept:
            trial = Trial(server, step, clients, self._dataset.rows)
            measured = trial.run(driver.sysbench, seed, kept)
        measured.plans = self._plans(step.test)
        if self._failed_warm_ups:
            measured.counters["failed_warm_ups"] = self._failed_warm_ups
            self._failed_warm_ups = 0
        return {server.arm.id: measured}


class SysbenchDriver(Driver):
    """This driver loads in each round, since the protocol counts on what the load leaves cached."""

    session_type = SysbenchSession

    def __init__(self, plan: Plan, workspace: Workspace, journal: Journal) -> None:
        super().__init__(plan, workspace, journal)
        self.suite = narrowed(plan.suite, ProtocolSuite)
        self.sysbench = Sysbench(self.suite, plan.options, workspace)
        self.client = f"sysbench {self.sysbench.version}"
        self.tcp_port = self.sysbench.port
        with journal.raw_output("workload.lua") as kept:
            kept.write(self.sysbench.script)

    def check(self, server: Server) -> None:
        try:
            self.sysbench.admit(server)
            self.sysbench.run(server, ["--step=connect", *_ONCE], io.BytesIO())
        except RunError as error:
            raise RefusedError(
                f"{self.client} cannot connect to arm {server.arm.name}. {error.message}",
                "`sysbench --help` must list the driver pgsql, built with libpq 10 or later",
            ) from None
