"""This module runs one client of a crowd, which `runner/clients/crowd.py` explains."""

import math
import time
from collections import Counter
from collections.abc import Callable

from pgbenchctl.runner.clients.crowd import Effort
from pgbenchctl.runner.native.client import Client
from pgbenchctl.runner.native.phases import Phases

# A client looks at the clock, or at the other clients, about so often in a turn.
_LOOKS_PER_TURN = 32


class CrowdClient(Client):
    """A CrowdClient sends each arm the same stream of events, as far as the arm gets."""

    def __init__(self, index: int, conninfos: dict[str, str], phases: Phases) -> None:
        super().__init__(index, conninfos)
        self._phases = phases
        # By arm, this is the place of its next event among those that are generated.
        self._next: Counter[str] = Counter()
        # So many events were sent to all arms, and are no longer kept.
        self._dropped = 0

    def begin_stream(self) -> None:
        self._events, self._next, self._dropped = [], Counter(), 0

    def events_used(self) -> int:
        return self._dropped + max(self._next.values(), default=0)

    def stock(self, arm: str, count: int) -> None:
        """See to it that so many events are ready for the arm."""
        sent_to_all = min(self._next[name] for name in self._connections)
        kept = self._events[sent_to_all:]
        self._next.subtract(dict.fromkeys(self._connections, sent_to_all))
        self._dropped += sent_to_all
        self.generate(max(0, self._next[arm] + count - len(kept)), False)
        self._events[:0] = kept

    def _send(self, arm: str, count: int, *, counted: bool) -> float:
        """Send the arm's next events. Return the seconds that went into making any that lacked."""
        making = 0.0
        if self._next[arm] + count > len(self._events):
            began = time.monotonic()
            self.stock(arm, count)
            making = time.monotonic() - began
        first = self._next[arm]
        self._next[arm] += count
        self.run(arm, (first, first + count), counted=counted)
        return making

    def _lead(self, arm: str, stretch: int, most: float, is_over: Callable[[], bool]) -> int:
        """Send uncounted events until the wait is over, and return how many that took."""
        sent = 0
        while not is_over() and sent + stretch <= most:
            self._send(arm, stretch, counted=False)
            sent += stretch
        return sent

    def take_turn(self, arm: str, seconds: float, events: int) -> Effort:
        """Count for so many seconds, in which a client is expected to send so many events."""
        phases, stretch = self._phases, max(1, events // _LOOKS_PER_TURN)
        most_counted, most_uncounted = events * self._job.clients, math.inf
        if self._job.uses_up_rows:
            # The quota leaves only so many rows to spare.
            most_counted, most_uncounted = events * 3 // 2, events // 2
        phases.start(self._index)
        try:
            uncounted = int(most_uncounted > 0)
            if uncounted:
                self._send(arm, 1, counted=False)
            uncounted += self._lead(arm, stretch, most_uncounted - 1, phases.all_started)
            began, counted, counting = time.monotonic(), 0, 0.0
            while not counted or (counting < seconds and counted < most_counted):
                began += self._send(arm, stretch, counted=True)
                counted, counting = counted + stretch, time.monotonic() - began
        finally:
            phases.finish(self._index)
        uncounted += self._lead(arm, stretch, most_uncounted, phases.all_done)
        return Effort(counted, counted + uncounted, counting)
