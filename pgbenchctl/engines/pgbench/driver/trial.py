"""A trial runs one test on the arms that are up. It warms them, then alternates between them."""

import random
import time
from contextlib import ExitStack, nullcontext

from pgbenchctl.engines.pgbench.driver import figures, gates, warmup
from pgbenchctl.engines.pgbench.driver.gates import Cuts, Turns, Wrapper
from pgbenchctl.engines.pgbench.driver.invocation import Invocation
from pgbenchctl.engines.pgbench.driver.process import Pgbench
from pgbenchctl.engines.pgbench.driver.tools import without_timeouts
from pgbenchctl.model.schedule import Quota
from pgbenchctl.runner.cluster import counters
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import MOST_SLICES_PER_WHOLE_EVENT, Measurement
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.lineup import Lineup

_EMPTY_TURNS = 3


def _untimed_turns(quota: Quota, clients: int) -> list[Turns]:
    """Return the turns that come before the clock starts."""
    turns = [Turns(gates.TOUCH)]
    if transactions := warmup.transactions(quota):
        turns.append(Turns(gates.WARM, transactions))
    turns.append(Turns(gates.FLUSH))
    if clients > 1:
        # These show what a turn costs with nothing in it.
        turns += [Turns(gates.IDLE)] * _EMPTY_TURNS
    return turns


