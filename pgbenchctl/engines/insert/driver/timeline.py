"""This module follows a step second by second, for the report and for each client's log."""

import math
from collections.abc import Iterator
from itertools import pairwise

from pgbenchctl.engines.insert.driver.job import Outcome, Tally
from pgbenchctl.model.sample import Debt, DebtReading, Timeline

ROLES = ("insert", "delete", "query")
# A second still counts as whole if a client missed no more of it than this.
_START_UP_SECONDS = 0.05
_COLUMNS = (
    "i_sec t_sec i_ips t_ips i_dps t_dps i_qps t_qps max_i max_d max_q t_ins t_del t_query "
    "retry_i retry_d retry_q"
)


def tallies_of(outcomes: list[Outcome], role: str) -> list[Tally]:
    return [outcome.tallies[role] for outcome in outcomes if role in outcome.tallies]


def _by_second(tallies: list[Tally], seconds: int) -> tuple[list[int], list[float]]:
    """Return the operations and the highest latency of each second."""
    counts, slowest = [0] * seconds, [0.0] * seconds
    for tally in tallies:
        for second, count in enumerate(tally.per_second):
            counts[second] += count
            slowest[second] = max(slowest[second], round(tally.slowest[second], 6))
    return counts, slowest


def _debt(readings: list[DebtReading]) -> Debt:
    first, checkpoints = readings[0], [0]
    for before, after in pairwise(reading.checkpoint_position for reading in readings):
        checkpoints.append(checkpoints[-1] + (after != before))
    return Debt(
        second=[reading.second for reading in readings],
        dead_rows=[reading.dead_rows for reading in readings],
        table_bytes=[reading.table_bytes for reading in readings],
        index_bytes=[reading.index_bytes for reading in readings],
        vacuuming=[reading.vacuuming for reading in readings],
        checkpointing=[reading.checkpointing for reading in readings],
        wal_bytes=[reading.wal_position - first.wal_position for reading in readings],
        autovacuums=[reading.autovacuums - first.autovacuums for reading in readings],
        checkpoints=checkpoints,
    )


def of_step(
    outcomes: list[Outcome], origin: float, readings: list[DebtReading], headline_role: str
) -> Timeline:
    seconds = math.floor(max(outcome.ended for outcome in outcomes) - origin) + 1
    per_second, slowest = {}, {}
    for role in ROLES:
        if tallies := tallies_of(outcomes, role):
            per_second[role], slowest[role] = _by_second(tallies, seconds)
    first_client = [outcome for outcome in outcomes if outcome.table == 1]
    first_counts, _ = _by_second(tallies_of(first_client, headline_role), seconds)
    whole_seconds = math.floor(min(outcome.ended for outcome in first_client) - origin)
    steady = [
        math.ceil(max(outcome.began for outcome in outcomes) - origin - _START_UP_SECONDS),
        math.floor(min(outcome.ended for outcome in outcomes) - origin),
    ]
    return Timeline(per_second, slowest, _debt(readings), first_counts[:whole_seconds], steady)


def published_log(outcomes: list[Outcome], origin: float, table: int) -> Iterator[str]:
    """Yield the lines that the published benchmark's client for this table would print."""
    own = [outcome for outcome in outcomes if outcome.table == table]
    began, ended = own[0].began - origin, max(outcome.ended for outcome in own) - origin
    series = [_by_second(tallies_of(own, role), math.floor(ended) + 1) for role in ROLES]
    totals = [0] * len(ROLES)
    yield "\t".join(_COLUMNS.split())
    for second in range(math.floor(began), math.ceil(ended)):
        until = min(second + 1, ended)
        interval, elapsed = until - max(second, began), until - began
        cells = [f"{interval:.3f}", f"{elapsed:.3f}"]
        for index, (counts, _) in enumerate(series):
            totals[index] += counts[second]
            cells += [f"{counts[second] / interval:.1f}", f"{totals[index] / elapsed:.1f}"]
        cells += [f"{slowest[second] * 1e6:.0f}" for _, slowest in series]
        # Nothing is ever retried.
        yield "\t".join([*cells, *map(str, totals), "0", "0", "0"])
