"""Each client of a step has a process for its writer, and in a query step one for its querier."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path

from pgbenchctl.engines.insert.driver.job import Job, Outcome, Shared
from pgbenchctl.engines.insert.driver.querier import Querier
from pgbenchctl.engines.insert.driver.writer import Writer
from pgbenchctl.model.suite.inserts import InsertData, InsertStep
from pgbenchctl.runner.clients import process
from pgbenchctl.runner.cluster import counters, query_plans, sql
from pgbenchctl.runner.cluster.query_plans import FoundPlan
from pgbenchctl.runner.host import processes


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
    """The clients start to work as soon as they are made."""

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
