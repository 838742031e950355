"""This module turns pgbench's table of commands into a measurement, without our own waits."""

import math
from dataclasses import dataclass

from pgbenchctl.engines.pgbench.driver.gates import Place
from pgbenchctl.engines.pgbench.driver.output import ROUNDING_SECONDS, Row
from pgbenchctl.engines.pgbench.driver.process import Pgbench
from pgbenchctl.runner.driver import Measurement

# Leaving one gate may take this much longer than leaving another.
_GATE_JITTER_SECONDS = 0.0002


@dataclass(frozen=True)
class Time:
    seconds: float
    # The seconds may be off by this much.
    resolution: float


def time_of_one_client(pgbench: Pgbench, rows: dict[Place, Row], first_to_last_gate: float) -> Time:
    """Return the time from the first gate to the last, without the waits at the gates between.

    pgbench has timed those waits, together with the start and end of their shells.
    """
    gates = {gate: pgbench.passed[gate] for gate in pgbench.wrapper.timed_gates}
    waited = math.fsum(rows[gate].seconds * count for gate, count in gates.items())
    seconds = first_to_last_gate - waited - sum(pgbench.paused.values())
    return Time(seconds, _GATE_JITTER_SECONDS + ROUNDING_SECONDS * sum(gates.values()))


def time_of_several_clients(in_turns: float, in_gates: float) -> Time:
    seconds = max(in_turns - in_gates, _GATE_JITTER_SECONDS)
    # Where gates are a large part of a turn, an error in their figure could hide a change.
    return Time(seconds, in_gates / 2 if in_gates > seconds / 4 else 0.0)


def _statements(pgbench: Pgbench, rows: dict[Place, Row]) -> dict[str, Measurement]:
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


def measurement(pgbench: Pgbench, rows: dict[Place, Row], tries: int, time: Time) -> Measurement:
    failures = sum(rows[place].failures for place in pgbench.wrapper.measured)
    retries = sum(rows[place].retries for place in pgbench.wrapper.measured)
    # A retry starts the script again, so a turn counts tries and not transactions.
    succeeded = tries - failures - retries
    return Measurement(
        work=succeeded,
        seconds=max(time.seconds, time.resolution),
        counters={"events": succeeded, "failed_transactions": failures, "retries": retries},
        resolution_seconds=time.resolution,
        statements=_statements(pgbench, rows),
    )
