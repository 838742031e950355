"""A trial runs one step's clients, and reads the debt and the counters while they work."""

import json
import multiprocessing
import resource
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path

from pgbenchctl.engines.insert.driver import debt, timeline
from pgbenchctl.engines.insert.driver.job import Job, Outcome, Shared
from pgbenchctl.engines.insert.driver.querier import Querier
from pgbenchctl.engines.insert.driver.timeline import ROLES, tallies_of
from pgbenchctl.engines.insert.driver.writer import Writer
from pgbenchctl.model.sample import DebtReading, StepDetails
from pgbenchctl.model.suite.inserts import InsertData, InsertStep
from pgbenchctl.runner.clients import process
from pgbenchctl.runner.cluster import counters, query_plans, sql
from pgbenchctl.runner.cluster.marks import marking
from pgbenchctl.runner.cluster.query_plans import FoundPlan
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.journal import Journal

# The debt is read each second. In a step that is expected to take this long it is read every 5 s,
# as in the published benchmark.
_LONG_STEP_SECONDS = 600


class _Client:
    """A _Client runs a writer or a querier within its process, and measures what that uses."""

    def __init__(self, kind: type[Writer | Querier], job: Job) -> None:
        time.sleep(max(0, job.start - time.monotonic()))
        self._cpu_before = time.process_time()
        self._table = job.table
        self._worker = kind(job)

    def run(self) -> Outcome:
        outcome = self._worker.run()
        outcome.cpu_seconds = time.process_time() - self._cpu_before
        outcome.peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        for role, connection in self._worker.connections.items():
            backend = connection.backend_pid
            outcome.backends.append(backend)
            outcome.tallies[role].backend_cpu_seconds = processes.cpu_seconds(backend)
            if connection.server_version >= counters.EXACT_STATISTICS:
                sql.query(connection, counters.FLUSH_STATISTICS)
        io = [processes.numbers_in(Path(f"/proc/{pid}/io")) for pid in outcome.backends]
        if all(io):
            outcome.backend_read_bytes = sum(counts["read_bytes"] for counts in io)
        return outcome

    def finish(self) -> dict[str, FoundPlan]:
        plans = {}
        if self._table == 1:
            prepared = isinstance(self._worker, Querier)
            for label, (connection, text) in self._worker.to_explain().items():
                plan = query_plans.explained(connection, "VERBOSE", text)
                plans[label] = query_plans.summary(plan, prepared), plan
        for connection in self._worker.connections.values():
            connection.finish()
        return plans


class Clients:
    """Each client has a process for its writer, and in a query step one for its querier.

    They start to work as soon as they are made.
    """

    def __init__(
        self, conninfo: str, dataset: InsertData, step: InsertStep, seed: str, origin: float
    ) -> None:
        self._processes: list[process.ClientProcess] = []
        # The jobs are kept because shared memory that we let go of is given to the next client.
        self._jobs: list[Job] = []
        for table in dataset.table_numbers:
            delay = step.lead_seconds + (table - 2) * step.stagger_seconds if table > 1 else 0
            shared = multiprocessing.RawValue(Shared)
            job = Job(conninfo, dataset, step, table, seed, origin, origin + delay, shared)
            self._jobs.append(job)
            for kind in (Writer, Querier) if step.queries else (Writer,):
                self._processes.append(process.ClientProcess(partial(_Client, kind, job)))
                self._processes[-1].begin(_Client.run)

    def await_outcomes(self, interval: float, meanwhile: Callable[[], None]) -> list[Outcome]:
        """Wait for all clients, and call `meanwhile` at each interval. They stay connected."""
        done: dict[process.ClientProcess, Outcome] = {}
        due = time.monotonic() + interval
        while busy := [client for client in self._processes if client not in done]:
            pipes = wait([client.pipe for client in busy], max(0, due - time.monotonic()))
            ready = [client for client in busy if client.pipe in pipes]
            done.update(zip(ready, process.results(ready), strict=True))
            if time.monotonic() >= due:
                meanwhile()
                due = max(due + interval, time.monotonic())
        return [done[client] for client in self._processes]

    def finish(self) -> dict[str, FoundPlan]:
        """Have all clients disconnect, and return the plans of the first one."""
        found = process.call(self._processes, _Client.finish)
        return {label: plan for plans in found for label, plan in plans.items()}

    def close(self) -> None:
        for client in self._processes:
            client.close()


