"""A bisection. The fields of `Bisection` are the keys of its JSON."""

from dataclasses import dataclass, field

from pgbenchctl.model.warning import RunWarning

# A row of a report: its name and count of clients.
Row = tuple[str, int | None]
# By round, the log of each arm's speed.
Speeds = list[list[float]]


@dataclass(frozen=True)
class Commit:
    hash: str
    subject: str
    merge: bool = False


@dataclass(frozen=True)
class Measured:
    """One sweep of some commits."""

    # Only rows that failed on no arm.
    rows: dict[Row, Speeds]
    # Why a row is missing, or there are none.
    problem: str | None = None
    # Whether some of a change may be code layout.
    fixed_layout: bool = False
    # By row, how far rounded readings can have moved a log ratio.
    rounding: dict[Row, float] = field(default_factory=dict)


@dataclass
class Comparison:
    base: str
    commit: str
    rounds: int
    ratio: float
    interval: tuple[float, float] | None


@dataclass
class Probe:
    commit: str
    subject: str
    # good, bad, between, unclear or skipped.
    side: str
    against_good: Comparison | None = None
    reason: str | None = None


@dataclass
class Range:
    """The change came after `good`, and no later than `bad`."""

    good: str
    bad: str
    commits: list[Commit]


@dataclass
class Bisection:
    # found, gradual, untestable, unclear, no-difference or unconfirmed.
    outcome: str
    test: str
    clients: int | None
    ends: Comparison
    commit: str | None = None
    range: Range | None = None
    probes: list[Probe] = field(default_factory=list)
    # The range's own ends, or the commit and its parent, on fresh rounds.
    confirmation: Comparison | None = None
    # Those of its sweeps that bear on it, each kind once.
    warnings: list[RunWarning] = field(default_factory=list)
