"""A trial runs one test on the arms that are up. It warms them, then alternates between them."""

import math
import time
from abc import abstractmethod
from contextlib import ExitStack

from pgbenchctl.engines.pgbench.driver import warmup
from pgbenchctl.engines.pgbench.driver.invocation import Invocation
from pgbenchctl.engines.pgbench.driver.log import Log
from pgbenchctl.engines.pgbench.driver.process import Pgbench
from pgbenchctl.engines.pgbench.driver.wrapper import turns
from pgbenchctl.engines.pgbench.driver.wrapper.figures import Outcome
from pgbenchctl.engines.pgbench.driver.wrapper.gates import Cuts, Wrapper
from pgbenchctl.engines.pgbench.driver.wrapper.output import ROUNDING_SECONDS
from pgbenchctl.engines.pgbench.driver.wrapper.percentiles import percentiles_ms
from pgbenchctl.engines.pgbench.driver.wrapper.turns import Turns
from pgbenchctl.model.schedule import Quota
from pgbenchctl.runner.clients.crowd import Crowd, Effort, turn_count
from pgbenchctl.runner.cluster import counters
from pgbenchctl.runner.driver import MOST_SLICES_PER_WHOLE_EVENT, Measurement
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.lineup import Lineup, SlicedTrial
from pgbenchctl.runner.setups import tables
from pgbenchctl.runner.setups.tools import without_timeouts

# Leaving one gate may take this much longer than leaving another.
_GATE_JITTER_SECONDS = 0.0002
# From this version on, pg_prepared_statements counts custom plans.
_COUNTS_PLANS = 140000
# Of a longer test, pgbench logs a random sample of about so many transactions.
_MOST_LOGGED = 200_000


