"""This module reads the log in which pgbench gives each transaction a line, as it grows."""

import operator
import os
from pathlib import Path

from pgbenchctl.runner.host import processes
from pgbenchctl.runner.windows.traffic import Batch

_PREFIX = "transactions"
# A line has the client, its count, the latency in µs, the script, and the end in seconds and µs.
# The lag follows under --rate, and then the retries under --max-tries.
_LATENCY, _SECONDS, _MICROSECONDS, _LAG = 2, 4, 5, 6


class Log:
    """A Log has a file for each of pgbench's threads, which tells late what it has buffered."""

    def __init__(self, directory: Path, *, has_lags: bool = False, has_retries: bool = False):
        self._directory = directory
        self._has_lags, self._has_retries = has_lags, has_retries
        self._offsets: dict[Path, int] = {}

    @property
    def arguments(self) -> list[str]:
        return ["--log", f"--log-prefix={self._directory / _PREFIX}"]

    def _new_lines(self, path: Path) -> bytes:
        offset = self._offsets.get(path, 0)
        with os.fdopen(os.open(path, os.O_RDWR | os.O_NOFOLLOW), "r+b", buffering=0) as file:
            text = os.pread(file.fileno(), os.fstat(file.fileno()).st_size - offset, offset)
            lines = text[: text.rfind(b"\n") + 1]
            self._offsets[path] = offset + len(lines)
            # An hour's log would fill a disk, and writing it out would disturb the measurement.
            processes.discard_start(file.fileno(), self._offsets[path])
        return lines

    def _batch(self, lines: bytes) -> Batch:
        """Parse a column at a time, since a loop over the lines would take the server's CPU."""
        words, width = lines.split(), _LAG + self._has_lags + self._has_retries
        fractions = [int(word) / 1e6 for word in words[_MICROSECONDS::width]]
        ends = list(map(operator.add, map(int, words[_SECONDS::width]), fractions))
        latencies, batch = words[_LATENCY::width], Batch()
        if self._has_retries:
            counts = map(int, words[width - 1 :: width])
            batch.retries = [end for end, own in zip(ends, counts, strict=True) for _ in range(own)]
        lags = words[_LAG::width] if self._has_lags else []
        if b"failed" in lines:
            kept = [place for place, word in enumerate(latencies) if word.isdigit()]
            batch.failures = [ends[place] for place in sorted({*range(len(ends))} - {*kept})]
            ends, latencies = [ends[place] for place in kept], [latencies[place] for place in kept]
            lags = [lags[place] for place in kept] if lags else []
        batch.ends, batch.lags = ends, [int(word) / 1e6 for word in lags]
        batch.latencies_ns = [max(0, int(word)) * 1000 for word in latencies]
        return batch

    def read(self) -> list[Batch]:
        """Return a batch for each thread, with what it has written since the last reading."""
        return [self._batch(self._new_lines(path)) for path in self._directory.glob(f"{_PREFIX}.*")]
