"""A crowd is several clients on one arm. It is measured as if its clients never waited for a turn.

If each client ran a fixed count, all would idle behind the slowest, and that one would have the
server to itself. So a turn has three phases, in all of which every client is at work:

1. It leads in, until all clients have started and it has finished an event.
2. It counts its events for the length of the turn, and the event that is under way then.
3. It leads out, until all clients have finished counting.

The rate is that of the second phase. Each arm's turns are as long as it needs for the quota.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import zip_longest

from pgbenchctl.model.schedule import Quota
from pgbenchctl.runner.lineup import Lineup


@dataclass(frozen=True)
class Effort:
    """An Effort is what a client did in its turns, or the sum of that over several clients."""

    counted: int = 0
    # This includes the events that led in and out.
    sent: int = 0
    counting_seconds: float = 0.0

    def __add__(self, other: "Effort") -> "Effort":
        return Effort(
            self.counted + other.counted,
            self.sent + other.sent,
            self.counting_seconds + other.counting_seconds,
        )

    def __sub__(self, other: "Effort") -> "Effort":
        return self + Effort(-other.counted, -other.sent, -other.counting_seconds)


def _added(first: list[Effort], second: list[Effort]) -> list[Effort]:
    return [one + other for one, other in zip_longest(first, second, fillvalue=Effort())]


def turn_count(quota: Quota) -> int:
    return math.ceil(quota.events / quota.events_per_slice)


@dataclass
class Crowd:
    lineup: Lineup
    quota: Quota
    clients: int
    # This gives an arm a turn of so many seconds, which should come to so many events a client.
    # It returns each client's effort.
    give_turn: Callable[[str, float, int], list[Effort]]
    # This is False if the clients may have different jobs, as a writer beside readers does.
    alike: bool = True
    # By arm, these have each client's effort.
    _warming: dict[str, list[Effort]] = field(default_factory=dict)
    _timed: dict[str, list[Effort]] = field(default_factory=dict)

    def _rate(self, efforts: list[Effort]) -> float:
        """Return the events in a second, of all clients together."""
        if not self.alike:
            return sum(effort.counted / effort.counting_seconds for effort in efforts)
        # One client's own rate would rest on too few of its rare slow events.
        total = sum(efforts, Effort())
        return self.clients * total.counted / total.counting_seconds

    def _seconds_per_event(self, arm: str) -> float:
        known = _added(self._warming.get(arm, []), self._timed.get(arm, []))
        return self.clients / self._rate(known) if known else self.quota.seconds_per_event

    def warm(self, events: int) -> None:
        """Give each arm a turn of about so many events for each client, which shows its pace."""
        seconds = events * self.quota.seconds_per_event
        self._warming = self.lineup.on_each(lambda arm: self.give_turn(arm, seconds, events))

    def run(self) -> None:
        turns = turn_count(self.quota)
        for number in range(1, turns + 1):
            for arm in self.lineup.next_order():
                done = self.total(arm).counted / self.clients
                # The event that is under way at the end of a turn counts too.
                missing = max(0, self.quota.events * number / turns - done - 0.5)
                seconds = missing * self._seconds_per_event(arm)
                with self.lineup.guarding(arm):
                    efforts = self.give_turn(arm, seconds, self.quota.events_per_slice)
                    self._timed[arm] = _added(self._timed.get(arm, []), efforts)

    def total(self, arm: str) -> Effort:
        return sum(self._timed.get(arm, []), Effort())

    def scaled(self, arm: str, amount: float) -> float:
        """Scale an amount over the counted events to the quota, which no arm meets exactly."""
        return amount * self.quota.events * self.clients / self.total(arm).counted

    def seconds(self, arm: str) -> float:
        """Return how long the quota takes at the rate that was measured."""
        return self.quota.events * self.clients / self._rate(self._timed[arm])

    def share(self, arm: str) -> float:
        """Return the quota's share in all that the arm was sent."""
        return self.quota.events * self.clients / self.total(arm).sent
