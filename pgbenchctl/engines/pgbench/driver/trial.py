"""A trial runs one test on the arms that are up. It warms them, then alternates between them."""

import math
import time
from contextlib import ExitStack

from pgbenchctl.engines.pgbench.driver import gates, warmup
from pgbenchctl.engines.pgbench.driver.gates import Cuts, Place, Turns, Wrapper
from pgbenchctl.engines.pgbench.driver.output import ROUNDING_SECONDS, Row
from pgbenchctl.engines.pgbench.driver.process import Pgbench
from pgbenchctl.engines.pgbench.driver.tools import Invocation, without_timeouts
from pgbenchctl.model.schedule import Quota
from pgbenchctl.runner.cluster import counters
from pgbenchctl.runner.driver import MOST_SLICES_PER_WHOLE_EVENT, Measurement
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.lineup import Lineup, SlicedTrial

_EMPTY_TURNS = 3
# Leaving one gate may take this much longer than leaving another.
_GATE_JITTER_SECONDS = 0.0002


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


def _statements(pgbench: Pgbench, rows: dict[Place, Row]) -> dict[str, Measurement]:
    """Return the measurement of each statement by its label."""
    wrapper = pgbench.wrapper
    executions = {place: pgbench.passed[gate] for gate, place in wrapper.inner_gates.items()}
    statements = {}
    for place, label in wrapper.measured.items():
        if not label:
            continue
        # The command after the statement reads the clock, and may be charged part of its time.
        row, late = rows[place], rows[place[0], place[1] + 1].seconds
        seconds = row.seconds + late
        if place in pgbench.paused:
            # pgbench leaves a failed execution out of its mean, but its pauses are in our sum.
            failed = row.failures or row.retries
            seconds = 0 if failed else seconds - pgbench.paused[place] / executions[place]
        statements[label] = Measurement(
            work=1,
            seconds=seconds if seconds > 0 else None,
            counters={"failed_transactions": row.failures, "retries": row.retries},
            resolution_seconds=ROUNDING_SECONDS * (2 if late else 1),
        )
    return statements


class Trial(SlicedTrial):
    def __init__(self, lineup: Lineup, quota: Quota, job: Invocation, clients: int) -> None:
        super().__init__(lineup, quota)
        self._job = job
        self._clients = clients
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
        self._turns_left = dict.fromkeys(lineup.servers, self._timed_turns)
        # This is one figure for all arms, so that it adds no noise to their ratio.
        self._empty_turn_seconds = 0.0
        # By arm, these are its first and last release and the sum of its turns, on our own clock.
        self._started: dict[str, float] = {}
        self._ended: dict[str, float] = {}
        self._in_turns: dict[str, float] = dict.fromkeys(lineup.servers, 0.0)

    def _start(self, arm: str, seed: str, cached: bool, held: ExitStack) -> None:
        job, server = self._job, self.lineup.servers[arm]
        exact = server.version_number >= counters.EXACT_STATISTICS
        upkeep = {
            gates.TOUCH: warmup.page_reads(server) if cached else [],
            gates.FLUSH: [counters.FLUSH_STATISTICS if exact else "SELECT 1"],
        }
        wrapper = Wrapper(job.tools.workspace.sockets / f"gates-{arm}", self._turns)
        for script in job.scripts:
            wrapper.add_script(script.commands, script.prefix, upkeep, self._cuts)
        settings = without_timeouts(server, running_too=bool(self._cuts))
        pgbench = Pgbench(job, wrapper, self._clients, job.arguments(server, seed), settings)
        self._running[arm] = pgbench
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
        for arm in self.lineup.next_order():
            with self.lineup.guarding(arm):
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

    def _give_slice(self, arm: str) -> bool:
        """Let the arm run for a slice. Return True if it then has to wait for the other arms."""
        pgbench, began = self._running[arm], time.monotonic()
        while True:
            if pgbench.at_gate:
                if pgbench.between_transactions:
                    self._turns_left[arm] -= 1
                self._started.setdefault(arm, pgbench.release())
            pgbench.advance(self.quota.suspend_after_seconds)
            if not pgbench.at_gate or self._waits_for_the_others(arm):
                break
        self._in_turns[arm] += time.monotonic() - began
        return pgbench.at_gate

    def _run_timed(self) -> None:
        while behind := [arm for arm in self.lineup.live() if not self._is_done(arm)]:
            # The arms take slices until each has reached the gate where they all meet.
            self.lineup.until_done(behind, self._give_slice)
        self._ended = self._untimed_turn()

    def _counters(self, arm: str) -> dict[str, float]:
        server, pgbench = self.lineup.servers[arm], self._running[arm]
        ((newest_xid, workers),) = server.query(
            "SELECT txid_snapshot_xmax(txid_current_snapshot()), "
            "current_setting('max_parallel_workers')"
        )
        may_be_parallel = workers != "0" or self._job.mentions("parallel")
        worker_seconds = processes.reaped_cpu_seconds(server.pid) if may_be_parallel else 0
        return counters.read(server, pgbench.backends) | {
            "client_cpu_seconds": processes.cpu_seconds(pgbench.pid),
            "client_switches": processes.context_switches(pgbench.pid),
            "writing_transactions": int(newest_xid),
            "worker_cpu_seconds": worker_seconds,
        }

    def run(self, seed: str, cached: bool) -> dict[str, Measurement]:
        with ExitStack() as held:
            self.lineup.on_each(lambda arm: self._start(arm, seed, cached, held))
            running = self._running.values()
            pids = [pid for pgbench in running for pid in (pgbench.pid, *pgbench.backends)]
            return self._run_phases(pids)

    def _seconds(self, arm: str, rows: dict[Place, Row]) -> tuple[float, float]:
        """Return the arm's time without its waits at gates, and by how much that may be off."""
        if self._clients > 1:
            in_gates = self._empty_turn_seconds * self._timed_turns
            seconds = max(self._in_turns[arm] - in_gates, _GATE_JITTER_SECONDS)
            # Where gates are a large part of a turn, an error in their figure could hide a change.
            return seconds, in_gates / 2 if in_gates > seconds / 4 else 0.0
        # pgbench has timed a single client's waits, with the start and end of their shells.
        pgbench = self._running[arm]
        passed = {gate: pgbench.passed[gate] for gate in pgbench.wrapper.timed_gates}
        waited = math.fsum(rows[gate].seconds * count for gate, count in passed.items())
        seconds = self._ended[arm] - self._started[arm] - waited - sum(pgbench.paused.values())
        return seconds, _GATE_JITTER_SECONDS + ROUNDING_SECONDS * sum(passed.values())

    def _measurement(self, arm: str) -> Measurement:
        pgbench = self._running[arm]
        rows = pgbench.finish()
        seconds, resolution = self._seconds(arm, rows)
        failures = sum(rows[place].failures for place in pgbench.wrapper.measured)
        retries = sum(rows[place].retries for place in pgbench.wrapper.measured)
        # A retry starts the script again, so a turn counts tries and not transactions.
        succeeded = self.quota.events * self._clients - failures - retries
        # The pilot starts with a single try, and must go on if that fails.
        if not succeeded and self.quota.seconds_per_event:
            raise RunError("every transaction met a deadlock or a serialization failure")
        return Measurement(
            work=succeeded,
            seconds=max(seconds, resolution),
            counters={"events": succeeded, "failed_transactions": failures, "retries": retries},
            resolution_seconds=resolution,
            statements=_statements(pgbench, rows),
        )
