"""This module reads what pgbench prints: the table of commands, and why a client aborted."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.engines.pgbench.driver.wrapper.gates import Place, Wrapper
from pgbenchctl.runner.errors import RunError

_PREPARED_AHEAD = (
    " (a pipeline is prepared before any of it runs; if one of its statements needs an earlier "
    "one, use --protocol extended)"
)
# pgbench prints milliseconds with three decimals.
ROUNDING_SECONDS = 0.0005e-3
_ABORTED = re.compile(r"^(?:pgbench: error: )?(client \d+ (?:script \d+ )?aborted.*)", re.MULTILINE)
_HEADER = re.compile(r"^(?: - )?statement latencies in milliseconds(.*):\n", re.MULTILINE)
_PLACES = (
    r"script (?P<script>\d+) aborted in command (?P<command>\d+) query \d+: (?P<why>.*)",
    r"aborted in command (?P<command>\d+) \(.*?\) of script (?P<script>\d+); (?P<why>.*)",
)


class Printed:
    """Printed is the file that a running pgbench prints to."""

    def __init__(self, path: Path) -> None:
        self.file = path.open("w+b")
        self._read = 0

    def news(self) -> str:
        size = os.fstat(self.file.fileno()).st_size
        # Go back a little, in case the last look fell within a line.
        start = max(0, self._read - 4096, size - 2**24)
        self._read = size
        return os.pread(self.file.fileno(), size - start, start).decode(errors="replace")

    def whole(self) -> str:
        self._read = 0
        return self.news()

    def news_of_failure(self, process: subprocess.Popen[bytes]) -> str | None:
        """Return the news, if pgbench has ended or one of its clients has aborted."""
        # This comes first, so that the news has the last words of a pgbench that has ended.
        has_ended = process.poll() is not None
        printed = self.news()
        return printed if has_ended or _ABORTED.search(printed) else None


@dataclass(frozen=True)
class Row:
    """A Row is one command's line in the table, with its mean latency."""

    seconds: float
    # A count that pgbench does not print is 0. Before 15 a failure aborts the client, and without
    # --max-tries nothing is retried.
    failures: int = 0
    retries: int = 0


def rows(output: str, wrapper: Wrapper) -> dict[Place, Row]:
    found = {}
    for script, header in enumerate(_HEADER.finditer(output)):
        counts = sum(column in header[1] for column in ("failures", "retries"))
        pattern = re.compile(r" +(\d+\.\d+)" + r" +(\d+)" * counts + r" .*\n")
        offset, number = header.end(), 0
        while row := pattern.match(output, offset):
            found[script, number] = Row(float(row[1]) / 1000, *map(int, row.groups()[1:]))
            offset, number = row.end(), number + 1
    expected = {
        (script, number)
        for script, commands in enumerate(wrapper.scripts)
        for number in range(len(commands))
    }
    if found.keys() != expected:
        raise RunError(
            f"pgbench reported {len(found)} commands, and we gave it {len(expected)}: "
            "it splits the script in another way than we do"
        )
    return found


def failure(output: str, names: dict[Place, str], protocol: str) -> str:
    """Return why pgbench failed, in terms of the user's script and not of the wrapped one."""
    aborted = _ABORTED.search(output)
    if not aborted:
        return "pgbench ended early: " + (" ".join(output.split())[-300:] or "it was killed")
    # The cause of an error in an expression or a connection is on an earlier line.
    causes = re.findall(r"^(?:pgbench: error:|FATAL:) +(.*)", output[: aborted.start()], re.M)
    for pattern in _PLACES:
        if found := re.search(pattern, aborted[1]):
            name = names.get((int(found["script"]), int(found["command"])), "the warm-up")
            why = " ".join((causes[-1] if causes else found["why"]).split())
            if protocol == "prepared" and name.endswith("\\endpipeline") and "not exist" in why:
                why += _PREPARED_AHEAD
            return f"a client aborted in {name}: {why}"
    return re.sub(r"^client \d+", "a client", aborted[1])
