"""A round runs in one of two ways: in slices on loaded snapshots, or as a sequence of steps.

The controller's dry run imports this module too, so it must need neither Linux nor psycopg.
"""

import random
from abc import ABC, abstractmethod

from pgbenchctl.model.plan import Plan
from pgbenchctl.model.schedule import Schedule, ScheduleChoice, Schedules
from pgbenchctl.model.suite.base import Forecast, SequenceSuite, Test
from pgbenchctl.model.units import MB
from pgbenchctl.runner import timings
from pgbenchctl.runner.host.capacity import EMPTY_CLUSTER_BYTES, LOADING_WAL_BYTES, Footprint
from pgbenchctl.runner.windows.cycles import WalRates, cycle_seconds, window_of

# These are rough rates of a small server, for the disk check and the first guess at the time left.
WAL_BYTES_PER_SECOND = 20 * MB
_LOAD_BYTES_PER_SECOND = 16 * MB
_ROUND_BYTES_PER_SECOND = 90 * MB
# What a precision needs is known only after the pilot. Until then, this is the guess.
_ROUNDS_FOR_A_PRECISION = 30
# These are places among the rounds of one host.
_DRAINING_ROUNDS = (1, 3, 9)
# The pass for reach takes about this long for each test and arm.
_TRACING_SECONDS = 0.3
# Until a screening has ended, this is the guess at how many of its tests will go on.
USUAL_SHARE_OF_SUSPECTS = 0.5


class Strategy(ABC):
    """A Strategy orders a round's tests, and estimates the time and disk that a plan takes."""

    # If this is set, each test goes on from what the earlier ones left, on one start of the server.
    cumulative: bool
    # If this is set, it is the only schedule that the strategy allows.
    required_schedule: ScheduleChoice | None = None
    # The pilot takes about so many rounds.
    pilot_rounds: int
    # The status shows this word while an arm's snapshots are made.
    load_verb: str

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @abstractmethod
    def tests_in_order(self, order: random.Random) -> list[Test]: ...

    @abstractmethod
    def disk_bytes(self, schedules: Schedules, footprints: list[Footprint]) -> int:
        """Estimate the disk that the snapshots, the running copies and their WAL take."""

    @abstractmethod
    def drains_in(self, round_number: int) -> bool: ...

    @abstractmethod
    def guessed_load_seconds(self) -> float:
        """Guess the time for all loads, knowing nothing of the host."""

    @abstractmethod
    def guessed_round_seconds(self) -> float:
        """Guess the time for a round, knowing nothing of the host."""

    def load_seconds(self) -> float:
        return timings.corrected(self.plan, "load", self.guessed_load_seconds())

    def round_seconds(self) -> float:
        guessed = self.guessed_round_seconds()
        # A window goes by the clock, however fast the host is.
        return guessed if self.plan.has_windows else timings.corrected(self.plan, "round", guessed)

    def measuring_seconds(self, rounds_done: int = 0) -> float:
        """Estimate the time for the pilot and the remaining rounds."""
        options = self.plan.options
        if self.plan.reach:
            return _TRACING_SECONDS * len(self.plan.tests) * len(self.plan.arms)
        rounds = options.calibration_rounds or len(options.rounds) - rounds_done
        if self.plan.sizes_itself and not options.budget:
            rounds = min(rounds, _ROUNDS_FOR_A_PRECISION)
        of_suspects = min(rounds, len(options.rounds) - options.screen) if options.screen else 0
        # The pilot waits for no window.
        pilot_rounds = 0 if self.plan.has_windows else self.pilot_rounds
        whole_rounds = rounds - of_suspects * (1 - USUAL_SHARE_OF_SUSPECTS) + pilot_rounds
        return self.round_seconds() * whole_rounds

    def seconds_left(self, share_to_load: float = 1) -> float:
        """Estimate the time until the end, if this share of the loads is still to be done."""
        loading = self.load_seconds() * share_to_load
        seconds = loading + self.measuring_seconds(self.plan.rounds_done)
        return min(seconds, max(loading, self.plan.options.budget or seconds))

    def _cluster_bytes(self) -> int:
        return int(self.plan.data_bytes * 1.1) + EMPTY_CLUSTER_BYTES


