"""What the round loop asks of an engine."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from pgbenchctl.model.sample import Figures
from pgbenchctl.model.schedule import Quota
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.plan import Json, Plan

# An event that takes more slices than this is cut into slices itself.
MOST_SLICES_PER_WHOLE_EVENT = 4


# For the steps of a sequence, which bring their own sizes.
UNSIZED = Quota(0, 0, pinned=False)
# By test and client count.
Quotas = dict[tuple[str, int], Quota]


@dataclass
class Measurement(Figures):
    """A Measurement is what a driver found on one arm."""

    # By label, those that get a sample and a verdict of their own.
    statements: dict[str, Measurement] = field(default_factory=dict)
    # Of the timed part, on the monotonic clock. It is for a profiler, and no part of the sample.
    window: tuple[float, float] | None = None


class Analyzer(Protocol):
    """Runs one arm's events under EXPLAIN ANALYZE. Those of all arms have the same values."""

    def next_event(self) -> dict[str, Json]:
        """By statement, EXPLAIN's JSON with its `Query Text`."""

    def close(self) -> None: ...


class Session(Protocol):
    """Clients connected to servers that are up together: all arms, or one when serial."""

    def warm(self, test: Json) -> None:
        """Bring the servers to the steady state that this test expects."""

    def measure(self, test: Json, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        """Run the quota on every server. A failure is an invalid measurement, not an error."""

    def close(self) -> None: ...


@runtime_checkable
class SequenceSession(Session, Protocol):
    """One arm's way through the steps of a sequence. A failure does not restart its server."""

    def drain(self) -> dict[str, Measurement]: ...


class Driver(Protocol):
    # The program that sends the queries, and its version.
    client: str
    # Where the servers listen on loopback, if its clients use TCP.
    tcp_port: int | None
    # Whether a full disk is an outcome of its workload, which fails a step but keeps the turn.
    survives_a_full_disk: bool

    def check(self, server: Server) -> None:
        """Refuse an arm, still empty, that lacks what the workload needs."""

    def prepare(self, server: Server, snapshot: str) -> dict[str, str]:
        """Take a cluster from the previous snapshot, or from empty, to this one.

        Returns a checksum of each table whose rows are not ours to keep equal between arms.
        """

    def session(self, servers: list[Server], order: random.Random, cached: bool) -> Session:
        """`cached`: the data can stay in memory, so warming it is worth the time."""


@runtime_checkable
class AnalyzingDriver(Driver, Protocol):
    def analyzer(self, server: Server, test: Json, quota: Quota, cached: bool) -> Analyzer: ...


@runtime_checkable
class SlicingDriver(Driver, Protocol):
    """One that gives all arms the same work, in slices. A pilot sizes that."""

    # Whether it counts a suspended backend's waits in full, which writes need.
    suspends_writes: bool

    def team_slice_seconds(self, clients: int) -> float:
        """The shortest turn for several clients, which need time for contention to build."""

    def fewest_events(self, test: Json, clients: int) -> int:
        """The smallest quota that is a fair sample of the test."""

    def most_events(self, test: Json, clients: int) -> int | None:
        """The largest quota that the data allows, if there is one."""

    def warm_up_wal_bytes(self) -> int: ...


DriverFactory = Callable[[Plan, Workspace, Journal], Driver]