class Trial(SlicedTrial):
    """A Trial has what is the same for one client and for several."""

    def __init__(self, lineup: Lineup, quota: Quota, job: Invocation, clients: int) -> None:
        super().__init__(lineup, quota)
        self._job = job
        self._clients = clients
        self._running: dict[str, Pgbench] = {}
        self._cuts: Cuts | None = None
        self._warming = warmup.transactions(quota)
        self._settling = job.settling_transactions
        self._logs: dict[str, Log] = {}
        self._share_logged = min(1, _MOST_LOGGED / (quota.events * clients))
        # The timed part began and ended at these times since 1970.
        self._timed_span = 0.0, 0.0
        # By arm, the clients left their last timed gate at this time on our own clock.
        self._ended: dict[str, float] = {}

    @abstractmethod
    def _warming_turn(self) -> Turns: ...

    @abstractmethod
    def _timed_turns(self) -> list[Turns]: ...

    @abstractmethod
    def _take_timed_turns(self) -> None: ...

    @abstractmethod
    def _transactions_sent(self, arm: str) -> int:
        """Return how many transactions the arm was sent in the timed turns."""

    @abstractmethod
    def _figures(self, arm: str, outcome: Outcome) -> tuple[Measurement, float]:
        """Return the work and seconds as pgbench drew the scripts, and one client's real time."""

    def _untimed_turns(self) -> list[Turns]:
        """Return the turns that come before the clock starts."""
        untimed = [Turns(turns.TOUCH)]
        if self._warming:
            untimed.append(self._warming_turn())
        if self._settling:
            untimed.append(Turns(turns.SETTLE, self._settling * len(self._job.scripts)))
        return [*untimed, Turns(turns.FLUSH)]

    def _start(self, arm: str, seed: str, cached: bool, held: ExitStack) -> None:
        job, server = self._job, self.lineup.servers[arm]
        exact = server.version_number >= counters.EXACT_STATISTICS
        upkeep = {
            turns.TOUCH: tables.page_reads(server) if cached else [],
            turns.FLUSH: [counters.FLUSH_STATISTICS if exact else "SELECT 1"],
        }
        wrapper = Wrapper(
            job.tools.workspace.sockets / f"gates-{arm}",
            [*self._untimed_turns(), *self._timed_turns(), Turns(turns.FLUSH), Turns(turns.REPORT)],
            self._cuts,
            self._settling,
            counts_plans=bool(self._settling) and server.version_number >= _COUNTS_PLANS,
            has_own_passes=job.suite.max_tries == 1,
        )
        wrapper.wrap(job.scripts, upkeep)
        settings = without_timeouts(server, running_too=bool(self._cuts))
        arguments = job.arguments(server, seed)
        if wrapper.has_own_passes:
            log = self._logs[arm] = Log(wrapper.directory)
            arguments = [*log.arguments, f"--sampling-rate={self._share_logged}", *arguments]
        pgbench = Pgbench(job, wrapper, self._clients, arguments, settings)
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

    def _counters(self, arm: str) -> dict[str, float]:
        server, pgbench = self.lineup.servers[arm], self._running[arm]
        return counters.read(server, pgbench.backends) | {
            "client_cpu_seconds": processes.cpu_seconds(pgbench.pid),
            "client_switches": processes.context_switches(pgbench.pid),
            **counters.side_effects(server),
        }

    def run(self, seed: str, cached: bool) -> dict[str, Measurement]:
        with ExitStack() as held:
            self.lineup.on_each(lambda arm: self._start(arm, seed, cached, held))
            running = self._running.values()
            pids = [pid for pgbench in running for pid in (pgbench.pid, *pgbench.backends)]
            return self._run_phases(pids)

    def _run_timed(self) -> None:
        began = time.time()
        self._take_timed_turns()
        self._timed_span = began, time.time()
        self._ended = self._untimed_turn()

    def _percentiles_ms(self, arm: str, outcome: Outcome) -> dict[str, float]:
        if arm not in self._logs:
            return {}
        batches = [batch.between(*self._timed_span) for batch in self._logs[arm].read()]
        logged = round(self._transactions_sent(arm) * self._share_logged)
        return percentiles_ms(batches, self._running[arm].holds, outcome, logged)

    def _measurement(self, arm: str) -> Measurement:
        outcome = self._running[arm].finish()
        # The pilot starts with a single try, and must go on if that fails.
        if not outcome.successes and self.quota.seconds_per_event:
            raise RunError("every transaction met a deadlock or a serialization failure")
        measurement, counting_seconds = self._figures(arm, outcome)
        assert measurement.seconds is not None and measurement.work is not None
        measurement.seconds *= outcome.mix_correction()
        measurement.statements = outcome.statements()
        measurement.latency_ms = self._percentiles_ms(arm, outcome)
        measurement.counters = {
            "events": measurement.work,
            "failed_transactions": outcome.failures,
            "retries": outcome.retries,
        }
        # A statement that failed took time that no latency shows.
        if outcome.successes and not (outcome.failures or outcome.retries):
            at_work = outcome.latency_seconds / counting_seconds
            measurement.counters["latency_seconds"] = at_work * measurement.seconds
        return measurement


