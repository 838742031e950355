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

from pgbenchctl.model.schedule import Quota
from pgbenchctl.runner.lineup import Lineup


@dataclass(frozen=True)
class Effort:
    """An Effort is what clients did in their turns. All its figures are sums over the clients."""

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


def turn_count(quota: Quota) -> int:
    return math.ceil(quota.events / quota.events_per_slice)


@dataclass
class Crowd:
    lineup: Lineup
    quota: Quota
    clients: int
    # This gives an arm a turn of so many seconds, which should come to so many events a client.
    give_turn: Callable[[str, float, int], Effort]
    # Both of these are by arm.
    _warming: dict[str, Effort] = field(default_factory=dict)
    _timed: dict[str, Effort] = field(default_factory=dict)

    def _seconds_per_event(self, arm: str) -> float:
        known = self._warming.get(arm, Effort()) + self._timed.get(arm, Effort())
        if not known.counted:
            return self.quota.seconds_per_event
        return known.counting_seconds / known.counted

    def warm(self, events: int) -> None:
        """Give each arm a turn of about so many events for each client, which shows its pace."""
        seconds = events * self.quota.seconds_per_event
        self._warming = self.lineup.on_each(lambda arm: self.give_turn(arm, seconds, events))

    def run(self) -> None:
        turns = turn_count(self.quota)
        for number in range(1, turns + 1):
            for arm in self.lineup.next_order():
                done = self._timed.get(arm, Effort())
                missing = self.quota.events * number / turns - done.counted / self.clients
                # The event that is under way at the end of a turn counts too.
                seconds = max(0, missing - 0.5) * self._seconds_per_event(arm)
                with self.lineup.guarding(arm):
                    effort = self.give_turn(arm, seconds, self.quota.events_per_slice)
                    self._timed[arm] = done + effort

    def scaled(self, arm: str, total: float) -> float:
        """Scale a total over the counted events to the quota, which no arm meets exactly."""
        return total * self.quota.events * self.clients / self._timed[arm].counted

    def seconds(self, arm: str) -> float:
        """Return how long the quota takes at the rate that was measured."""
        return self.scaled(arm, self._timed[arm].counting_seconds) / self.clients

    def share(self, arm: str) -> float:
        """Return the quota's share in all that the arm was sent."""
        return self.quota.events * self.clients / self._timed[arm].sent
