"""What the round loop asks of an engine."""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from typing import Protocol

from pgbenchctl.runner.plan import Json
from pgbenchctl.runner.server import Server


@dataclass(frozen=True)
class Quota:
    """The work of one test, the same for every arm and round. Events are per client."""

    events: int
    events_per_slice: int
    pinned: bool
    # Set when slices are shorter than an event, and end by suspending the backend.
    suspend_after_seconds: float | None = None


@dataclass
class Measurement:
    """The part of a sample that the driver knows."""

    work: float | None = None
    seconds: float | None = None
    counters: dict[str, float] = field(default_factory=dict)
    latency_ms: dict[str, float] = field(default_factory=dict)
    statement_seconds: dict[str, float] = field(default_factory=dict)
    plans: dict[str, Json] = field(default_factory=dict)
    invalid: str | None = None


class Session(Protocol):
    """Clients connected to servers that are up together: all arms, or one when serial."""

    def warm(self, test: Json) -> None:
        """Bring the servers to the steady state that this test expects."""

    def measure(self, test: Json, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        """Run the quota on every server. A failure is an invalid measurement, not an error."""

    def drain(self, server: Server) -> Measurement:
        """Pay off the garbage and dirty pages that the writes left."""

    def close(self) -> None: ...


class Driver(Protocol):
    def prepare(self, server: Server, snapshot: str) -> None:
        """Take a cluster from the previous snapshot, or from empty, to this one."""

    def most_events(self, test: Json, clients: int) -> int | None:
        """The largest quota that the data allows, if there is one."""

    def session(self, servers: list[Server], order: random.Random) -> Session: ...
