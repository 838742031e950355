"""The processes of one step: a writer for each client, and in a query step a querier too."""

from __future__ import annotations

import multiprocessing
import resource
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from pgbenchctl.engines.insert.driver.job import Job, Shared, Work
from pgbenchctl.engines.insert.driver.querier import Querier
from pgbenchctl.engines.insert.driver.writer import Writer
from pgbenchctl.runner.cluster import counters, query_plans, sql
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.plan import Json

_Role = type[Writer] | type[Querier]


def _work(role: _Role, job: Job, pipe: Connection) -> None:
    time.sleep(max(0, job.start - time.monotonic()))
    cpu_before = time.process_time()
    worker = role(job)
    work = worker.run()
    work.cpu_seconds = time.process_time() - cpu_before
    work.peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    for name, connection in worker.connections.items():
        work.backends.append(connection.backend_pid)
        work.tallies[name].backend_cpu_seconds = processes.cpu_seconds(connection.backend_pid)
        if connection.server_version >= counters.EXACT_STATISTICS:
            sql.query(connection, counters.FLUSH_STATISTICS)
    io = [processes.numbers_in(Path(f"/proc/{pid}/io")) for pid in work.backends]
    work.backend_read_bytes = sum(each["read_bytes"] for each in io) if all(io) else None
    pipe.send(work)
    # The backends stay until the counters are read: those that end before are autovacuum's.
    pipe.recv()
    plans = {}
    for label, (connection, text) in worker.explained().items() if job.table == 1 else ():
        plan = query_plans.explained(connection, "VERBOSE", text)
        plans[label] = query_plans.summary(plan, prepared=role is Querier), plan
    for connection in worker.connections.values():
        connection.finish()
    pipe.send(plans)


def _serve(role: _Role, job: Job, pipe: Connection) -> None:
    processes.die_with_parent()
    try:
        with sql.libpq_errors():
            _work(role, job, pipe)
    except RunError as error:
        pipe.send(error)


def _reply(pipe: Connection) -> Any:
    try:
        reply = pipe.recv()
    except (EOFError, OSError):
        raise RunError("a client process died") from None
    if isinstance(reply, RunError):
        raise reply
    return reply


class Crew:
    def __init__(self, conninfo: str, dataset: Json, step: Json, seed: str, origin: float) -> None:
        context = multiprocessing.get_context("fork")
        self._pipes: list[Connection] = []
        self._processes = []
        roles: list[_Role] = [Writer, Querier] if step["queries"] else [Writer]
        for table in range(1, dataset["tables"] + 1):
            delay = (table > 1) * (step["lead_seconds"] + (table - 2) * step["stagger_seconds"])
            shared: Any = context.RawValue(Shared)
            job = Job(conninfo, dataset, step, table, seed, origin, origin + delay, shared)
            for role in roles:
                ours, theirs = context.Pipe()
                process = context.Process(target=_serve, args=(role, job, theirs))
                process.start()
                theirs.close()
                self._pipes.append(ours)
                # With its job: memory that we let go of would be given to the next client.
                self._processes.append((process, job))

    def await_work(self, interval: float, meanwhile: Callable[[], None]) -> list[Work]:
        done: dict[Connection, Work] = {}
        due = time.monotonic() + interval
        while busy := [pipe for pipe in self._pipes if pipe not in done]:
            ready = wait(busy, max(0, due - time.monotonic()))
            done |= {pipe: _reply(pipe) for pipe in busy if pipe in ready}
            if time.monotonic() >= due:
                meanwhile()
                due = max(due + interval, time.monotonic())
        return [done[pipe] for pipe in self._pipes]

    def plans(self) -> dict[str, tuple[Json, Json]]:
        """The first client's. It lets them all go."""
        for pipe in self._pipes:
            pipe.send(None)
        return {label: plan for pipe in self._pipes for label, plan in _reply(pipe).items()}

    def close(self) -> None:
        for (process, _), pipe in zip(self._processes, self._pipes, strict=True):
            process.kill()
            process.join()
            pipe.close()
