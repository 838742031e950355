"""A plan is all that the controller tells one host's runner. It is the content of plan.json."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

from pgbenchctl.model.codec import NOT_IN_JSON, Sparse
from pgbenchctl.model.host import HostFacts
from pgbenchctl.model.options import MeasuringOptions
from pgbenchctl.model.reach import ReachRequest
from pgbenchctl.model.sample import ScreenedRate
from pgbenchctl.model.schedule import ScheduleRecord
from pgbenchctl.model.server import ProbedServer, Recipe
from pgbenchctl.model.suite.base import SnapshotName, Test
from pgbenchctl.model.suite.inserts import InsertStep, InsertSuite
from pgbenchctl.model.suite.queries import QuerySuite, QueryTest
from pgbenchctl.model.suite.scripts import ScriptSuite, ScriptTest
from pgbenchctl.model.suite.setups import Input, OwnSuite
from pgbenchctl.model.suite.statements import ProtocolSuite, StatementSuite, StatementTest

# JSON is read as the first type that it fits, so each subtype stands before its parent.
AnySuite = ProtocolSuite | StatementSuite | ScriptSuite | QuerySuite | InsertSuite
AnyTest = StatementTest | InsertStep | ScriptTest | QueryTest

# Where configs differ in settings that were left out of them, this one says how.
LEFT_OUT = "pgbenchctl.left_out"
# These settings are known not to change what our own loaders leave in a cluster. Those loaders
# insert rows in order, build B-trees, vacuum and analyze, with autovacuum and fsync off.
_HARMLESS_TO_OUR_LOADS = re.compile(
    r"shared_buffers|huge_pages|huge_page_size|temp_buffers|work_mem|hash_mem_multiplier"
    r"|max_connections|effective_cache_size|plan_cache_mode|(random|seq)_page_cost"
    r"|cpu_(tuple|index_tuple|operator)_cost|jit|jit_(inline_|optimize_)?above_cost"
    r"|enable_(seqscan|indexscan|indexonlyscan|bitmapscan|sort|incremental_sort|hashagg"
    r"|hashjoin|mergejoin|nestloop|material|memoize)"
    r"|max_parallel_workers_per_gather|parallel_(setup|tuple)_cost"
    r"|io_(method|workers|combine_limit)|(effective|maintenance)_io_concurrency"
    r"|fsync|synchronous_commit|full_page_writes|commit_(delay|siblings)"
    r"|wal_(buffers|compression|sync_method|writer_delay|writer_flush_after)|(max|min)_wal_size"
    r"|checkpoint_(timeout|completion_target|warning)|(backend|bgwriter|checkpoint)_flush_after"
    r"|bgwriter_(delay|lru_maxpages|lru_multiplier)|track_(wal_)?io_timing"
    r"|autovacuum|autovacuum_(naptime|max_workers|work_mem|vacuum_cost_(delay|limit))"
    r"|autovacuum_(vacuum|vacuum_insert|analyze)_(threshold|scale_factor)"
    r"|log_(checkpoints|autovacuum_min_duration|min_duration_statement|statement|line_prefix)"
)


def own_scripts(suite: AnySuite, test_name: str | None = None) -> dict[str, str]:
    """Return by name the text of the user's scripts or queries: all, or those of one test."""
    return suite.own_sql(test_name) if isinstance(suite, OwnSuite) else {}


def own_setups(suite: AnySuite) -> list[Input]:
    inputs = suite.dataset.inputs if isinstance(suite, OwnSuite) else ()
    return [shipped for shipped in inputs if shipped.kind != "data"]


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
    # This is the prefix of its instrumented build, if it has one.
    instrumented: str | None = None


@dataclass(frozen=True)
class InstalledExtension:
    """An InstalledExtension is built for one server, and kept apart from that server's files."""

    directory: str
    # The server's programs, libraries and data files are all below this directory.
    server_root: str
    # These are the names of its shared libraries, and of its control files.
    libraries: list[str]
    extensions: list[str]
    # This is the directory of its instrumented build, if it has one.
    instrumented: str | None = None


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