class SlicedRounds(Strategy):
    """The data is loaded once. In each round, all arms do the same work on fresh copies of it."""

    cumulative = False
    pilot_rounds = 1
    load_verb = "loading"

    def tests_in_order(self, order: random.Random) -> list[Test]:
        """Return the reads in a random order, and then the writes in the suite's."""
        reads = [test for test in self.plan.tests if not test.writes]
        writes = [test for test in self.plan.tests if test.writes]
        return order.sample(reads, len(reads)) + writes

    def disk_bytes(self, schedules: Schedules, footprints: list[Footprint]) -> int:
        plan = self.plan
        write_seconds = sum(plan.seconds_for(test) for test in plan.tests if test.writes)
        written = int(write_seconds * len(plan.options.clients) * WAL_BYTES_PER_SECOND)
        if write_seconds and schedules.writes.schedule is Schedule.STEADY:
            # Each window starts afresh, and fills the WAL unless the timeout comes first.
            written = int(2 * max(self.guessed_cycles().values()) * WAL_BYTES_PER_SECOND)
        wal = plan.data_bytes + written if write_seconds else 0
        # Interleaved writes run with checkpoints paused, so nothing limits their WAL.
        if schedules.writes.schedule is not Schedule.INTERLEAVED:
            wal = min(wal, max(footprint.max_wal_size for footprint in footprints))
        slots = len(plan.arms) if schedules.interleave_any(plan.tests) else 1
        snapshots = plan.loads * len(plan.snapshots) * self._cluster_bytes()
        running = slots * (self._cluster_bytes() + wal + written // 4)
        return snapshots + max(running, min(LOADING_WAL_BYTES, 2 * plan.data_bytes))

    def drains_in(self, round_number: int) -> bool:
        """A drain gets no verdict, and can take as long as a round's tests."""
        return self.plan.options.rounds.index(round_number) + 1 in _DRAINING_ROUNDS

    def guessed_load_seconds(self) -> float:
        loads = self.plan.loads * len(self.plan.suite.lineages)
        return loads * (1 + self.plan.data_bytes / _LOAD_BYTES_PER_SECOND)

    def guessed_cycles(self) -> dict[str, float]:
        """Guess each arm's checkpoint cycle, by its id."""
        plan, rates = self.plan, WalRates(WAL_BYTES_PER_SECOND, WAL_BYTES_PER_SECOND)
        return {
            arm.id: cycle_seconds(arm.values, config.max_wal_size, plan.data_bytes, rates)
            for arm, config in zip(plan.arms, plan.host.configs, strict=True)
        }

    def _has_window(self, test: Test) -> bool:
        return bool(test.rate) or (test.writes and self.plan.options.schedule == "steady")

    def window_seconds(self, cycles: dict[str, float]) -> float:
        """Guess the time for a round's windows, if the arms' checkpoint cycles take so long."""
        plan, is_steady = self.plan, self.plan.options.schedule == "steady"
        windows = [
            window_of(plan, test, clients, cycles if is_steady and test.writes else {})
            for test in filter(self._has_window, plan.tests)
            for clients in plan.options.clients
        ]
        return sum(window.expected_seconds(arm.id) for window in windows for arm in plan.arms)

    def seconds_beside_windows(self) -> float:
        plan, counts = self.plan, len(self.plan.options.clients)
        sliced = [test for test in plan.tests if not self._has_window(test)]
        measuring = sum(map(plan.seconds_for, sliced)) * counts * 1.3
        # The servers start afresh for each window.
        starts = len(plan.snapshots) + (len(plan.tests) - len(sliced)) * counts
        restoring = starts * (0.3 + plan.data_bytes / _ROUND_BYTES_PER_SECOND)
        return len(plan.arms) * (measuring + restoring)

    def guessed_round_seconds(self) -> float:
        return self.seconds_beside_windows() + self.window_seconds(self.guessed_cycles())


class Sequences(Strategy):
    """In each round, every arm runs all steps alone and in order, from an empty cluster."""

    cumulative = True
    required_schedule = ScheduleChoice(Schedule.SERIAL, "the published protocol does")
    pilot_rounds = 0
    load_verb = "preparing"

    def __init__(self, plan: Plan, forecast: Forecast) -> None:
        super().__init__(plan)
        self._forecast = forecast

    def tests_in_order(self, order: random.Random) -> list[Test]:
        return list(self.plan.tests)

    def disk_bytes(self, schedules: Schedules, footprints: list[Footprint]) -> int:
        forecast = self._forecast
        wal = min(forecast.wal_bytes, max(footprint.max_wal_size for footprint in footprints))
        growth = wal + forecast.grown_bytes
        autovacuum = (arm.settings.get("autovacuum") for arm in self.plan.arms)
        if any(line and line.value.lower() in ("off", "false", "no", "0") for line in autovacuum):
            growth += forecast.unvacuumed_bytes
        return self.plan.loads * EMPTY_CLUSTER_BYTES + self._cluster_bytes() + growth

    def drains_in(self, round_number: int) -> bool:
        return True

    def guessed_load_seconds(self) -> float:
        return self.plan.loads

    def guessed_round_seconds(self) -> float:
        return len(self.plan.arms) * self._forecast.seconds


def strategy_of(plan: Plan) -> Strategy:
    if isinstance(plan.suite, SequenceSuite):
        return Sequences(plan, plan.suite.forecast)
    return SlicedRounds(plan)
