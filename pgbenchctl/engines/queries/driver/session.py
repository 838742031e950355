"""This module is the queries engine as the round loop sees it: its driver and its sessions."""

import json
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from pgbenchctl.engines.queries.driver import explaining
from pgbenchctl.engines.queries.driver.cold import ColdTrial
from pgbenchctl.engines.queries.driver.events import labels_of
from pgbenchctl.engines.queries.driver.inspection import Inspection, inspect
from pgbenchctl.engines.queries.driver.job import QueryJob
from pgbenchctl.engines.queries.driver.rehearsal import Rehearsed, conninfo_of, rehearse
from pgbenchctl.model.codec import decode, narrowed
from pgbenchctl.model.plan import Plan
from pgbenchctl.model.sample import Omission
from pgbenchctl.model.schedule import Quota
from pgbenchctl.model.suite.base import SnapshotName, Test
from pgbenchctl.model.suite.queries import LOGGED_CALLS, Call, QuerySuite, QueryTest
from pgbenchctl.runner.cluster import query_plans, sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Analyzer, Measurement, Session, SlicingDriver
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


@dataclass
class _Knowledge:
    """_Knowledge is what the driver has learnt of one test. Its dicts are by the id of the arm."""

    rehearsed: Rehearsed | None = None
    inspections: dict[str, list[Inspection]] = field(default_factory=lambda: defaultdict(list))
    # An arm that failed outside the timed part is not tried again. Its error may cost a crash.
    errors: dict[str, str] = field(default_factory=dict)


@dataclass
class QuerySession(Session):
    driver: "QueryDriver"

    def __post_init__(self) -> None:
        self._pool = ClientPool()
        self._is_analyzed = False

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
            for server in self.shuffled_servers():
                tables.analyze(server)
        if test.is_cold or test.measure == "generic plan" or self._pool.is_open:
            return
        conninfos = {server.arm.id: conninfo_of(server) for server in self.shuffled_servers()}
        self._pool.connect(conninfos, plan.options.clients)
        if self.cached:
            for server in self.shuffled_servers():
                tables.fill_buffers(server)
                self._pool.warm(server.arm.id, tables.page_reads(server))

    def _rehearse(self, test: QueryTest) -> None:
        """Rehearse the test on one arm after another, until one of them can run it."""
        known, job = self.driver.known[test.name], self.driver.unrehearsed_job(test)
        for server in self._able(test):
            try:
                known.rehearsed = rehearse(server, job)
            except sql.SqlError as error:
                known.errors[server.arm.id] = error.message
                continue
            if known.rehearsed.succeeded:
                return
            job = replace(
                job, test=replace(test, calls=known.rehearsed.job.test.calls, values_query=None)
            )

    def _inspect(self, test: QueryTest, rehearsed: Rehearsed, wanted: int) -> bool:
        """Inspect the arms that have had fewer inspections. Return whether there were any."""
        known, options = self.driver.known[test.name], self.driver.plan.options
        compares = options.check_results and test.checks_results and test.measure == "execution"
        due = [own for own in self._able(test) if len(known.inspections[own.arm.id]) < wanted]
        for server in self.order.sample(due, len(due)):
            try:
                found = inspect(server, rehearsed.job, rehearsed.answered_calls, compares)
                known.inspections[server.arm.id].append(found)
            except sql.SqlError as error:
                known.errors[server.arm.id] = error.message
        return bool(due)

    def _has_crashed(self) -> bool:
        try:
            for server in self.servers:
                server.query("SELECT")
        except sql.SqlError:
            return True
        return not all(self._pool.is_connected(server.arm.id) for server in self.servers)

    def take_answers(self, test: Test, quota: Quota) -> bool:
        test, known = narrowed(test, QueryTest), self.driver.known[test.name]
        if test.measure == "generic plan":
            return False
        if not known.rehearsed and self._able(test):
            self._rehearse(test)
            # Only one arm was written to, and even a rollback leaves dead rows there.
            if (known.rehearsed and known.rehearsed.job.test.writes) or self._has_crashed():
                return True
        # `explain` compares no answers, and perf would lose a server that restarted.
        if not known.rehearsed or self.driver.plan.explain:
            return False
        wanted = _INSPECTIONS if quota.seconds_per_event else 1
        if not self._inspect(test, known.rehearsed, wanted):
            return False
        return _commits(known.rehearsed.job.test) or self._has_crashed()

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
        job = replace(known.rehearsed.job, seed=seed, clients=clients, may_run_plans=True)
        for arm, measurement in self._timed(lineup, quota, job).items():
            measured[arm] = measurement
            if measurement.invalid:
                continue
            if inspections := known.inspections[arm]:
                measurement.answers = [own.answer for own in inspections if own.answer] or None
                measurement.counters["peak_memory_bytes"] = inspections[-1].peak_memory_bytes
            measurement.counters["rejected_calls"] = known.rehearsed.rejected_calls
            # An analysis by autovacuum is no write of the test's.
            if not job.test.writes and measurement.counters.get("autovacuums"):
                measurement.counters["writing_transactions"] = 0
        return measured

    def is_spoilt_by(self, test: Test, measured: dict[str, Measurement]) -> bool:
        test, known = narrowed(test, QueryTest), self.driver.known[test.name]
        if not known.rehearsed or not any(own.seconds or own.invalid for own in measured.values()):
            return False
        rehearsed = known.rehearsed.job.test
        wrote = any(own.counters.get("writing_transactions") for own in measured.values())
        if wrote and not rehearsed.writes:
            # It writes only with some values, and from now on is treated as any other write.
            known.rehearsed = known.rehearsed.as_a_write()
            return True
        if _commits(rehearsed):
            return True
        return any(own.invalid for own in measured.values()) and self._has_crashed()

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


