"""This module is the queries engine as the round loop sees it: its driver and its sessions."""

import json
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, replace

from pgbenchctl.engines.queries.driver import explaining
from pgbenchctl.engines.queries.driver.cold import ColdTrial
from pgbenchctl.engines.queries.driver.events import labels_of
from pgbenchctl.engines.queries.driver.job import QueryJob
from pgbenchctl.engines.queries.driver.knowledge import Knowledge
from pgbenchctl.engines.queries.driver.rehearsal import (
    conninfo_of,
    newest_transaction,
)
from pgbenchctl.model.codec import decode, narrowed
from pgbenchctl.model.plan import Plan, PlannedArm
from pgbenchctl.model.sample import Omission
from pgbenchctl.model.schedule import Quota
from pgbenchctl.model.suite.base import SnapshotName, Test
from pgbenchctl.model.suite.queries import CORE, LOGGED_CALLS, Call, QuerySuite, QueryTest
from pgbenchctl.runner.cluster import maintenance, query_plans, sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Analyzer, Measurement, Prepared, Session, SlicingDriver
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.lineup import Lineup
from pgbenchctl.runner.native.pool import ClientPool
from pgbenchctl.runner.native.trial import SHORTEST_CROWD_SLICE_SECONDS, trial_of
from pgbenchctl.runner.setups import tables
from pgbenchctl.runner.setups.loader import Loader, TestSetupError
from pgbenchctl.runner.setups.tools import Tools

# Each arm's answers and memory are taken so often: once in the pilot, and then in the first rounds.
_INSPECTIONS = 3
_FEWEST_COLD_EXECUTIONS = 2
_SMALL_WRITE_SECONDS = 0.01
# EXPLAIN runs this code too, but its planning time leaves it out.
_AROUND_PLANNING = tuple(
    f"src/backend/{start}"
    for start in (
        "commands/explain",
        "executor/node",
        "parser/gram",
        "parser/scan",
        "rewrite/rewriteHandler",
        "utils/adt/ruleutils",
    )
)
_USED_SEQUENCES = "SELECT 1 FROM pg_sequences WHERE last_value IS NOT NULL LIMIT 1"