class SingleTrial(Trial):
    """In a SingleTrial one client runs an exact count, in turns that may end within a statement."""

    def __init__(self, lineup: Lineup, quota: Quota, job: Invocation) -> None:
        super().__init__(lineup, quota, job, 1)
        # A script that sets timeouts of its own could fail if it were held within a transaction.
        if quota.statement_seconds and not job.mentions("_timeout"):
            length = job.plan.options.slice_ms / 1000
            self._cuts = Cuts(quota.statement_seconds, length, length * MOST_SLICES_PER_WHOLE_EVENT)
        count = sum(turn.count for turn in self._timed_turns())
        self._turns_left = dict.fromkeys(lineup.servers, count)
        # By arm, this is its first release, on our own clock.
        self._started: dict[str, float] = {}

    def _warming_turn(self) -> Turns:
        return Turns(turns.WARM, self._warming)

    def _timed_turns(self) -> list[Turns]:
        per_slice = 1 if self._cuts else self.quota.events_per_slice
        whole, rest = divmod(self.quota.events, per_slice)
        timed = [Turns(turns.MEASURE, per_slice, whole)]
        if rest:
            timed.append(Turns(turns.MEASURE, rest))
        return timed

    def _warm(self) -> None:
        for _ in self._untimed_turns():
            self._untimed_turn()

    def _is_done(self, arm: str) -> bool:
        return self._running[arm].between_transactions and not self._turns_left[arm]

    def _waits_for_the_others(self, arm: str) -> bool:
        pgbench = self._running[arm]
        runs_on = self._cuts and self._cuts.has_long and not self._is_done(arm)
        return pgbench.at_meeting_gate or (pgbench.between_transactions and not runs_on)

    def _give_slice(self, arm: str) -> bool:
        """Let the arm run for a slice. Return True if it then has to wait for the other arms."""
        pgbench = self._running[arm]
        while True:
            if pgbench.at_gate:
                if pgbench.between_transactions:
                    self._turns_left[arm] -= 1
                self._started.setdefault(arm, pgbench.release())
            pgbench.advance(self.quota.suspend_after_seconds)
            if not pgbench.at_gate or self._waits_for_the_others(arm):
                return pgbench.at_gate

    def _take_timed_turns(self) -> None:
        while behind := [arm for arm in self.lineup.live() if not self._is_done(arm)]:
            # The arms take slices until each has reached the gate where they all meet.
            self.lineup.until_done(behind, self._give_slice)

    def _transactions_sent(self, arm: str) -> int:
        return self.quota.events

    def _figures(self, arm: str, outcome: Outcome) -> tuple[Measurement, float]:
        # pgbench has timed the client's waits, with the start and end of their shells.
        pgbench = self._running[arm]
        passed = {gate: pgbench.passed[gate] for gate in pgbench.wrapper.timed_gates}
        waited = math.fsum(outcome.rows[gate].seconds * count for gate, count in passed.items())
        seconds = self._ended[arm] - self._started[arm] - waited - sum(pgbench.paused.values())
        resolution = _GATE_JITTER_SECONDS + ROUNDING_SECONDS * sum(passed.values())
        seconds = max(seconds, resolution)
        return Measurement(outcome.successes, seconds, resolution_seconds=resolution), seconds


class CrowdTrial(Trial):
    """In a CrowdTrial several clients stay at work for the whole of each turn."""

    def __init__(self, lineup: Lineup, quota: Quota, job: Invocation, clients: int) -> None:
        super().__init__(lineup, quota, job, clients)
        self._crowd = Crowd(lineup, quota, clients, self._give_turn, not job.mentions("client_id"))

    def _give_turn(self, arm: str, seconds: float, events: int) -> list[Effort]:
        return self._running[arm].crowded_turn(seconds)

    def _most(self, events: int) -> int:
        """Return a limit for one client, which may be so quick that it does the work of all."""
        return 2 * events * self._clients

    def _warming_turn(self) -> Turns:
        return Turns(turns.WARM, self._most(self._warming), crowded=True)

    def _timed_turns(self) -> list[Turns]:
        most = self._most(self.quota.events_per_slice)
        return [Turns(turns.MEASURE, most, turn_count(self.quota), crowded=True)]

    def _warm(self) -> None:
        for turn in self._untimed_turns():
            if turn.crowded:
                self._crowd.warm(self._warming)
            else:
                self._untimed_turn()

    def _take_timed_turns(self) -> None:
        self._crowd.run()

    def _transactions_sent(self, arm: str) -> int:
        return self._crowd.total(arm).sent

    def _figures(self, arm: str, outcome: Outcome) -> tuple[Measurement, float]:
        # A retry starts the script again, so a crowd counts tries and not transactions.
        crowd = self._crowd
        work = crowd.scaled(arm, outcome.successes)
        measurement = Measurement(work, crowd.seconds(arm), share=crowd.share(arm))
        return measurement, crowd.total(arm).counting_seconds / self._clients
