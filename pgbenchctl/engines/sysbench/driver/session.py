"""The sysbench engine, as the round loop sees it."""

from __future__ import annotations

import io
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from pgbenchctl.engines.sysbench.driver import plans as explaining
from pgbenchctl.engines.sysbench.driver import trial as measuring
from pgbenchctl.engines.sysbench.driver.process import Sysbench
from pgbenchctl.runner.cluster import maintenance, query_plans
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement, Quota
from pgbenchctl.runner.errors import RefusedError, RunError
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.plan import Json, Plan

_ONCE = ["--events=1", "--time=0"]


def _seed(*stream: object) -> list[str]:
    return [f"--rand-seed={random.Random('/'.join(map(str, stream))).randrange(1, 2**31)}"]


class SysbenchDriver:
    survives_a_full_disk = False

    def __init__(self, plan: Plan, workspace: Workspace, journal: Journal) -> None:
        self.plan = plan
        self.journal = journal
        self.sysbench = Sysbench(plan, workspace)
        self.client = f"sysbench {self.sysbench.version}"
        self.tcp_port: int | None = self.sysbench.port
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

    def prepare(self, server: Server, snapshot: str) -> dict[str, str]:
        """The load is part of each round: what it leaves in the cache is part of the protocol."""
        return {}

    def session(self, servers: list[Server], order: random.Random, cached: bool) -> Sequence:
        (server,) = servers
        return Sequence(self, server)


class Sequence:
    """One arm's round. Each test is preceded by whatever the protocol has before it."""

    def __init__(self, driver: SysbenchDriver, server: Server) -> None:
        self._driver = driver
        self._plan = driver.plan
        self._dataset = driver.plan.suite["dataset"]
        self._server = server
        self._steps = [{"kind": "load"}, *driver.plan.steps]
        self._failed_warm_ups = 0
        # Why no later step could be measured as the protocol means it.
        self._spoilt: RunError | None = None

    def _show(self, label: str) -> None:
        self._driver.journal.show_detail(f"{self._server.arm.name}, {label}", self._plan)

    @contextmanager
    def _output(self, step: Json, clients: int) -> Iterator[IO[bytes]]:
        """Named as the published scripts name it."""
        self._show(step["test"]["name"] if step["reported"] else step["label"])
        keyed = int("PRIMARY KEY" in self._dataset["create"][0])
        name = f"sb.o.{step['label']}.range{step['test']['range']}.pk{keyed}.dop{clients}"
        with self._driver.journal.raw_output(name) as kept:
            yield kept

    def _warm_up(self, step: Json, seed: str) -> None:
        for asked in step["clients"]:
            # One for each table could be more than the server allows.
            spare = maintenance.spare_connections(self._server)
            clients = asked if asked in self._plan.clients else min(asked, spare)
            words = measuring.arguments(step, clients) + _seed(seed, step["label"], clients)
            try:
                with self._output(step, clients) as kept:
                    self._driver.sysbench.run(self._server, words, kept)
            except RunError:
                self._failed_warm_ups += 1

    def _pass(self, step: Json, seed: str) -> None:
        if step["kind"] == "load":
            self._show("load")
            with self._driver.journal.raw_output("load.txt") as kept:
                words = ["--step=load", *_ONCE, *_seed(seed, "load")]
                self._driver.sysbench.run(self._server, words, kept)
        elif step["kind"] == "maintenance":
            self._show("vacuum, checkpoint and pause")
            maintenance.maintain(self._server, step, self._dataset["tables"])
        elif not step["reported"]:
            self._warm_up(step, seed)

    def _advance_to(self, test: Json, seed: str) -> Json:
        while not self._spoilt:
            step = self._steps[0]
            if step.get("reported") and step["test"]["name"] == test["name"]:
                return step
            try:
                self._pass(self._steps.pop(0), seed)
            except RunError as error:
                what = {"run": "warm-up"}.get(step["kind"], step["kind"])
                self._spoilt = RunError(f"the {what} failed: {error.message}")
        raise self._spoilt

    def warm(self, test: Json) -> None:
        """Each step has its own warm-up."""

    def measure(self, test: Json, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        server, step = self._server, self._advance_to(test, seed)
        server.recover()
        with self._output(step, clients) as kept:
            trial = measuring.Trial(server, step, clients, self._dataset["rows"])
            measured = trial.run(self._driver.sysbench, _seed(seed), kept)
        plans = explaining.plans(server, self._plan, test)
        measured.plans = query_plans.keep(self._driver.journal, server.arm.id, test["name"], plans)
        if self._failed_warm_ups:
            measured.counters["failed_warm_ups"], self._failed_warm_ups = self._failed_warm_ups, 0
        return {server.arm.id: measured}

    def drain(self) -> dict[str, Measurement]:
        """The protocol has none."""
        return {}

    def close(self) -> None:
        """sysbench has ended with each step."""