@dataclass
class QuerySession(Session):
    driver: "QueryDriver"

    def __post_init__(self) -> None:
        self._pool = ClientPool()
        self._is_analyzed = self._is_spoilt = False

    def _able(self, test: QueryTest) -> list[Server]:
        """Return the servers that can run the test, in the order of the arms."""
        errors, arms = self.driver.known[test.name].errors, self.driver.plan.arms
        servers = sorted(self.servers, key=lambda server: arms.index(server.arm))
        return [
            server
            for server in servers
            if server.arm.id not in errors and not test.is_absent_from(server.version_number)
        ]

    def warm(self, test: Test) -> None:
        test, plan = narrowed(test, QueryTest), self.driver.plan
        if plan.loads > 1 and not self._is_analyzed:
            self._is_analyzed = True
            self.on_all(tables.analyze)
        if test.is_cold or test.measure == "generic plan" or self._pool.is_open:
            return
        conninfos = {server.arm.id: conninfo_of(server) for server in self.shuffled_servers()}
        self._pool.connect(conninfos, plan.options.clients)
        if self.cached:
            self.on_all(tables.fill_buffers)
            self._pool.warm({own.arm.id: tables.page_reads(own) for own in self.shuffled_servers()})

    def _has_crashed(self) -> bool:
        try:
            for server in self.servers:
                server.query("SELECT")
        except sql.SqlError:
            return True
        return not all(self._pool.is_connected(server.arm.id) for server in self.servers)

    def _newest_transactions(self) -> list[float]:
        return list(map(newest_transaction, self.servers))

    def _has_written(self, known: Knowledge, earlier: list[float], quota: Quota) -> bool:
        """Tell if something was committed since then, or a test was first seen to write."""
        if not known.rehearsed:
            return False
        test = known.rehearsed.job.test
        if test.writes:
            return not test.rolls_back
        wrote = self._newest_transactions() != earlier
        # Only the pilot may change how a test is run, or the arms of a round could differ in that.
        if wrote and not quota.seconds_per_event:
            known.rehearsed = known.rehearsed.as_a_write()
            known.inspections.clear()
        return wrote

    def _is_changed_by_rehearsal(self, known: Knowledge, quota: Quota) -> bool:
        """Tell if the one arm that the test was rehearsed on now differs in a way that matters."""
        if not (known.rehearsed and known.rehearsed.job.test.writes):
            return False
        # A rollback leaves dead rows, which only a round minds, and used sequence numbers.
        is_pilot = not quota.seconds_per_event
        if is_pilot and known.rehearsed.job.test.rolls_back:
            return any(server.query(_USED_SEQUENCES) for server in self.servers)
        return True

    def take_answers(self, test: Test, quota: Quota) -> bool:
        test, known = narrowed(test, QueryTest), self.driver.known[test.name]
        options = self.driver.plan.options
        if test.measure == "generic plan" or not self._able(test):
            return False
        if not known.rehearsed:
            known.rehearse(self._able(test), self.driver.unrehearsed_job(test))
            if self._is_changed_by_rehearsal(known, quota) or self._has_crashed():
                return True
        wanted = _INSPECTIONS if quota.seconds_per_event else 1
        due = [own for own in self._able(test) if len(known.inspections[own.arm.id]) < wanted]
        # `explain` compares no answers, and perf would lose a server that restarted.
        if not (known.rehearsed and due) or self.driver.plan.explain or self.driver.plan.reach:
            return False
        compares = options.check_results and test.checks_results and test.measure == "execution"
        earlier = self._newest_transactions()
        known.inspect(self.order.sample(due, len(due)), compares)
        return self._has_written(known, earlier, quota) or self._has_crashed()

    def _generic_plans(self, test: QueryTest, lineup: Lineup) -> dict[str, Measurement]:
        def plan_on(arm: str) -> Measurement:
            found = explaining.generic_plan(lineup.servers[arm], self.driver.unrehearsed_job(test))
            plans = query_plans.keep(
                self.driver.journal, arm, test.name, {labels_of(test)[0]: found}
            )
            return Measurement(plans=plans, omission=Omission.NOT_TIMED)

        return lineup.on_each(plan_on) | lineup.failures()

    def _timed(self, lineup: Lineup, quota: Quota, job: QueryJob) -> dict[str, Measurement]:
        journal = self.driver.journal
        if job.test.is_cold:
            # The restarts would end the clients' connections.
            self._pool.close()
            return ColdTrial(lineup, quota, job, journal).run()
        return trial_of(lineup, quota, self._pool, job, journal).run()

    def measure(self, test: Test, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        test, known = narrowed(test, QueryTest), self.driver.known[test.name]
        measured = {}
        for server in self.servers:
            if test.is_absent_from(server.version_number):
                measured[server.arm.id] = Measurement(omission=Omission.ABSENT)
            elif error := known.errors.get(server.arm.id):
                measured[server.arm.id] = Measurement(invalid=error)
        lineup = Lineup(self, sql.SqlError, left_out=measured)
        if test.measure == "generic plan":
            return measured | self._generic_plans(test, lineup)
        if not (known.rehearsed and lineup.servers):
            return measured
        job = replace(known.rehearsed.job, seed=seed, clients=clients)
        if not self.driver.plan.reach:
            job = replace(job, may_run_plans=known.needs_to_run_plans(lineup.servers))
        if clients == 1:
            # One of several clients cannot stop the marks, since the others go on.
            job = replace(job, marks=tuple(own.marks for own in self.servers if own.marks))
        earlier = self._newest_transactions()
        timed = self._timed(lineup, quota, job)
        failed = any(measurement.invalid for measurement in timed.values())
        self._is_spoilt = self._has_written(known, earlier, quota) or (
            failed and self._has_crashed()
        )
        for arm, measurement in timed.items():
            if not measurement.invalid:
                known.add_to(measurement, arm, job.may_run_plans)
        return measured | timed

    def is_spoilt_by(self, test: Test, measured: dict[str, Measurement]) -> bool:
        return self._is_spoilt

    def analyzer(self, server: Server, test: Test, quota: Quota, held: ExitStack) -> Analyzer:
        test, known = narrowed(test, QueryTest), self.driver.known[test.name]
        if test.is_absent_from(server.version_number):
            return dict
        if server.arm.id in known.errors or not known.rehearsed:
            raise sql.SqlError(known.errors.get(server.arm.id, "it has no values"))
        job = replace(known.rehearsed.job, seed=self.driver.plan.stream("analyze"))
        return explaining.analyzer(server, job, held)

    def close(self) -> None:
        self._pool.close()


class QueryDriver(SlicingDriver):
    session_type = QuerySession
    plants_slowdowns = True
    # A test that commits is followed by a fresh start, so there is nothing to clear up.
    drains = False

    def __init__(self, plan: Plan, workspace: Workspace, journal: Journal) -> None:
        super().__init__(plan, workspace, journal)
        self._suite = narrowed(plan.suite, QuerySuite)
        self._tools = Tools(plan, workspace)
        self._loader = Loader(plan, self._suite, self._tools)
        self._logged_calls: dict[str, tuple[Call, ...]] = {}
        if (path := self._tools.data / LOGGED_CALLS).exists():
            self._logged_calls = decode(dict[str, tuple[Call, ...]], json.loads(path.read_bytes()))
        self.known: dict[str, Knowledge] = defaultdict(Knowledge)

    def unrehearsed_job(self, test: QueryTest) -> QueryJob:
        calls = self._logged_calls[test.stem] if test.is_logged else test.calls
        return QueryJob(replace(test, calls=calls or (Call(),)), "", 1, self._tools.data)

    def check(self, server: Server) -> None:
        self._loader.needs.check(server)

    def _tests_on(self, snapshot: SnapshotName) -> list[QueryTest]:
        return [test for test in self._suite.tests if test.snapshot == snapshot]

    def prepare(self, server: Server, snapshot: SnapshotName) -> Prepared:
        if all(test.is_absent_from(server.version_number) for test in self._tests_on(snapshot)):
            return Prepared(is_whole=False)
        # Other suites keep the templates, since a user's SQL may create a database.
        if self._suite.name == CORE:
            maintenance.drop_templates(server)
        try:
            return self._loader.load(server, self._suite.variant(snapshot))
        except TestSetupError as error:
            return Prepared(is_whole=False, error=error.message.partition("\n")[0])

    def adopt(self, arm: PlannedArm, snapshot: SnapshotName, prepared: Prepared) -> None:
        if prepared.error:
            for test in self._tests_on(snapshot):
                self.known[test.name].errors[arm.id] = prepared.error

    def recipe(self, arm: PlannedArm, snapshot: SnapshotName) -> object:
        recipe = self._loader.recipe(arm, self._suite.variant(snapshot))
        return recipe and (recipe, self._suite.name == CORE)

    def reads_files(self, test: Test) -> bool:
        return narrowed(test, QueryTest).is_cold

    def untimed_sources(self, test: Test) -> tuple[str, ...]:
        return _AROUND_PLANNING if narrowed(test, QueryTest).measure == "planning" else ()

    def shortest_slice_seconds(self, clients: int) -> float:
        return SHORTEST_CROWD_SLICE_SECONDS

    def may_suspend(self, test: Test) -> bool:
        test = narrowed(test, QueryTest)
        # The server's own clock times the planning.
        is_plain = test.measure == "execution" and not (test.is_cold or test.connects)
        return is_plain and not any(own.copies for own in test.statements)

    def fewest_events(self, test: Test, clients: int) -> int:
        return _FEWEST_COLD_EXECUTIONS if narrowed(test, QueryTest).is_cold else 1

    def most_events(self, test: Test, clients: int) -> int | None:
        rehearsed = self.known[test.name].rehearsed
        if rehearsed and self.plan.reach and clients == 1 and not rehearsed.job.uses_up_values:
            # Only a small write comes to new code, such as a page's split, by being repeated.
            is_small_write = rehearsed.job.test.writes and rehearsed.seconds < _SMALL_WRITE_SECONDS
            return None if is_small_write else len(rehearsed.job.test.calls)
        if not (rehearsed and rehearsed.job.uses_up_values):
            return None
        # The warm-up takes values too, and a crowd sends up to twice its quota.
        spare = len(rehearsed.job.test.calls) // clients - rehearsed.job.settling_events - 1
        return max(1, spare * 9 // 10 if clients == 1 else spare // 3)

    def warm_up_wal_bytes(self) -> int:
        return 0
