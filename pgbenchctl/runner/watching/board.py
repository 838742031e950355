"""The worker posts on the board what it is doing, for the supervisor to read."""

import json
import mmap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pgbenchctl.model.codec import decode, encode

_BYTES = 2**20


@dataclass(frozen=True)
class Activity:
    """An Activity is one run of the user's setups, or one measurement of a test."""

    # This is None for the setups.
    test: str | None
    # The servers are reached by these connection strings. The keys are the arms' names.
    servers: dict[str, str]
    # This is a monotonic time.
    began: float
    # The same activity has taken at most this long before. It is None the first time.
    longest_seconds: float | None
    expected_seconds: float = 0.0


class Board:
    """A Board is memory that a fork shares. Posting wakes no process, and touches no disk."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, _BYTES)
        self._longest_seconds: dict[tuple[str | None, int], float] = {}

    def _write(self, activity: Activity | None) -> None:
        line = json.dumps(encode(activity)).encode() + b"\n"
        self._memory[: len(line)] = line

    @contextmanager
    def posted(
        self, test: str | None, clients: int, servers: dict[str, str], expected_seconds: float = 0.0
    ) -> Iterator[None]:
        began, longest = time.monotonic(), self._longest_seconds.get((test, clients))
        self._write(Activity(test, servers, began, longest, expected_seconds))
        try:
            yield
        finally:
            self._write(None)
        self._longest_seconds[test, clients] = max(longest or 0, time.monotonic() - began)

    def read(self) -> Activity | None:
        try:
            posted = json.loads(self._memory[: max(0, self._memory.find(b"\n", 0))])
        except ValueError:
            # Nothing was posted yet, or the worker is writing just now.
            return None
        return decode(Activity, posted) if posted else None
