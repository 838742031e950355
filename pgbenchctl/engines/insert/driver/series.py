"""A step over time: for the report, and as the published log of each client."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise

from pgbenchctl.engines.insert.driver.job import Work
from pgbenchctl.engines.insert.driver.tally import Tally
from pgbenchctl.runner.plan import Json

ROLES = ("insert", "delete", "query")
# So little of a second is not worth leaving it out for.
_START_UP_SECONDS = 0.05
_COLUMNS = (
    "i_sec t_sec i_ips t_ips i_dps t_dps i_qps t_qps max_i max_d max_q t_ins t_del t_query "
    "retry_i retry_d retry_q"
)


def tallies_of(works: list[Work], role: str, table: int | None = None) -> list[Tally]:
    return [w.tallies[role] for w in works if role in w.tallies and table in (None, w.table)]


def _by_second(tallies: list[Tally], seconds: int) -> tuple[list[int], list[float]]:
    counts, slowest = [0] * seconds, [0.0] * seconds
    for tally in tallies:
        for second, (count, latency) in enumerate(
            zip(tally.per_second, tally.slowest, strict=True)
        ):
            counts[second] += count
            slowest[second] = max(slowest[second], round(latency, 6))
    return counts, slowest


def _debt(samples: list[Json]) -> Json:
    """Counts are since the step began."""
    first = samples[0]
    plain = ("second", "dead_rows", "table_bytes", "index_bytes", "vacuuming", "checkpointing")
    found = {name: [each[name] for each in samples] for name in plain}
    found["wal_bytes"] = [each["wal_position"] - first["wal_position"] for each in samples]
    found["autovacuums"] = [each["autovacuums"] - first["autovacuums"] for each in samples]
    found["checkpoints"] = checkpoints = [0]
    for before, after in pairwise(each["checkpoint_position"] for each in samples):
        checkpoints.append(checkpoints[-1] + (after != before))
    return found


def of_step(works: list[Work], origin: float, debt: list[Json], headline: str) -> Json:
    seconds = math.floor(max(work.ended for work in works) - origin) + 1
    found: Json = {"per_second": {}, "slowest_seconds": {}, "debt": _debt(debt)}
    for role in (each for each in ROLES if tallies_of(works, each)):
        counts, slowest = _by_second(tallies_of(works, role), seconds)
        found["per_second"][role], found["slowest_seconds"][role] = counts, slowest
    whole_seconds = math.floor(min(work.ended for work in works if work.table == 1) - origin)
    found["first_client"] = _by_second(tallies_of(works, headline, 1), seconds)[0][:whole_seconds]
    # The whole seconds in which every client was at work.
    found["steady"] = [
        math.ceil(max(work.began for work in works) - origin - _START_UP_SECONDS),
        math.floor(min(work.ended for work in works) - origin),
    ]
    return found


def published_log(works: list[Work], origin: float, table: int) -> Iterator[str]:
    own = [work for work in works if work.table == table]
    began, ended = own[0].began - origin, max(work.ended for work in own) - origin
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
