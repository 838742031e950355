"""These types say what `compare` was given, where the arms are from several sources."""

from dataclasses import dataclass, field

from pgbenchctl.model.host import HostFacts


@dataclass
class SavedRun:
    """A SavedRun is one run of another tool, as it was found in that tool's output."""

    place: str
    valid: bool
    problem: str | None
    identity: dict[str, str]
    conditions: dict[str, str]
    # These are given as printed, even if the run is not valid.
    figures: dict[str, float]


@dataclass
class Input:
    """An Input says where an arm of `compare` came from."""

    path: str
    description: str
    host: HostFacts | None = None
    runs: list[SavedRun] = field(default_factory=list)
    # An arm is paired if it and its base are from one run directory.
    paired: bool = False


@dataclass(frozen=True)
class CompareOptions:
    """CompareOptions stand in for a run's options when the arms are from several sources."""

    clients: list[int | None]
    base: str | None
    within: str | None
    margin: float
