"""These types describe a bisection. The fields of `Bisection` are the keys of its JSON."""

from dataclasses import dataclass, field

from pgbenchctl.model.codec import TextEnum
from pgbenchctl.model.diagnostics.bisection import Commit
from pgbenchctl.model.warning import RunWarning

# A row of a report is known by its name and its count of clients.
RowKey = tuple[str, int | None]
# For each round, Speeds holds the log of each arm's speed.
Speeds = list[list[float]]


class Side(TextEnum):
    """A Side says which end of the range a probed commit performs like."""

    GOOD = "good"
    BAD = "bad"
    # The commit clearly differs from both ends.
    BETWEEN = "between"
    UNCLEAR = "unclear"
    # The commit does not build or run.
    SKIPPED = "skipped"


class Outcome(TextEnum):
    FOUND = "found"
    # These four leave a range of commits.
    GRADUAL = "gradual"
    LAYOUT = "layout"
    UNTESTABLE = "untestable"
    UNCLEAR = "unclear"
    # These three leave nothing to search for.
    SAME_SERVER = "same-server"
    NO_DIFFERENCE = "no-difference"
    UNCONFIRMED = "unconfirmed"


@dataclass(frozen=True)
class SweepSpeeds:
    """SweepSpeeds is what one sweep of two or three commits measured."""

    # A row that failed on any arm is left out.
    rows: dict[RowKey, Speeds]
    # This says why a row is missing, or why there are none.
    problem: str | None = None
    # Without relinking, some of a change may be due to code layout.
    fixed_layout: bool = False
    # The first and the last commit run the same server code.
    same_server: bool = False
    # Rounded readings can have moved each row's log ratio this far.
    rounding: dict[RowKey, float] = field(default_factory=dict)


@dataclass
class CommitRatio:
    """A CommitRatio is the speed of one commit over that of another."""

    base: str
    commit: str
    rounds: int
    ratio: float
    interval: tuple[float, float] | None


@dataclass
class Probe:
    """A Probe is a commit within the range that was measured beside both ends."""

    commit: str
    subject: str
    side: Side
    against_good: CommitRatio | None = None
    # This says why the commit was skipped.
    reason: str | None = None


@dataclass
class Range:
    """The change came after `good`, and no later than `bad`."""

    good: str
    bad: str
    commits: list[Commit]


@dataclass
class Bisection:
    outcome: Outcome
    test: str
    clients: int | None
    ends: CommitRatio
    commit: str | None = None
    range: Range | None = None
    probes: list[Probe] = field(default_factory=list)
    # This compares the ends of the final range, or the commit and its parent, on fresh rounds.
    confirmation: CommitRatio | None = None
    # These are its sweeps' warnings that bear on the answer, with each code once.
    warnings: list[RunWarning] = field(default_factory=list)
