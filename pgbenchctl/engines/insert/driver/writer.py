"""A writer sends one client's inserts and deletes.

It makes the next statement while the server runs the last one.
"""

import math
import os
import select
import time
from collections import deque

from psycopg.pq.abc import PGconn, PGresult

from pgbenchctl.engines.insert.driver.job import Job, Outcome, Tally
from pgbenchctl.engines.insert.driver.rows import Batches
from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.host import cgroups

_QUEUE_DEPTH = 8
_AWAKE_SECONDS = 0.002


class _Lane:
    """A _Lane is a connection, which runs one statement at a time, with a queue of statements."""

    def __init__(self, job: Job) -> None:
        self.connection = sql.connect_client(job.conninfo)
        self.tally = Tally(job.origin)
        # Each statement comes with the number of operations that it counts as.
        self.queue: deque[tuple[bytes, int]] = deque()
        self.busy = False
        self.result: PGresult | None = None
        self._sent, self._operations = 0.0, 0

    def send_next(self) -> None:
        if self.queue and not self.busy:
            statement, self._operations = self.queue.popleft()
            self._sent, self.busy = time.monotonic(), True
            self.connection.send_query(statement)

    def receive(self) -> None:
        self.connection.consume_input()
        while self.busy and not self.connection.is_busy():
            if result := self.connection.get_result():
                self.result = sql.checked(result)
                continue
            ended, self.busy = time.monotonic(), False
            sent, operations = self._sent, self._operations
            rows = (self.result and self.result.command_tuples) or 0
            self.send_next()
            self.tally.add(sent, ended, operations, rows)


class Writer:
    def __init__(self, job: Job) -> None:
        self._job, self._step = job, job.step
        roles = ("insert", "delete", "tail") if job.step.deletes else ("insert",)
        self._lanes = {role: _Lane(job) for role in roles}
        self.connections = {role: lane.connection for role, lane in self._lanes.items()}
        self._batches = Batches(job.dataset, job.step, job.table, job.seed)
        self._rows_left = job.step.rows
        self._deletes_made = 0
        self._awaits_tail = False
        spare_cores = cgroups.usable_cpus() >= 2 * job.dataset.tables
        self._has_a_core = spare_cores and not job.step.deletes
        self._idle_cpu_seconds = 0.0
        # Beside queries, rows are made in bursts that keep a rate. So many are left in this burst.
        self._allowed = 0 if job.step.queries else self._rows_left
        self._burst_ends = self._began = time.monotonic()

    def _ask_for_tail(self) -> None:
        """Queue a look-up of the oldest id, which walks the same dead entries as a delete.

        As in the published benchmark, no statement is made until the answer is there.
        """
        self._awaits_tail = True
        self._lanes["tail"].queue.append((self._job.id_query("min").encode(), 1))

    def _take_tail(self) -> None:
        lane = self._lanes["tail"]
        if lane.result and not lane.busy and not lane.queue:
            self._job.shared.tail = int(lane.result.get_value(0, 0) or 1)
            self._awaits_tail = False

    def _begin_burst(self) -> None:
        """Allow a second's worth of whole batches, if it is time. A shortfall is never made up."""
        now, batch, rate = time.monotonic(), self._step.batch, self._step.pace
        if now >= self._burst_ends:
            # Waking a little late is no shortfall.
            began = self._burst_ends if now - self._burst_ends < 0.05 else now
            self._allowed = min(self._rows_left, math.ceil(rate / batch) * batch)
            self._burst_ends = began + self._allowed / rate

    def _make_next(self) -> bool:
        """Queue one more insert and its delete. Return False if they have to wait."""
        if self._awaits_tail:
            self._take_tail()
        if self._rows_left and not self._allowed:
            self._begin_burst()
        full = any(len(lane.queue) >= _QUEUE_DEPTH for lane in self._lanes.values())
        if full or self._awaits_tail or not self._allowed:
            return False
        rows = min(self._step.batch, self._allowed)
        self._allowed -= rows
        self._rows_left -= rows
        self._lanes["insert"].queue.append((self._batches.make(rows), rows))
        if self._step.deletes:
            self._lanes["delete"].queue.append((self._job.delete_statement(rows).encode(), rows))
            self._job.shared.tail += rows
            self._deletes_made += 1
            every = self._job.dataset.deletes_per_tail
            if every and self._deletes_made % every == 0 and self._rows_left:
                self._ask_for_tail()
        return True

    def _wait_awake(self, poll: select.poll) -> list[tuple[int, int]]:
        """Wait for a reply without sleeping, for a short while.

        Waking an idle core can take a tenth of a batch's time, and the backend would wait for that.
        """
        cpu_before, deadline = time.process_time(), time.monotonic() + _AWAKE_SECONDS
        while not (ready := poll.poll(0)) and time.monotonic() < deadline:
            os.sched_yield()
        self._idle_cpu_seconds += time.process_time() - cpu_before
        return ready

    def _write(self) -> None:
        by_socket = {lane.connection.socket: lane for lane in self._lanes.values()}
        poll = select.poll()
        for socket in by_socket:
            poll.register(socket, select.POLLIN)
        while self._rows_left or any(lane.busy or lane.queue for lane in by_socket.values()):
            made = self._make_next()
            for lane in by_socket.values():
                lane.send_next()
            wait = 0.0 if made else None
            if not made and self._rows_left and not self._allowed:
                wait = max(0, self._burst_ends - time.monotonic()) * 1000
            ready = self._wait_awake(poll) if wait is None and self._has_a_core else []
            for socket, _ in ready or poll.poll(wait):
                by_socket[socket].receive()

    def run(self) -> Outcome:
        job = self._job
        if self._step.deletes:
            self._ask_for_tail()
        self._write()
        time.sleep(max(0, self._burst_ends - time.monotonic()))
        for statement in self._step.indexes:
            sql.query(self.connections["insert"], statement.format(n=job.table))
        ended, job.shared.done = time.monotonic(), True
        tallies = {role: lane.tally for role, lane in self._lanes.items()}
        return Outcome(
            job.table, self._began, ended, tallies, idle_cpu_seconds=self._idle_cpu_seconds
        )

    def to_explain(self) -> dict[str, tuple[PGconn, str]]:
        """Return the delete with its connection. An insert has no plan worth keeping."""
        if not self._step.deletes:
            return {}
        statement = self._job.delete_statement(self._step.batch)
        return {"delete": (self.connections["delete"], statement)}
