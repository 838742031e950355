"""This module is the sysbench engine as the round loop sees it: its driver and its sessions."""

import io
import random
from contextlib import AbstractContextManager
from typing import IO

from pgbenchctl.engines.sysbench.driver import plans
from pgbenchctl.engines.sysbench.driver.process import Sysbench
from pgbenchctl.engines.sysbench.driver.trial import Trial, arguments
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.plan import Plan
from pgbenchctl.model.schedule import Quota
from pgbenchctl.model.suite.base import Maintenance, Test
from pgbenchctl.model.suite.statements import ProtocolStep, ProtocolSuite
from pgbenchctl.runner.cluster import maintenance, query_plans
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Driver, Measurement, SequenceSession, Session
from pgbenchctl.runner.errors import RefusedError, RunError
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal

_ONCE = ["--events=1", "--time=0"]


def _seed_option(stream: str) -> str:
    return f"--rand-seed={random.Random(stream).randrange(1, 2**31)}"


class SysbenchDriver(Driver):
    """This driver loads in each round, since the protocol counts on what the load leaves cached."""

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

    def session(self, servers: list[Server], order: random.Random, cached: bool) -> Session:
        (server,) = servers
        return SysbenchSession(self, server)


class SysbenchSession(SequenceSession):
    """A SysbenchSession is one arm's round.

    Before each test, it runs whatever the protocol has before that: the load, maintenance or
    warm-ups. The protocol has no drain.
    """

    def __init__(self, driver: SysbenchDriver, server: Server) -> None:
        self._driver = driver
        self._dataset = driver.suite.dataset
        self._server = server
        self._steps = list(driver.suite.steps)
        self._loaded = False
        self._failed_warm_ups = 0
        # After this failure, no later step could be measured as the protocol means it.
        self._failure: str | None = None

    def _show(self, label: str) -> None:
        self._driver.journal.show_detail(f"{self._server.arm.name}, {label}", self._driver.suite)

    def _output(self, step: ProtocolStep, clients: int) -> AbstractContextManager[IO[bytes]]:
        """Open the step's output file, which is named as the published scripts name it."""
        keyed = int("PRIMARY KEY" in self._dataset.create[0])
        name = f"sb.o.{step.label}.range{step.test.range}.pk{keyed}.dop{clients}"
        return self._driver.journal.raw_output(name)

    def _load(self, seed: str) -> None:
        self._show("load")
        with self._driver.journal.raw_output("load.txt") as kept:
            options = ["--step=load", *_ONCE, _seed_option(f"{seed}/load")]
            self._driver.sysbench.run(self._server, options, kept)
        self._loaded = True

    def _warm_up(self, step: ProtocolStep, seed: str) -> None:
        self._show(step.label)
        for asked in step.clients:
            # A client for each table could be more than the server allows.
            spare = maintenance.spare_connections(self._server)
            clients = asked if asked in self._driver.plan.options.clients else min(asked, spare)
            seed_option = _seed_option(f"{seed}/{step.label}/{clients}")
            try:
                with self._output(step, clients) as kept:
                    options = [*arguments(step, clients), seed_option]
                    self._driver.sysbench.run(self._server, options, kept)
            except RunError:
                self._failed_warm_ups += 1

    def _advance_to(self, test: Test, seed: str) -> ProtocolStep:
        """Run the steps before the test's own. That one stays next, for other client counts."""
        doing = "load"
        try:
            if not (self._loaded or self._failure):
                self._load(seed)
            while not self._failure:
                step = self._steps[0]
                if isinstance(step, Maintenance):
                    doing = "maintenance"
                    self._show("vacuum, checkpoint and pause")
                    maintenance.maintain(self._server, step, self._dataset.tables)
                elif not step.reported:
                    doing = "warm-up"
                    self._warm_up(step, seed)
                elif step.test.name == test.name:
                    return step
                del self._steps[0]
        except RunError as error:
            self._failure = f"the {doing} failed: {error.message}"
        raise RunError(self._failure)

    def measure(self, test: Test, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        driver, server, step = self._driver, self._server, self._advance_to(test, seed)
        server.recover()
        self._show(test.name)
        with self._output(step, clients) as kept:
            trial = Trial(server, step, clients, self._dataset.rows)
            measured = trial.run(driver.sysbench, _seed_option(seed), kept)
        found = plans.explain(server, self._dataset, step.test, driver.plan.options.prepared)
        measured.plans = query_plans.keep(driver.journal, server.arm.id, test.name, found)
        if self._failed_warm_ups:
            measured.counters["failed_warm_ups"] = self._failed_warm_ups
            self._failed_warm_ups = 0
        return {server.arm.id: measured}
