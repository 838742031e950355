"""This module finds the latencies of the user's own transactions in a wrapped script's log.

The wrapper takes its turns in passes of its own, each of which has a line in the log too.
"""

import bisect
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from pgbenchctl.engines.pgbench.driver.wrapper.figures import Outcome
from pgbenchctl.engines.pgbench.driver.wrapper.gates import Place
from pgbenchctl.model.latencies import Latencies
from pgbenchctl.runner.windows.traffic import Batch


@dataclass(frozen=True)
class Hold:
    """A Hold is a time for which the runner kept the clients waiting."""

    # This is in seconds since 1970, as the log's times are.
    ended: float
    seconds: float
    # They waited at this gate. Without one, the backend was suspended.
    gate: Place | None


def _shell_seconds(holds: list[Hold], outcome: Outcome) -> dict[Place | None, float]:
    """Return by gate how much longer than the hold it took, for its shell to start and end."""
    by_gate = defaultdict(list)
    for hold in holds:
        if hold.gate:
            by_gate[hold.gate].append(hold.seconds)
    return {gate: outcome.rows[gate].seconds - fmean(own) for gate, own in by_gate.items()}


class _Line(NamedTuple):
    nanoseconds: int
    # It is the first of several in a turn, and met the CPU's caches as another arm left them.
    is_cold: bool


def _without_holds(batch: Batch, holds: list[Hold], outcome: Outcome) -> list[_Line]:
    """Return a client's latencies less their holds, and none for a pass that began a turn."""
    latencies, shells = dict(enumerate(batch.latencies_ns)), _shell_seconds(holds, outcome)
    firsts = set()
    for hold in holds:
        line = bisect.bisect_left(batch.ends, hold.ended)
        if line not in latencies or batch.ends[line] - batch.latencies_ns[line] / 1e9 > hold.ended:
            continue
        if hold.gate and hold.gate not in outcome.wrapper.inner_gates:
            del latencies[line]
            firsts.add(line + 1)
        else:
            latencies[line] -= round(1e9 * (hold.seconds + shells.get(hold.gate, 0)))
    return [
        _Line(max(0, latency), line in firsts and line + 1 in latencies)
        for line, latency in latencies.items()
    ]


def percentiles_ms(
    batches: list[Batch], holds: list[Hold], outcome: Outcome, transactions: int
) -> dict[str, float]:
    """Return the percentiles of so many transactions, which the batches have among their lines."""
    lines = sorted(own for batch in batches for own in _without_holds(batch, holds, outcome))
    # The other lines are of passes that only read the clock, which are the shortest.
    surplus = len(lines) + sum(len(batch.failures) for batch in batches) - transactions
    latencies = Latencies()
    latencies.add([line.nanoseconds for line in lines[max(0, surplus) :] if not line.is_cold])
    return latencies.percentiles_ms()
