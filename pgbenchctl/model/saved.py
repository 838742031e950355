"""Saved results, as the analysis sees them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from pgbenchctl.model.run import Arm, Run
from pgbenchctl.model.warning import RunWarning

# Keys of a reading's identity and conditions that more than one reader or the analysis uses.
TOOL, TEST, CLIENTS, SCALE, ROWS, TABLES = "tool", "test", "clients", "scale", "rows", "tables"
RATE_LIMIT, DURATION, PROTOCOL, SERVER = "rate limit", "duration", "protocol", "server version"
RECONNECTING, PRIMARY_KEY, HOST, CPUS = "reconnecting", "primary key", "host", "CPUs"
CLIENT_VERSION, SCAN_RATE, SCRIPT_PATH = "client version", "scan rate", "script path"
MIX, COLUMN, SCHEDULE, LOG_PREFIX = "queries per transaction", "column", "schedule", "log prefix"
PURPOSE, PACE, GUESSED_UNIT = "purpose", "limited rate", "unit inferred from a summary"
# And some of their values.
NONE, LOG, OF_ONE_CLIENT, OF_ALL_CLIENTS = "none", "pgbench --log", "per client", "of all clients"


@dataclass(frozen=True)
class Figure:
    value: float
    # The most that printing can have moved it.
    resolution: float = 0.0

    @classmethod
    def printed(cls, text: str) -> "Figure":
        return cls(float(text), 0.5 / 10 ** len(text.partition(".")[2]))

    @property
    def rounding(self) -> float:
        """As a share of the value."""
        return self.resolution / self.value if self.value else 0.0

    def times(self, factor: float) -> "Figure":
        return Figure(self.value * factor, self.resolution * factor)


@dataclass
class Statement:
    # Such as `#3`, or `mine.sql #3` among several scripts.
    position: str
    text: str
    ms: Figure


@dataclass
class Reading:
    """One run of a benchmark tool. What its output does not say is absent."""

    place: str
    unit: str
    # Runs that differ here are different tests.
    identity: dict[str, str]
    # Runs that differ here are no repeats of each other, but arms may differ in it.
    conditions: dict[str, str] = field(default_factory=dict)
    rate: Figure | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)
    # Why it cannot be used.
    problem: str | None = None
    notices: list[RunWarning] = field(default_factory=list)


@dataclass
class SavedArm:
    arm: Arm
    path: str
    readings: list[Reading]
    notices: list[RunWarning] = field(default_factory=list)


@dataclass(frozen=True)
class StoredRun:
    name: str
    path: str
    run: Run


Source = SavedArm | StoredRun


def distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    found = []
    for name in names:
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return found


def known(values: dict[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in values.items() if value}


def numbers(values: Mapping[str, str | float | None]) -> dict[str, float]:
    return {name: float(value) for name, value in values.items() if value is not None}
