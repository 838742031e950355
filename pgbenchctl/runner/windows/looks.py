"""This module watches a server's checkpoints and vacuums, at little cost to it."""

import bisect
import itertools
import time
from dataclasses import dataclass
from operator import attrgetter

from pgbenchctl.model.sample import BySecond
from pgbenchctl.model.upkeep import spans
from pgbenchctl.runner.cluster import counters
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.windows.record import Record

_AT_WORK = "SELECT count(*) FROM pg_stat_get_activity(NULL) WHERE backend_type = "
_FIGURES = {
    "wal_position": counters.WAL_POSITION,
    "checkpoint_position": counters.CHECKPOINT_POSITION,
    "checkpointing": counters.CHECKPOINTING,
    "vacuuming": _AT_WORK + "'autovacuum worker' AND query LIKE 'autovacuum: %'",
}
# The count of vacuums shows those that fell between two looks, but it reads all of pg_class.
_SECONDS_BETWEEN_COUNTS = 1


@dataclass(frozen=True)
class Look:
    time: float
    wal_position: int
    checkpoint_position: int
    checkpointing: int
    vacuuming: int
    autovacuums: int


class Looks:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._counted_at = 0.0
        self._all: list[Look] = []
        self.look()

    def look(self) -> bool:
        """Look at the server once more, and return whether a checkpoint has ended since."""
        if time.time() - self._counted_at >= _SECONDS_BETWEEN_COUNTS:
            self._counted_at = time.time()
            found = counters.look(self._server, _FIGURES | {"autovacuums": counters.AUTOVACUUMS})
        else:
            found = counters.look(self._server, _FIGURES)
            found["autovacuums"] = self._all[-1].autovacuums
        self._all.append(Look(time.time(), **found))
        return len({look.checkpoint_position for look in self._all[-2:]}) > 1

    def seconds_without_wal(self) -> float:
        last = self._all[-1]
        place = bisect.bisect_left(self._all, last.wal_position, key=attrgetter("wal_position"))
        return last.time - self._all[place].time

    def forget(self) -> None:
        del self._all[:-1]

    def by_second(self, record: Record) -> BySecond:
        looks, seconds = self._all, record.whole_seconds()
        times = [round(max(0, look.time - record.start), 2) for look in looks]
        positions = [look.checkpoint_position for look in looks]
        ended = [before != after for before, after in itertools.pairwise(positions)]
        return BySecond(
            seconds=round(record.seconds, 3),
            events=[second.count for second in seconds],
            p99_ms=[round(second.percentiles_ms().get("p99", 0), 3) for second in seconds],
            vacuums=spans(
                times, [look.vacuuming for look in looks], [look.autovacuums for look in looks]
            ),
            checkpoints=spans(times, [look.checkpointing for look in looks], positions),
            checkpoint_ends=list(itertools.compress(times[1:], ended)),
        )
