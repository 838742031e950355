"""These types hold what `compare` is given: other tools' saved output, and run directories."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from pgbenchctl.model.codec import TextEnum
from pgbenchctl.model.run import Arm, Run
from pgbenchctl.model.sample import Figures
from pgbenchctl.model.warning import RunWarning


class Tool(TextEnum):
    """A Tool is what wrote a saved result. Its value appears in reports."""

    PGBENCH = "pgbench"
    PGBENCH_LOG = "pgbench --log"
    SYSBENCH = "sysbench"


class Fact(TextEnum):
    """A Fact is a key of a reading's identity or conditions that more than one module uses."""

    # These belong to the identity.
    TOOL = "tool"
    TEST = "test"
    CLIENTS = "clients"
    SCALE = "scale"
    ROWS = "rows"
    TABLES = "tables"
    PRIMARY_KEY = "primary key"
    RATE_LIMIT = "rate limit"
    TARGET_RATE = "target rate"
    RECONNECTING = "reconnecting"
    MIX = "queries per transaction"
    COLUMN = "column"
    GUESSED_UNIT = "unit inferred from a summary"

    # These belong to the conditions.
    DURATION = "duration"
    WARM_UP = "warm-up"
    PROTOCOL = "protocol"
    VARIABLES = "variables"
    PACE = "limited rate"
    SCAN_RATE = "scan rate"
    SCHEDULE = "schedule"
    SERVER = "server version"
    CLIENT_VERSION = "client version"
    HOST = "host"
    CPUS = "CPUs"
    SCRIPT_PATH = "script path"
    LOG_PREFIX = "log prefix"


class Loss(TextEnum):
    """A Loss is a way in which a run goes on without a transaction. Its value is in reports."""

    # Without --continue-on-error, such an error would have aborted its client.
    ERROR = "errors"
    SKIP = "skipped transactions"


# This is the value of a limit that is known not to have been set.
NONE = "none"
# These are the values of Fact.SCAN_RATE.
OF_ONE_CLIENT, OF_ALL_CLIENTS = "per client", "of all clients"


Facts = dict[str, str]


def known_facts(values: Mapping[str, object]) -> Facts:
    """Return the values as text, without those that are empty or None."""
    return {name: str(value) for name, value in values.items() if value}


@dataclass(frozen=True)
class Rounded:
    """Rounded is a number that was printed with few digits."""

    value: float
    # Rounding can have moved the value by this much at most.
    resolution: float

    @classmethod
    def parse(cls, text: str) -> "Rounded":
        return cls(float(text), 0.5 / 10 ** len(text.partition(".")[2]))

    @property
    def relative_error(self) -> float:
        return self.resolution / self.value if self.value else 0.0


@dataclass
class StatementReading:
    """A StatementReading is a row of pgbench's statement latencies."""

    # This is the position and the text. The position is `#3`, or `mine.sql #3` among scripts.
    label: str
    ms: Rounded


@dataclass(kw_only=True)
class Reading(Figures):
    """A Reading is one run of another tool, with the same figures as a sample.

    Tools print rates, so the work and the hardware's counters are those of one second.
    """

    # This names the file, and the run within it if there are several.
    place: str
    unit: str
    # Runs that differ in their identity are different tests.
    identity: Facts
    # Runs that differ in their conditions are not repeats, but two arms may differ in them.
    conditions: Facts = field(default_factory=dict)
    seconds: float | None = 1
    # By the name of the metric, these are the rates, counts and latencies of the whole run.
    printed: dict[str, float | None] = field(default_factory=dict)
    statements: list[StatementReading] = field(default_factory=list)
    # These are in ms, by names such as `mean` and `p95`. Only a rate limit makes them rows.
    latencies: dict[str, Rounded] = field(default_factory=dict)
    lost_transactions: dict[Loss, int] = field(default_factory=dict)
    warnings: list[RunWarning] = field(default_factory=list)

    @property
    def is_rate_limited(self) -> bool:
        return self.identity.get(Fact.RATE_LIMIT, NONE) != NONE

    def set_rate(self, rate: Rounded | None) -> None:
        if rate:
            self.work, self.resolution_seconds = rate.value, rate.relative_error


@dataclass
class SavedArm:
    """A SavedArm is one file or folder of saved output."""

    arm: Arm
    path: str
    readings: list[Reading]
    warnings: list[RunWarning] = field(default_factory=list)


@dataclass(frozen=True)
class StoredRun:
    """A StoredRun is a run directory, which brings all of its arms."""

    name: str
    path: str
    run: Run


Source = SavedArm | StoredRun


def distinct(names: list[str]) -> list[str]:
    """Return the names with a number after each repeated one, as in `main (2)`."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered
