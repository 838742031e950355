"""This module works out the statements' figures from pgbench's table and the clients' tallies."""

from collections import Counter
from dataclasses import dataclass

from pgbenchctl.engines.pgbench.driver.wrapper.gates import (
    MeasuredScript,
    Place,
    Statement,
    Wrapper,
)
from pgbenchctl.engines.pgbench.driver.wrapper.output import ROUNDING_SECONDS, Row
from pgbenchctl.runner.driver import Measurement


@dataclass(frozen=True)
class Outcome:
    """An Outcome is all that is known of one pgbench once it has ended."""

    wrapper: Wrapper
    rows: dict[Place, Row]
    # By number, these are the sums over all clients.
    tallies: Counter[int | None]
    # By statement, the backend was suspended for so many seconds.
    paused: dict[Place, float]

    def _executions(self, statement: Statement) -> int:
        """Return how often the statement succeeded while the clock ran."""
        return self.tallies[statement.executions] - self.tallies[statement.early_executions]

    def _timed_bounds(self, statement: Statement, all_seconds: float) -> tuple[float, float]:
        """Return the least and the most seconds that remain when the early runs are taken off.

        Two readings of the server's clock enclose each early run. They also enclose an unknown
        part of the two queries that read the clock, in which the host may have stalled.
        """
        enclosed = self.tallies[statement.early_microseconds] / 1e6
        queries = sum(self.rows[place].seconds for place in statement.clock_places)
        shortest_early = max(0, enclosed - queries * self.tallies[statement.early_executions])
        return max(0, all_seconds - enclosed), max(0, all_seconds - shortest_early)

    def _latency(self, statement: Statement) -> tuple[float, float]:
        """Return the mean seconds of its timed executions, and by how much that may be off."""
        parts = [self.rows[place].seconds for place in statement.places]
        seconds, error = sum(parts), ROUNDING_SECONDS * max(1, sum(map(bool, parts)))
        timed, early = self._executions(statement), self.tallies[statement.early_executions]
        if not timed:
            return 0.0, error
        paused = self.paused.get(statement.place, 0)
        if not statement.clock_places:
            # A statement that has no clock of its own keeps its early runs in its mean.
            return max(0, seconds - paused / (timed + early)), error
        least, most = self._timed_bounds(statement, seconds * (timed + early) - paused)
        middle, half_range = (least + most) / 2, (most - least) / 2
        rounding = error * (timed + early)
        return middle / timed, (rounding + half_range) / timed

    def _measurement(self, statement: Statement) -> Measurement:
        row, (seconds, error) = self.rows[statement.place], self._latency(statement)
        counters: dict[str, float] = {"failed_transactions": row.failures, "retries": row.retries}
        counters["executions"] = executions = self._executions(statement)
        if statement.custom_plans is not None:
            custom = self.tallies[statement.custom_plans] - self.tallies[statement.early_executions]
            counters["custom_plans"] = min(executions, max(0, custom))
        # pgbench leaves a failed execution out of its mean, but its pauses are in our sum.
        spoilt = statement.place in self.paused and (row.failures or row.retries)
        return Measurement(
            work=1,
            seconds=None if spoilt else seconds or None,
            counters=counters,
            resolution_seconds=error,
        )

    def statements(self) -> dict[str, Measurement]:
        """Return the measurement of each statement by its label."""
        return {
            statement.label: self._measurement(statement)
            for script in self.wrapper.measured
            for statement in script.statements
        }

    def _script_seconds(self, script: MeasuredScript) -> float:
        others = sum(self.rows[place].seconds for place in script.others)
        seconds = sum(self._latency(own)[0] * self._executions(own) for own in script.statements)
        return seconds + others * self.tallies[script.successes]

    @property
    def latency_seconds(self) -> float:
        """This is the sum of all timed executions' latencies."""
        return sum(map(self._script_seconds, self.wrapper.measured))

    @property
    def successes(self) -> int:
        return sum(self.tallies[script.successes] for script in self.wrapper.measured)

    def _rows_of_the_measured_copy(self) -> list[Row]:
        statements = (own for script in self.wrapper.measured for own in script.statements)
        return [self.rows[place] for statement in statements for place in statement.places]

    @property
    def failures(self) -> int:
        return sum(row.failures for row in self._rows_of_the_measured_copy())

    @property
    def retries(self) -> int:
        return sum(row.retries for row in self._rows_of_the_measured_copy())

    def mix_correction(self) -> float:
        """Return the time that the scripts take when drawn exactly by weight, over that as drawn.

        A rare script may take most of the time, and the luck of the draw would then be most of
        the noise. A conflict's time is in no latency, so a mix that had one is left as drawn.
        """
        scripts = self.wrapper.measured
        draws = [self.tallies[script.successes] for script in scripts]
        if not (all(draws) and self.latency_seconds) or self.failures or self.retries:
            return 1.0
        weighted = sum(
            script.weight * self._script_seconds(script) / drawn
            for script, drawn in zip(scripts, draws, strict=True)
        )
        by_weight = weighted / sum(script.weight for script in scripts)
        return by_weight * sum(draws) / self.latency_seconds
