"""A run is the content of a run directory, as the analysis sees it."""

from dataclasses import dataclass, field

from pgbenchctl.model.codec import OMITTED_IF_NONE
from pgbenchctl.model.host import Conditions, HostFacts
from pgbenchctl.model.manifest import SettingAlone, StoredInput, TestInfo
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.reach import Reach
from pgbenchctl.model.sample import Sample
from pgbenchctl.model.schedule import ScheduleRecord
from pgbenchctl.model.server import ExtensionLabel, ServerFacts
from pgbenchctl.model.status import Status
from pgbenchctl.model.suite.base import Suite
from pgbenchctl.model.units import parse_seconds, parse_size
from pgbenchctl.model.warning import RunWarning


@dataclass(frozen=True)
class Arm(ServerFacts):
    """An Arm is one server with one build and config."""

    name: str
    # Other tools' saved output may leave these three unknown.
    server: str | None
    config: str | None
    build_name: str | None = "prebuilt"
    # The arm's config asked for these settings.
    requested: dict[str, str] = field(default_factory=dict)
    # This names the arm's own setups.
    setup: str | None = field(default=None, metadata=OMITTED_IF_NONE)
    extension: ExtensionLabel | None = field(default=None, metadata=OMITTED_IF_NONE)
    # Only an arm that --each-setting added has this.
    alone: SettingAlone | None = field(default=None, metadata=OMITTED_IF_NONE)

    def amount(self, name: str) -> float:
        """Return a setting as a count, in bytes or in seconds. One that is unknown is 0."""
        shown = self.settings.get(name, "")
        return parse_seconds(shown) or parse_size(shown) or 0


@dataclass(frozen=True)
class Start:
    """A Start is one start of a runner that measured something. Each resume adds one."""

    facts: HostFacts
    conditions: Conditions


@dataclass(frozen=True)
class Host:
    """A Host is one host's part in a run."""

    name: str
    # These are the numbers of the rounds that it was given.
    rounds: list[int]
    arms: list[Arm]
    # These two are None if the runner stopped before it wrote them.
    facts: HostFacts | None = None
    schedule: ScheduleRecord | None = None
    status: Status = field(default_factory=Status)
    starts: list[Start] = field(default_factory=list)


@dataclass(frozen=True)
class Run:
    id: str
    options: RunOptions
    data_bytes: int
    arms: list[Arm]
    groups: dict[str, str]
    tests: list[TestInfo]
    samples: list[Sample]
    warnings: list[RunWarning] = field(default_factory=list)
    # These two are those of the first host that measured.
    facts: HostFacts | None = None
    schedule: ScheduleRecord | None = None
    # This is the status of the first host that is not done, if there is one.
    status: Status = field(default_factory=Status)
    hosts: list[Host] = field(default_factory=list)
    # These two say what was run and loaded. A run that no host began has no suite.
    suite: Suite | None = None
    inputs: dict[str, StoredInput] = field(default_factory=dict)
    reach: list[Reach] = field(default_factory=list)
    # The run began at this time in UTC, written as in ISO 8601.
    created: str | None = None
    # It extends these runs, of which the oldest comes first.
    earlier: list["Run"] = field(default_factory=list)

    @property
    def planned_rounds(self) -> int:
        return sum(len(host.rounds) for host in self.hosts) or self.options.rounds or 0