@dataclass(frozen=True)
class Timing:
    """A Timing sets the time that some work took on a host against the first guess at it."""

    guessed_seconds: float
    seconds: float


@dataclass(frozen=True, kw_only=True)
class PreparedHost:
    """A PreparedHost is what prepare_sweep.yml found and installed on one host."""

    name: str
    # The servers run as this account when the runner is root.
    user: str | None
    python: str = ""
    work_dir: str = ""
    # A run of an earlier release has none, and caches nothing.
    cache_dir: str = ""
    mount_point: str | None = None
    memory_bytes: int
    free_disk_bytes: int = 0
    # The keys are each arm's `server` and `build`.
    servers: dict[str, InstalledServer]
    builds: dict[str, InstalledBuild] = field(default_factory=dict)
    # The keys are each arm's `extension`. A dry run builds none.
    extensions: dict[str, InstalledExtension] = field(default_factory=dict)
    # A dry run lists here the packages that a real one would install.
    packages: list[str] = field(default_factory=list)
    # The configs are in the order of the arms.
    configs: list[RenderedConfig]
    # By kind of work, earlier runs on the host took so long.
    timings: dict[str, list[Timing]] = field(default_factory=dict)
    # The role bench_tuning keeps its record here.
    tuning_record: str = "/etc/pgbenchctl/tuning.json"
    # These sentences name the tuning that the inventory asks for, and provisioning has not seen.
    unprovisioned: list[str] = field(default_factory=list)
    # Each sentence says how a preset was shrunk to fit the host.
    shrunk_presets: list[str] = field(metadata={"key": "notices"})


@dataclass(frozen=True, kw_only=True)
class PlannedArm:
    # The id stands for the arm in file names, where a user's text must not.
    id: str
    name: str
    server: str
    build: str = ""
    extension: str = ""
    # The runner preloads and creates the extension, since the user's SQL does not.
    loads_extension: bool = False
    initdb_args: tuple[str, ...]
    # This counts the earlier arms that are the same in every way, as in an A/A test.
    twin: int
    # These are the files of the arm's own setups, which run last.
    setups: tuple[str, ...] = ()
    # The plan fills in these four from its host.
    bindir: Path = field(default=Path(), metadata=NOT_IN_JSON)
    settings: dict[str, ConfigLine] = field(default_factory=dict, metadata=NOT_IN_JSON)
    compiled: InstalledBuild | None = field(default=None, metadata=NOT_IN_JSON)
    installed_extension: InstalledExtension | None = field(default=None, metadata=NOT_IN_JSON)

    def on_host(self, host: PreparedHost, config: RenderedConfig) -> "PlannedArm":
        compiled = host.builds.get(self.build)
        extension = host.extensions.get(self.extension)
        installed = compiled or host.servers[self.server]
        settings = {line.name: line for line in config.settings}
        bindir = Path(installed.prefix, "bin")
        return replace(
            self, bindir=bindir, settings=settings, compiled=compiled, installed_extension=extension
        )

    @property
    def instrumented(self) -> list[str]:
        """These are the directories of the instrumented server and extension, if there are any."""
        parts = self.compiled, self.installed_extension
        return [part.instrumented for part in parts if part and part.instrumented]

    @property
    def code(self) -> tuple[Path, str | None, int]:
        """Arms that agree in this run the same files, and are not twins."""
        extension = self.installed_extension
        return self.bindir, extension.directory if extension else None, self.twin

    @property
    def values(self) -> dict[str, str]:
        return {name: line.value for name, line in self.settings.items()}

    def differing_settings(self, other: "PlannedArm") -> set[str]:
        return {name for name, _ in self.values.items() ^ other.values.items()}


@dataclass(frozen=True, kw_only=True)
class PlanOptions(MeasuringOptions):
    # These are the numbers of this host's rounds. A run that sizes itself may use fewer.
    rounds: list[int]
    # So many hosts share the run's rounds.
    hosts: int = 1
    slice_ms: float = 1.0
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
    # With these, the resumed runner chooses the suspects that the first one did, or would have.
    screened: list[ScreenedRate] = field(default_factory=list)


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


