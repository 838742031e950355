"""A plan is all that the controller tells one host's runner. It is the content of plan.json."""

from dataclasses import dataclass, field

from pgbenchctl.model.codec import Sparse
from pgbenchctl.model.host import HostFacts
from pgbenchctl.model.options import MeasuringOptions
from pgbenchctl.model.schedule import ScheduleRecord
from pgbenchctl.model.server import ProbedServer, Recipe
from pgbenchctl.model.suite.inserts import InsertStep, InsertSuite
from pgbenchctl.model.suite.scripts import ScriptSuite, ScriptTest
from pgbenchctl.model.suite.statements import ProtocolSuite, StatementSuite, StatementTest

# JSON is read as the first type that it fits, so each subtype stands before its parent.
AnySuite = ProtocolSuite | StatementSuite | ScriptSuite | InsertSuite
AnyTest = StatementTest | InsertStep | ScriptTest


@dataclass(frozen=True)
class InstalledServer:
    prefix: str
    version: str
    # This says where the server came from, such as `prebuilt`.
    source: str = ""


@dataclass(frozen=True, kw_only=True)
class InstalledBuild(Recipe):
    prefix: str
    version: str


@dataclass(frozen=True)
class ConfigLine:
    name: str
    value: str
    # The user can change the value there: in a file and line, a preset or a flag.
    origin: str


@dataclass(frozen=True)
class RenderedConfig:
    # This is the name of the file, such as arm-01.conf.
    name: str
    settings: list[ConfigLine]
    # Both are in bytes.
    shared_buffers: int
    max_wal_size: int


@dataclass(frozen=True, kw_only=True)
class PreparedHost:
    """A PreparedHost is what prepare_sweep.yml found and installed on one host."""

    name: str
    # The servers run as this account when the runner is root.
    user: str | None
    python: str = ""
    work_dir: str = ""
    mount_point: str | None = None
    memory_bytes: int
    free_disk_bytes: int = 0
    # The keys are each arm's `server` and `build`.
    servers: dict[str, InstalledServer]
    builds: dict[str, InstalledBuild] = field(default_factory=dict)
    # A dry run lists here the packages that a real one would install.
    packages: list[str] = field(default_factory=list)
    # The configs are in the order of the arms.
    configs: list[RenderedConfig]
    # Each sentence says how a preset was shrunk to fit the host.
    shrunk_presets: list[str] = field(metadata={"key": "notices"})


@dataclass(frozen=True, kw_only=True)
class PlannedArm:
    # The id stands for the arm in file names, where a user's text must not.
    id: str
    name: str
    server: str
    build: str = ""
    initdb_args: tuple[str, ...]
    # This counts the earlier arms that are the same in every way, as in an A/A test.
    twin: int


@dataclass(frozen=True, kw_only=True)
class PlanOptions(MeasuringOptions):
    # These are the numbers of this host's rounds. A run that sizes itself may use fewer.
    rounds: list[int]
    # So many hosts share the run's rounds.
    hosts: int = 1
    # `calibrate` asks for so many rounds that measure only noise, in place of the usual ones.
    calibration_rounds: int | None = None


@dataclass(frozen=True)
class EarlierPlan:
    """An EarlierPlan is what a resumed runner must know of the one that stopped."""

    facts: HostFacts
    # The keys are the arms' ids.
    arms: dict[str, ProbedServer]
    schedule: ScheduleRecord
    # These are the names of the turns whose samples are complete.
    turns: list[str]
    rounds_done: int


@dataclass(frozen=True)
class TestVariant:
    """A TestVariant is a test for `explain` to run, perhaps with wider ranges than it had."""

    test: AnyTest
    # By label, this is the width of each statement that has one.
    ranges: dict[str, int]


@dataclass(frozen=True)
class ExplainRequest:
    """An ExplainRequest asks for a close look at the suite's last test, in place of rounds."""

    variants: list[TestVariant]
    repeats: int
    perf: bool
    # The test's longest sample took this long, which tells perf how often to sample.
    seconds_in_the_run: float = 0


@dataclass(frozen=True, kw_only=True)
class Plan(Sparse):
    format: int = 1
    arms: list[PlannedArm]
    options: PlanOptions
    suite: AnySuite
    host: PreparedHost
    earlier: EarlierPlan | None = None
    explain: ExplainRequest | None = None
