"""This module lets the arms of one measurement take turns, a slice at a time."""

import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from pgbenchctl.model.schedule import Quota
from pgbenchctl.runner.cluster import counters
from pgbenchctl.runner.cluster.marks import marking
from pgbenchctl.runner.driver import Measurement, Session
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host import cores

T = TypeVar("T")


class Lineup:
    """A Lineup orders the arms' slices. An arm that fails drops out, and the others go on."""

    def __init__(
        self,
        session: Session,
        arm_error: type[RunError] = RunError,
        left_out: Collection[str] = (),
    ) -> None:
        servers = (server for server in session.servers if server.arm.id not in left_out)
        self.servers = {server.arm.id: server for server in servers}
        self._order = session.order
        self._arm_error = arm_error
        self._previous: list[str] | None = None
        self.errors: dict[str, str] = {}

    def live(self) -> list[str]:
        """Return the arms that have not failed, in a random order."""
        arms = [arm for arm in self.servers if arm not in self.errors]
        self._order.shuffle(arms)
        return arms

    def next_order(self) -> list[str]:
        """Return a random order and its reverse by turns, to cancel the cost of going first."""
        if self._previous is None:
            self._previous = self.live()
            return self._previous
        arms, self._previous = self._previous, None
        return [arm for arm in reversed(arms) if arm not in self.errors]

    def steady_orders(self, count: int) -> Iterator[list[str]]:
        """Yield a random order for half of so many slices, and its reverse from then on.

        No arm then runs twice in a row. So a jump in the core's speed, which comes every few
        milliseconds on a shared machine, puts the arms less far apart than under `next_order`.
        """
        arms = self.live()
        for done in itertools.count():
            if done == (count + 1) // 2:
                arms.reverse()
            yield [arm for arm in arms if arm not in self.errors]

    @contextmanager
    def guarding(self, arm: str) -> Iterator[None]:
        """Drop the arm if the block fails."""
        try:
            yield
        except self._arm_error as error:
            self.errors[arm] = error.message

    def on_each(self, action: Callable[[str], T]) -> dict[str, T]:
        """Call the action with each live arm, and return the results of those that succeed."""
        results = {}
        for arm in self.live():
            with self.guarding(arm):
                results[arm] = action(arm)
        return results

    def failures(self) -> dict[str, Measurement]:
        return {arm: Measurement(invalid=error) for arm, error in self.errors.items()}

    def until_done(self, arms: Iterable[str], run_slice: Callable[[str], bool]) -> None:
        """Give these arms slices by turns, until `run_slice` has returned True for each."""
        unfinished = set(arms)
        while unfinished - self.errors.keys():
            for arm in self.next_order():
                with self.guarding(arm):
                    if arm in unfinished and run_slice(arm):
                        unfinished.remove(arm)


@dataclass
class SlicedTrial(ABC):
    """A SlicedTrial runs one test on all arms of a lineup. An engine fills in its four phases."""

    lineup: Lineup
    quota: Quota

    @abstractmethod
    def _warm(self) -> None:
        """Run the untimed part on all arms."""

    @abstractmethod
    def _counters(self, arm: str) -> dict[str, float]:
        """Read the arm's cumulative counters."""

    @abstractmethod
    def _run_timed(self) -> None:
        """Run the quota, with the arms taking turns."""

    @abstractmethod
    def _measurement(self, arm: str) -> Measurement:
        """Return what the arm did in the timed part. The counters' growth is added to it."""

    def _run_phases(self, pids: list[int]) -> dict[str, Measurement]:
        """Measure the arms. If the quota is pinned, the given processes share our core."""
        lineup = self.lineup
        with ExitStack() as held:
            if self.quota.pinned and lineup.servers:
                servers = list(lineup.servers.values())
                held.enter_context(
                    cores.sharing(servers[0].core, pids, [own.pid for own in servers])
                )
            self._warm()
            before = lineup.on_each(self._counters)
            began = time.monotonic()
            with marking((server.marks for server in lineup.servers.values()), on=True):
                self._run_timed()
            window = began, time.monotonic()
            after = lineup.on_each(self._counters)
        measured = lineup.on_each(self._measurement)
        for arm, measurement in measured.items():
            grown = counters.growth(before[arm], after[arm])
            measurement.counters |= {name: grown[name] * measurement.share for name in grown}
            measurement.window = window
        return measured | lineup.failures()