class Trial:
    def __init__(
        self,
        job: Invocation,
        servers: list[Server],
        clients: int,
        quota: Quota,
        order: random.Random,
    ) -> None:
        self._job = job
        self._servers = {server.arm.id: server for server in servers}
        self._clients = clients
        self._quota = quota
        self._lineup = Lineup(list(self._servers), order)
        self._running: dict[str, Pgbench] = {}
        self._cuts = None
        # A script that sets timeouts of its own could fail if it were held within a transaction.
        if quota.statement_seconds and not job.mentions("_timeout"):
            length = job.plan.options.slice_ms / 1000
            self._cuts = Cuts(quota.statement_seconds, length, length * MOST_SLICES_PER_WHOLE_EVENT)
        per_slice = 1 if self._cuts else quota.events_per_slice
        if clients > 1 and not quota.seconds_per_event:
            # The pilot is to measure the pace of transactions, and not that of gates.
            per_slice = quota.events
        whole, rest = divmod(quota.events, per_slice)
        measured = [Turns(gates.MEASURE, per_slice, whole)]
        if rest:
            measured.append(Turns(gates.MEASURE, rest))
        self._before = _untimed_turns(quota, clients)
        self._turns = [*self._before, *measured, Turns(gates.FLUSH)]
        self._timed_turns = sum(turns.count for turns in measured)
        self._turns_left = dict.fromkeys(self._servers, self._timed_turns)
        # This is one figure for all arms, so that it adds no noise to their ratio.
        self._empty_turn_seconds = 0.0
        # By arm, these are its first and last release and the sum of its turns, on our own clock.
        self._started: dict[str, float] = {}
        self._ended: dict[str, float] = {}
        self._in_turns: dict[str, float] = dict.fromkeys(self._servers, 0.0)

    def _start(self, arm: str, seed: str, cached: bool, held: ExitStack) -> None:
        job, server = self._job, self._servers[arm]
        exact = server.version_number >= counters.EXACT_STATISTICS
        upkeep = {
            gates.TOUCH: warmup.page_reads(server) if cached else [],
            gates.FLUSH: [counters.FLUSH_STATISTICS if exact else "SELECT 1"],
        }
        wrapper = Wrapper(job.tools.workspace.sockets / f"gates-{arm}", self._turns)
        for script in job.scripts:
            wrapper.add_script(script.commands, script.prefix, upkeep, self._cuts)
        self._running[arm] = pgbench = Pgbench(
            job.tools,
            wrapper,
            [script.weight for script in job.scripts],
            self._clients,
            job.arguments(server, seed),
            without_timeouts(server, running_too=bool(self._cuts)),
        )
        held.callback(pgbench.close)
        pgbench.wait()
        newest = server.query(
            "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend' "
            f"ORDER BY backend_start DESC LIMIT {self._clients}"
        )
        pgbench.backends = [int(pid) for (pid,) in newest]

    def _untimed_turn(self) -> dict[str, float]:
        """Give each arm one turn, and return when each began."""
        began = {}
        for arm in self._lineup.next_order():
            with self._lineup.guarding(arm):
                began[arm] = self._running[arm].release()
                self._running[arm].wait()
        return began

    def _warm(self) -> None:
        empty = []
        for turn in self._before:
            began = self._untimed_turn()
            if turn.section == gates.IDLE and began:
                empty.append((time.monotonic() - min(began.values())) / len(began))
        self._empty_turn_seconds = min(empty, default=0.0)

    def _is_done(self, arm: str) -> bool:
        return self._running[arm].between_transactions and not self._turns_left[arm]

    def _waits_for_the_others(self, arm: str) -> bool:
        pgbench = self._running[arm]
        runs_on = self._cuts and self._cuts.has_long and not self._is_done(arm)
        return pgbench.at_meeting_gate or (pgbench.between_transactions and not runs_on)

    def _give_slice(self, arm: str) -> None:
        """Let the arm run until its backend is suspended, or it has to wait for the other arms."""
        pgbench, began = self._running[arm], time.monotonic()
        while True:
            if pgbench.at_gate:
                if pgbench.between_transactions:
                    self._turns_left[arm] -= 1
                self._started.setdefault(arm, pgbench.release())
            pgbench.advance(self._quota.suspend_after_seconds)
            if not pgbench.at_gate or self._waits_for_the_others(arm):
                break
        self._in_turns[arm] += time.monotonic() - began

    def _alternate(self) -> None:
        while behind := {arm for arm in self._lineup.live() if not self._is_done(arm)}:
            # The arms take slices until each has reached the gate where they all meet.
            while behind := behind - self._lineup.errors.keys():
                for arm in self._lineup.next_order():
                    if arm not in behind:
                        continue
                    with self._lineup.guarding(arm):
                        self._give_slice(arm)
                    if self._running[arm].at_gate:
                        behind.discard(arm)
        self._ended = self._untimed_turn()

    def _counters(self, arm: str) -> dict[str, float]:
        server, pgbench = self._servers[arm], self._running[arm]
        ((newest_xid, workers),) = server.query(
            "SELECT txid_snapshot_xmax(txid_current_snapshot()), "
            "current_setting('max_parallel_workers')"
        )
        may_be_parallel = workers != "0" or self._job.mentions("parallel")
        return counters.read(server, pgbench.backends) | {
            "client_cpu_seconds": processes.cpu_seconds(pgbench.pid),
            "client_switches": processes.context_switches(pgbench.pid),
            "writing_transactions": int(newest_xid),
            "worker_cpu_seconds": processes.reaped_cpu_seconds(server.pid)
            if may_be_parallel
            else 0,
        }

    def run(self, seed: str, cached: bool) -> dict[str, Measurement]:
        lineup = self._lineup
        with ExitStack() as held:
            lineup.on_each(lambda arm: self._start(arm, seed, cached, held))
            running = self._running.values()
            pids = [pid for pgbench in running for pid in (pgbench.pid, *pgbench.backends)]
            with processes.sharing_a_core(pids) if self._quota.pinned else nullcontext():
                self._warm()
                before = lineup.on_each(self._counters)
                began = time.monotonic()
                self._alternate()
                window = began, time.monotonic()
                after = lineup.on_each(self._counters)
            measured = lineup.on_each(self._measurement)
        for arm, measurement in measured.items():
            measurement.counters |= counters.growth(before[arm], after[arm])
            measurement.window = window
        return measured | lineup.failures()

    def _measurement(self, arm: str) -> Measurement:
        pgbench = self._running[arm]
        rows = pgbench.finish()
        if self._clients > 1:
            in_gates = self._empty_turn_seconds * self._timed_turns
            taken = figures.time_of_several_clients(self._in_turns[arm], in_gates)
        else:
            taken = figures.time_of_one_client(pgbench, rows, self._ended[arm] - self._started[arm])
        measured = figures.measurement(pgbench, rows, self._quota.events * self._clients, taken)
        # The pilot starts with a single try, and must go on if that fails.
        if not measured.work and self._quota.seconds_per_event:
            raise RunError("every transaction met a deadlock or a serialization failure")
        return measured
