"""These types say what a window asks of an engine's clients."""

import bisect
from abc import ABC, abstractmethod
from dataclasses import dataclass, field


@dataclass
class Batch:
    """A Batch has events that one client finished, in order. Its times are seconds since 1970."""

    ends: list[float] = field(default_factory=list)
    latencies_ns: list[int] = field(default_factory=list)
    # Under a rate limit, each event began so many seconds after it was due.
    lags: list[float] = field(default_factory=list)
    # Each event returned or changed so many rows, if the client counts them.
    rows: list[float] = field(default_factory=list)
    # These have the time of each event that failed, and of each try that was repeated.
    failures: list[float] = field(default_factory=list)
    retries: list[float] = field(default_factory=list)

    def between(self, start: float, end: float) -> "Batch":
        first, last = bisect.bisect_left(self.ends, start), bisect.bisect_left(self.ends, end)
        return Batch(
            self.ends[first:last],
            self.latencies_ns[first:last],
            self.lags[first:last],
            self.rows[first:last],
            [time for time in self.failures if start <= time < end],
            [time for time in self.retries if start <= time < end],
        )


class Traffic(ABC):
    """Traffic is the clients of one test. They are at work from when it is made until it stops."""

    clients: int
    # The clients start so many events a second, if there is a limit.
    rate: int | None = None

    @abstractmethod
    def take(self, seconds: float) -> list[Batch]:
        """Wait so long, and return what the clients have told since. Raise if one has failed."""

    @abstractmethod
    def stop(self) -> list[Batch]:
        """Let each client finish its event, and return all that they have not told yet."""

    @abstractmethod
    def pids(self) -> list[int]:
        """Return the clients' processes."""