def _commits(test: QueryTest) -> bool:
    return test.writes and not test.rolls_back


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
        self.known: dict[str, _Knowledge] = defaultdict(_Knowledge)

    def unrehearsed_job(self, test: QueryTest) -> QueryJob:
        calls = self._logged_calls[test.stem] if test.is_logged else test.calls
        return QueryJob(replace(test, calls=calls or (Call(),)), "", 1, self._tools.data)

    def check(self, server: Server) -> None:
        self._loader.needs.check(server)

    def prepare(self, server: Server, snapshot: SnapshotName) -> dict[str, str]:
        tests = [test for test in self._suite.tests if test.snapshot == snapshot]
        if all(test.is_absent_from(server.version_number) for test in tests):
            return {}
        try:
            return self._loader.load(server, self._suite.variant(snapshot))
        except TestSetupError as error:
            arms = [arm for arm in self.plan.arms if self.plan.data_owner(arm) is server.arm]
            for test in tests:
                self.known[test.name].errors |= {
                    arm.id: error.message.partition("\n")[0] for arm in arms
                }
            return {}

    def shortest_slice_seconds(self, clients: int) -> float:
        return SHORTEST_CROWD_SLICE_SECONDS

    def may_suspend(self, test: Test) -> bool:
        test = narrowed(test, QueryTest)
        # The server's own clock times the planning.
        is_plain = test.measure == "execution" and not test.is_cold
        return is_plain and not any(own.copies for own in test.statements)

    def fewest_events(self, test: Test, clients: int) -> int:
        return _FEWEST_COLD_EXECUTIONS if narrowed(test, QueryTest).is_cold else 1

    def most_events(self, test: Test, clients: int) -> int | None:
        rehearsed = self.known[test.name].rehearsed
        if not (rehearsed and rehearsed.job.uses_up_values):
            return None
        # The warm-up takes values too, and a crowd sends up to twice its quota.
        spare = len(rehearsed.job.test.calls) // clients - rehearsed.job.settling_events - 1
        return max(1, spare * 9 // 10 if clients == 1 else spare // 3)

    def warm_up_wal_bytes(self) -> int:
        return 0