@dataclass(kw_only=True)
class Plan(Sparse):
    format: int = 1
    arms: list[PlannedArm]
    options: PlanOptions
    suite: AnySuite
    host: PreparedHost
    earlier: EarlierPlan | None = None
    explain: ExplainRequest | None = field(default=None, metadata={"key": "drill"})
    reach: ReachRequest | None = None

    def __post_init__(self) -> None:
        pairs = zip(self.arms, self.host.configs, strict=True)
        self.arms = [arm.on_host(self.host, config) for arm, config in pairs]

    @property
    def tests(self) -> tuple[Test, ...]:
        return self.suite.tests

    @property
    def sizes_itself(self) -> bool:
        return bool(self.options.precision or self.options.budget) and not self.earlier

    @property
    def has_windows(self) -> bool:
        """This is set if tests may run by the clock: in steady state, or under a rate limit."""
        return self.options.schedule == "steady" or any(test.rate for test in self.tests)

    @property
    def rounds_done(self) -> int:
        """An earlier runner finished so many rounds."""
        return self.earlier.rounds_done if self.earlier else 0

    @property
    def data_bytes(self) -> int:
        return self.suite.dataset.bytes

    @property
    def snapshots(self) -> list[SnapshotName]:
        """These are the snapshots that the tests use, in the order that they are made."""
        used = {test.snapshot for test in self.tests}
        return [name for lineage in self.suite.lineages for name in lineage if name in used]

    @property
    def data_owners(self) -> list[PlannedArm]:
        """These arms are loaded. The others get copies of their data."""
        return [arm for arm in self.arms if self.data_owner(arm) is arm]

    @property
    def loads(self) -> int:
        return len(self.data_owners)

    def _load_alike(self, arm: PlannedArm, other: PlannedArm) -> bool:
        """Return whether two arms are known to load the same data. Twins never share theirs."""
        if (arm.code, arm.initdb_args) != (other.code, other.initdb_args):
            return False
        if arm.setups != other.setups:
            return False
        return not any(map(self.shapes_a_load, arm.differing_settings(other)))

    def shapes_a_load(self, setting: str) -> bool:
        # A user's setup may read any setting, or store rows in the order that a plan gives them.
        return bool(own_setups(self.suite)) or not _HARMLESS_TO_OUR_LOADS.fullmatch(setting)

    def data_owner(self, arm: PlannedArm) -> PlannedArm:
        """Return the first arm whose data this one can use."""
        return next(other for other in self.arms if self._load_alike(arm, other))

    def record_data_bytes(self, size: int) -> None:
        """Replace the guess at the size of a user's data, once it is loaded."""
        self.suite = self.suite.with_data_bytes(size)

    def record_writing_tests(self, names: list[str]) -> None:
        """Mark these tests as writing. Only a run of a user's script shows whether it does."""
        self.suite = self.suite.with_writing_tests(names)

    def screens(self, round_number: int) -> bool:
        """Tell if this round is one of those that choose the suspects."""
        return round_number <= (self.options.screen or 0)

    def seconds_for(self, test: Test) -> float:
        return (self.options.write_seconds if test.writes else self.options.seconds) or 0.0

    def stream(self, *purpose: object) -> str:
        """Return the seed of a random stream that is independent of others, and repeatable."""
        return "/".join(map(str, (self.options.seed, *purpose)))

    def data_stream(self, *purpose: object) -> str:
        """Return the seed of a random stream that shapes the loaded data."""
        options = self.options
        seed = options.seed if options.data_seed is None else options.data_seed
        return "/".join(map(str, (seed, *purpose)))

    def random(self, *purpose: object) -> Random:
        return Random(self.stream(*purpose))

    def arms_in_turn(self, round_number: int) -> list[PlannedArm]:
        """Return the arms in a random order that rotates, so that all go first equally often.

        The postmaster that starts first can be 0.6% slower for its whole life. Left to chance,
        one arm would now and then draw most of the first places.
        """
        block, shift = divmod(round_number - 1, len(self.arms))
        arms = self.random("turns", block).sample(self.arms, len(self.arms))
        return arms[shift:] + arms[:shift]