def _client_counters(outcomes: list[Outcome]) -> dict[str, float]:
    idle_seconds = sum(outcome.idle_cpu_seconds for outcome in outcomes)
    found: dict[str, float] = {
        "client_cpu_seconds": sum(outcome.cpu_seconds for outcome in outcomes) - idle_seconds,
        "untimed_cpu_seconds": idle_seconds,
        "client_peak_bytes": max(outcome.peak_bytes for outcome in outcomes),
        "backend_cpu_seconds": sum(
            tally.backend_cpu_seconds for outcome in outcomes for tally in outcome.tallies.values()
        ),
    }
    if all(outcome.backend_read_bytes is not None for outcome in outcomes):
        found["backend_read_bytes"] = sum(outcome.backend_read_bytes or 0 for outcome in outcomes)
    for role in ROLES:
        tallies = tallies_of(outcomes, role)
        found[f"{role}_operations"] = sum(tally.operations for tally in tallies)
        found[f"{role}_rows"] = sum(tally.rows for tally in tallies)
        found[f"{role}_cpu_seconds"] = sum(tally.backend_cpu_seconds for tally in tallies)
    return found


def _details(step: InsertStep, outcomes: list[Outcome], tables: int) -> StepDetails:
    details = StepDetails()
    for role in ROLES:
        if histograms := [tally.histogram for tally in tallies_of(outcomes, role)]:
            details.histograms[role] = [sum(bucket) for bucket in zip(*histograms, strict=True)]
    if step.queries:
        # Each client's rate is taken over its own time, since they start one after another.
        details.background_rate = sum(
            outcome.tallies["insert"].operations / (outcome.ended - outcome.began)
            for outcome in outcomes
            if "insert" in outcome.tallies
        )
        details.target_rate = step.pace * tables
    return details


class Trial:
    def __init__(
        self, server: Server, dataset: InsertData, step: InsertStep, rows_before: int
    ) -> None:
        self._server = server
        self._dataset = dataset
        self._step = step
        self._rows_before = rows_before
        # The step's rate counts the operations of this role.
        self._headline_role = "query" if step.queries else "insert"
        self.readings: list[DebtReading] = []
        self._origin = time.monotonic()
        self._autovacuum = debt.AutovacuumCpu(server)

    def _read_debt(self) -> None:
        self.readings.append(debt.read(self._server, round(time.monotonic() - self._origin, 2)))
        self._autovacuum.watch_io_workers()

    def _counters(self) -> dict[str, float]:
        autovacuum = {"autovacuum_cpu_seconds": self._autovacuum.seconds()}
        return counters.read(self._server, []) | autovacuum

    def _may_be_parallel(self) -> bool:
        limits = ("max_parallel_workers", "max_parallel_maintenance_workers")
        allowed = all(self._server.query(f"SHOW {name}") != [["0"]] for name in limits)
        return bool(self._step.indexes) and allowed

    def _keep(self, journal: Journal, outcomes: list[Outcome]) -> str:
        """Write the clients' logs, the statistics and the timeline. Return the timeline's path."""
        name = self._step.name
        for table in self._dataset.table_numbers:
            with journal.raw_output(f"{name}.client-{table}.tsv") as kept:
                lines = timeline.published_log(outcomes, self._origin, table)
                kept.writelines(f"{line}\n".encode() for line in lines)
        with journal.raw_output(f"{name}.statistics.json") as kept:
            kept.write(json.dumps(debt.statistics(self._server)).encode())
        found = timeline.of_step(outcomes, self._origin, self.readings, self._headline_role)
        return journal.keep_series(name, found)

    def run(self, seed: str, journal: Journal) -> Measurement:
        server, dataset, step = self._server, self._dataset, self._step
        self.readings = [debt.read(server, 0)]
        before = self._counters()
        self._origin = time.monotonic()
        if not self._rows_before:
            for table in dataset.table_numbers:
                server.query("; ".join(dataset.create).format(n=table))
        with closing(Clients(server.conninfo, dataset, step, seed, self._origin)) as clients:
            interval = 5 if step.rows / step.pace >= _LONG_STEP_SECONDS else 1
            with marking([server.marks], on=True):
                outcomes = clients.await_outcomes(interval, self._read_debt)
            # A backend that ended before this reading would be counted as autovacuum's.
            grown = counters.growth(before, self._counters()) | _client_counters(outcomes)
            plans = clients.finish()
        processes.await_ends([pid for outcome in outcomes for pid in outcome.backends])
        seconds = max(outcome.ended for outcome in outcomes) - self._origin
        debt.await_statistics(server)
        self.readings.append(debt.read(server, max(round(seconds, 2), self.readings[-1].second)))
        if self._may_be_parallel():
            # Parallel workers end as autovacuum's do, so their CPU time cannot be told apart.
            del grown["autovacuum_cpu_seconds"]
        work = grown[f"{self._headline_role}_operations"]
        return Measurement(
            # An index is built over the rows of the earlier steps too.
            work=work + self._rows_before if step.indexes else work,
            seconds=seconds,
            counters=grown | debt.sizes(server),
            plans=query_plans.keep(journal, server.arm.id, step.name, plans),
            details=_details(step, outcomes, dataset.tables),
            series=self._keep(journal, outcomes),
            window=(self._origin, self._origin + seconds),
        )
