"""These classes say what the native client asks of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from psycopg.pq.abc import PGconn

from pgbenchctl.model.suite.base import Test
from pgbenchctl.runner.cluster.query_plans import FoundPlan
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.native.steps import Step
from pgbenchctl.runner.native.tally import Tally

Event = TypeVar("Event")


class Sender(ABC, Generic[Event]):
    """A Sender makes the events of one client, and sends them to any arm."""

    # There is one label for each timed query of an event.
    labels: list[str]

    @abstractmethod
    def prepare(self, connection: PGconn) -> None:
        """Make the session forget the last test, and ready it for this one."""

    @abstractmethod
    def make(self, count: int, settling: bool) -> list[Event]:
        """Return the next events. Those that are `settling` use each prepared statement in turn."""

    @abstractmethod
    def send(self, connection: PGconn, events: Iterable[Event], tally: Tally) -> list[int]:
        """Run the events, and return the clock at their start and after each timed query."""

    def executing(self, connection: PGconn) -> AbstractContextManager[None]:
        """Return what must be around the steps, to deal with their errors."""
        return nullcontext()

    @abstractmethod
    def steps(self, event: Event) -> list[Step]:
        """Return the event in the form that can be cut into slices."""

    @abstractmethod
    def plans(self, connection: PGconn) -> dict[str, FoundPlan]:
        """Return each statement's plan. The values never change, so that plans can be compared."""


@dataclass(frozen=True)
class Job(ABC):
    """A Job is what all the clients of one test are told."""

    test: Test
    seed: str
    clients: int

    @property
    def has_untimed_parts(self) -> bool:
        return False

    @property
    @abstractmethod
    def uses_up_rows(self) -> bool:
        """If this is set, there are only so many events to be had."""

    @property
    @abstractmethod
    def event_size(self) -> int:
        """Each query of an event, and each of its values, counts as one."""

    @property
    @abstractmethod
    def settling_events(self) -> int:
        """After so many events, the plans of the prepared statements stay as they are."""

    @abstractmethod
    def sender(self, client: int) -> Sender[Any]: ...

    def warm_up_events(self, events: int) -> int:
        return events // 10

    def work(self, tally: Tally) -> float:
        """Return the work in the test's unit."""
        return tally.queries

    def own_counters(self, server: Server) -> dict[str, float]:
        """Read the cumulative counters that only this kind of test has."""
        return {}
