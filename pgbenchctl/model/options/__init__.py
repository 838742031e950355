"""Every option is declared here, once. It is both a flag and a key of experiment files.

The class that declares an option decides where it goes: to the runner, into the run directory,
or no further than the controller.
"""

# `option` returns a dataclass field, so its default is not shared between instances.
# ruff: noqa: RUF009

from dataclasses import dataclass, replace
from typing import Literal

from pgbenchctl.model.codec import Echoed, TextEnum
from pgbenchctl.model.options.declaration import Only, Section, Syntax, Value, count, option
from pgbenchctl.model.suite.queries import Protocol


class EngineName(TextEnum):
    NATIVE = "native"
    SYSBENCH = "sysbench"
    PGBENCH = "pgbench"
    INSERT = "insert"
    QUERIES = "queries"


_ONLY_SYSBENCH = Only((EngineName.SYSBENCH,))
_ONLY_PGBENCH = Only((EngineName.PGBENCH,))
_ONLY_QUERIES = Only((EngineName.QUERIES,))
_ONLY_OWN_SQL = Only((EngineName.PGBENCH, EngineName.QUERIES))
_ONLY_INSERT = Only((EngineName.INSERT,), "leave it out, or use --suite insert")
_ONLY_IN_SEQUENCE = Only((EngineName.SYSBENCH, EngineName.INSERT), _ONLY_INSERT.hint)
_ONLY_IN_SLICES = Only(
    (EngineName.NATIVE, *_ONLY_OWN_SQL.engines), "leave it out, and give --rounds"
)
_ONLY_SYSBENCH_SUITES = Only((EngineName.NATIVE, EngineName.SYSBENCH))
_NOT_INSERT = Only(tuple(name for name in EngineName if name is not EngineName.INSERT))

_RATE_HINT = "leave it out, or use --script, --suite pgbench or --suite insert"

_NAME = Value("NAME", Syntax.NAME)
_FILE = Value("FILE")
_DIRECTORY = Value("DIR")
_TEXT = Value("TEXT")
_SECONDS = Value("S", Syntax.SECONDS, above=0, most=86_400, hint="write a time such as 10s")
_SETTINGS = Value("NAME=VALUE", Syntax.SETTINGS)
_INITDB_ARGUMENTS = Value("TEXT", Syntax.ANY_TEXT)

# These are pairs of a name and a value.
Assignments = list[tuple[str, str]]
Format = Literal["text", "markdown", "json", "csv", "junit", "published", "html", "xlsx"]


@dataclass(frozen=True, kw_only=True)
class MeasuringOptions(Echoed):
    """The runner is told these options, and the run directory stores them."""

    relink: bool = option(
        True,
        None,
        Section.COMPILING,
        "link each build with a new code layout in each round; on by default",
    )
    clients: list[int] = option(
        [1],
        replace(count(), syntax=Syntax.CLIENTS, may_be_empty_list=False),
        Section.WORKLOAD,
        "how many clients to run with, such as 4 or 1,4 (default 1)",
    )
    precision: float | None = option(
        None,
        Value("1%", Syntax.SHARE, least=0.0005, below=0.5, hint="write a share such as 1% or 0.01"),
        Section.WORKLOAD,
        "run as many rounds as intervals of this half-width need",
        only=_ONLY_IN_SLICES,
        yields_to=("profile",),
    )
    budget: float | None = option(
        None,
        Value("20m", Syntax.DURATION, most=10**8),
        Section.WORKLOAD,
        "the most time to take; without --precision, all of it is used",
        only=_ONLY_IN_SLICES,
        yields_to=("profile",),
    )
    screen: int | None = option(
        None,
        Value("N", least=0, most=9999),
        Section.WORKLOAD,
        "first screen all tests in so many rounds, then go on with the suspects",
        only=_ONLY_QUERIES,
        yields_to=("profile", "precision", "budget"),
    )
    seconds: float | None = option(
        None,
        _SECONDS,
        Section.WORKLOAD,
        "how long each test runs, for each arm and round",
        yields_to=("profile",),
    )
    write_seconds: float | None = option(
        None,
        _SECONDS,
        Section.WORKLOAD,
        "the same for tests that write (default: --seconds)",
        only=_NOT_INSERT,
        yields_to=("profile",),
    )
    transactions: int | None = option(
        None,
        count(),
        Section.WORKLOAD,
        "events per client, in place of --seconds",
        only=_NOT_INSERT,
        yields_to=("profile", "seconds", "write_seconds"),
    )
    seed: int | None = option(
        None,
        Value("N", least=0),
        Section.WORKLOAD,
        "the same seed gives the same data, parameters and order",
    )
    data_seed: int | None = option(
        None,
        Value("N", least=0),
        Section.WORKLOAD,
        "the seed of the loaded data alone (default: --seed, or else 0)",
        yields_to=("seed",),
    )
    snapshot_limit: int | None = option(
        None,
        Value("SIZE", Syntax.SIZE),
        Section.PLACES,
        "the most that the cache of loaded data may hold (default 10GB); 0 loads anew",
    )
    prepared: bool = option(
        True,
        None,
        Section.WORKLOAD,
        "prepare the statements; on by default, but off for your own SQL",
        only=_NOT_INSERT,
        yields_to=("protocol",),
    )
    protocol: Protocol | None = option(
        None,
        replace(_NAME, makes_an_axis=True),
        Section.OWN_SQL,
        "simple, extended or prepared; several are an axis",
        only=_ONLY_OWN_SQL,
        yields_to=("prepared",),
    )
    check_results: bool = option(
        True,
        None,
        Section.OWN_SQL,
        "compare the rows that the arms return; on by default",
        only=_ONLY_OWN_SQL,
    )
    memory_limit: int | None = option(
        None,
        Value("SIZE", Syntax.MEMORY),
        Section.INSERT,
        "limit the server and its page cache, to make the run IO-bound",
        only=_ONLY_IN_SEQUENCE,
    )
    schedule: Literal["auto", "interleaved", "serial", "steady"] = option(
        "auto",
        _NAME,
        Section.METHOD,
        "auto (default), interleaved, serial, or steady for whole checkpoint cycles",
    )
    slice_ms: float | None = option(
        None,
        Value("MS", least=0.1, most=10_000),
        Section.METHOD,
        "length of an arm's turn (default 1; 0.5 in core, 2 under pgbench)",
    )
    cpu: int | None = option(
        None,
        Value("N", least=0, most=99_999),
        Section.METHOD,
        "pin a single client and its backend to this CPU (default: one of the fastest)",
        only=Only(_ONLY_IN_SLICES.engines, "leave it out: that engine pins nothing"),
    )
    engine: EngineName = option(
        EngineName.NATIVE,
        _NAME,
        Section.METHOD,
        "native (default), or sysbench for the published protocol",
        yields_to=("suite", "script", "queries"),
    )
    sysbench: str | None = option(
        None,
        Value("PROGRAM"),
        Section.METHOD,
        "the sysbench program on the host (default: found in PATH)",
        only=_ONLY_SYSBENCH,
        yields_to=("engine",),
    )


@dataclass(frozen=True, kw_only=True)
class ComparisonOptions:
    """The run directory stores these options, and a later report may override them."""

    base: str | None = option(
        None,
        Value("ARM"),
        Section.REPORT,
        "the arm to compare with, by name or number (default 1)",
        yields_to=("servers",),
    )
    within: Literal["build", "config"] | None = option(
        None,
        Value("build|config", Syntax.NAME),
        Section.REPORT,
        "compare within each build or config, which then has its own base",
    )
    margin: float = option(
        0.02,
        Value("2%", Syntax.SHARE, above=0, below=0.5, hint="write a share such as 2% or 0.02"),
        Section.REPORT,
        "how close to the base a test must be to count as equivalent",
    )


@dataclass(frozen=True, kw_only=True)
class RunOptions(MeasuringOptions, ComparisonOptions):
    """The run directory stores these options too, but the runner has no use for them."""

    suite: str = option(
        "sysbench32",
        Value("NAME_OR_FILE"),
        Section.WORKLOAD,
        "sysbench32 (default), sysbench42, core, insert, insert2023, pgbench or a file",
        yields_to=("queries",),
    )
    cache: Literal["warm", "cold"] | None = option(
        None,
        _NAME,
        Section.QUERIES,
        "cold empties shared buffers and the page cache before each execution",
        only=_ONLY_QUERIES,
    )
    measure: Literal["execution", "planning"] | None = option(
        None, _NAME, Section.QUERIES, "planning times the planner alone", only=_ONLY_QUERIES
    )
    tests: list[str] = option(
        [],
        Value("PATTERN"),
        Section.WORKLOAD,
        "only tests or groups that match, with wildcards; `affected` is those that run a patch",
    )
    reach: bool = option(
        True,
        None,
        Section.COMPILING,
        "find which tests run the functions that differ; on by default",
    )
    rows: int | None = option(
        None, count(least=100), Section.WORKLOAD, "rows in each table", yields_to=("profile",)
    )
    tables: int = option(
        1,
        count(most=1000),
        Section.WORKLOAD,
        "how many tables (default 1)",
        only=_ONLY_SYSBENCH_SUITES,
    )
    primary_key: bool = option(
        True,
        None,
        Section.WORKLOAD,
        "index id as a primary key (default), or else with a plain index",
        only=_ONLY_SYSBENCH_SUITES,
    )
    rounds: int | None = option(
        None,
        count(most=9999),
        Section.WORKLOAD,
        "how many rounds to measure; each starts the servers anew",
        yields_to=("profile", "precision", "budget"),
    )
    scale: int | None = option(
        None,
        count(most=100_000),
        Section.PGBENCH,
        "the scale of pgbench's own tables (default: from --rows)",
        only=_ONLY_OWN_SQL,
        yields_to=("profile", "rows"),
    )
    max_tries: int = option(
        1,
        count(most=1_000_000),
        Section.PGBENCH,
        "tries for a transaction that meets a conflict (default 1)",
        only=_ONLY_PGBENCH,
    )
    each_setting: bool = option(
        False,
        None,
        Section.ARMS,
        "with two configs, add an arm for each setting that differs, changed alone",
    )
    churn_rows: int | None = option(
        None,
        count(least=100),
        Section.INSERT,
        "rows to insert and delete at full speed, after the load",
        only=_ONLY_INSERT,
        yields_to=("profile",),
    )
    rate: list[int] = option(
        [],
        count(),
        Section.WORKLOAD,
        "pgbench's transactions/s, to judge latency; for insert, each client's rows/s",
        only=Only((EngineName.PGBENCH, EngineName.INSERT), _RATE_HINT),
    )


@dataclass(frozen=True, kw_only=True)
class ReportOptions(ComparisonOptions):
    """These options shape one report, and are not stored with the run's options."""

    format: Format = option(
        "text",
        _NAME,
        Section.REPORT,
        "text (default), markdown, json, csv, junit, published, html, xlsx",
    )
    hardware: bool = option(
        False, None, Section.REPORT, "add tables of CPU, context switches and IO per operation"
    )
    fail_below: float | None = option(
        None,
        Value("5%", Syntax.THRESHOLD, above=0, most=1, hint="write a loss such as 5%, or 0.95"),
        Section.REPORT,
        "exit 1 if a test loses more speed than this; else 4 if that cannot be ruled out",
    )


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    """These are the keys of one build in an experiment file."""

    name: str | None = None
    preset: str | None = None
    cflags: str | None = None
    ldflags: str | None = None
    cc: str | None = None
    configure_args: str | None = None


@dataclass(frozen=True, kw_only=True)
class ArmOptions:
    """These are the keys of one arm in an experiment file."""

    server: str
    name: str | None = None
    build: BuildOptions | None = None
    patches: list[str] = option([])
    extension: str | None = None
    config: str | None = None
    set: Assignments = option([], _SETTINGS)
    initdb_args: str | None = option(None, _INITDB_ARGUMENTS)
    setup: list[str] = option([])


@dataclass(frozen=True, kw_only=True)
class SweepOptions(ReportOptions, RunOptions):
    """These options are not stored as they were given. A run keeps what they resolve to."""

    servers: list[str] = option([])
    arms: list[ArmOptions] = option([], yields_to=("servers",))
    config: list[str] = option(
        [], Value("NAME_OR_FILE"), Section.ARMS, "default, a1, a2, x10a, x10b or a postgresql.conf"
    )
    vary: Assignments = option(
        [],
        Value("NAME=VALUE", Syntax.ALTERNATIVES),
        Section.ARMS,
        "one arm for each value of a name; several names multiply",
    )
    set: Assignments = option([], _SETTINGS, Section.ARMS, "a setting for every arm")
    initdb_args: str = option(
        "", _INITDB_ARGUMENTS, Section.ARMS, "initdb's locale, encoding or checksum options"
    )
    patch: list[str] = option(
        [],
        _FILE,
        Section.COMPILING,
        "a patch or a folder of them; the arms are base, 1, 1+2 and so on",
    )
    extension: list[str] = option(
        [],
        Value("PATH[@REF]"),
        Section.COMPILING,
        "a PGXS extension: one is set against none, and several are the arms",
    )
    build: list[BuildOptions] = option(
        [],
        Value("NAME"),
        Section.COMPILING,
        "def, o2_nofp, o3, o3_nofp, o3_native, o3_native_lto[_nofp]",
    )
    cflags: list[str] = option(
        [], _TEXT, Section.COMPILING, "one more build, with these CFLAGS", yields_to=("build",)
    )
    cc: list[str] = option(
        [],
        Value("COMPILER"),
        Section.COMPILING,
        "compile each build with this compiler (default gcc)",
    )
    ldflags: str | None = option(None, _TEXT, Section.COMPILING, "LDFLAGS for every build")
    configure_args: str | None = option(
        None, _TEXT, Section.COMPILING, "configure's options, for every build"
    )
    mirror: str | None = option(
        None, Value("URL"), Section.COMPILING, "where the source of releases comes from"
    )
    script: list[str] = option(
        [],
        Value("FILE[@WEIGHT]"),
        Section.PGBENCH,
        "a pgbench script; several are mixed",
        only=_ONLY_PGBENCH,
    )
    queries: list[str] = option(
        [],
        Value("PATH"),
        Section.QUERIES,
        "SQL files, a server log, or a CSV export of pg_stat_statements",
        only=_ONLY_QUERIES,
        yields_to=("suite", "script"),
    )
    top: int = option(
        50,
        count(most=5000),
        Section.QUERIES,
        "how many queries of a log or an export to keep (default 50)",
        only=_ONLY_QUERIES,
        yields_to=("suite", "script"),
    )
    setup: list[str] = option(
        [], _FILE, Section.OWN_SQL, "SQL or a dump that loads the data", only=_ONLY_OWN_SQL
    )
    data: list[str] = option(
        [], _FILE, Section.OWN_SQL, "a file that the setup reads", only=_ONLY_OWN_SQL
    )
    define: Assignments = option(
        [],
        Value("NAME=VALUE", Syntax.VARIABLES),
        Section.OWN_SQL,
        "the value of :NAME in setups, queries and scripts",
        only=_ONLY_OWN_SQL,
    )
    each: Assignments = option(
        [],
        Value("NAME=V1,V2", Syntax.AXES),
        Section.OWN_SQL,
        "an axis: each value of :NAME gets its own data and tests",
        only=_ONLY_OWN_SQL,
    )
    profile: Literal["smoke", "quick", "thorough", "published"] = option(
        "quick", _NAME, Section.WORKLOAD, "smoke, quick (default), thorough or published"
    )
    out: str | None = option(
        None, _DIRECTORY, Section.PLACES, "the run directory (default: under ./pgbenchctl-runs)"
    )
    work_dir: str | None = option(
        None, _DIRECTORY, Section.PLACES, "where clusters live; it decides which disk is measured"
    )
    # LoginOptions declares the flags of these three, which other commands take too.
    inventory: list[str] = option([])
    limit: str | None = option(None)
    user: str | None = option(None)


@dataclass(frozen=True, kw_only=True)
class ExplainOptions:
    """These are the flags of `explain`."""

    perf: bool = option(
        False, None, Section.EXPLAIN, "add a flame graph, and the functions whose time moved most"
    )
    seconds: float | None = option(
        None, _SECONDS, Section.EXPLAIN, "how long to profile each arm (default 5)"
    )
    repeats: int = option(
        15, count(most=1000), Section.EXPLAIN, "how often to run each statement (default 15)"
    )
    clients: int | None = option(
        None,
        count(),
        Section.EXPLAIN,
        "which of the run's client counts to profile (default: the first)",
    )
    base: str | None = option(
        None, Value("ARM"), Section.EXPLAIN, "the arm to compare with, by name or number"
    )
    format: Literal["text", "json"] = option(
        "text", _NAME, Section.EXPLAIN, "text (default) or json"
    )
    out: str | None = option(
        None, _DIRECTORY, Section.EXPLAIN, "where its files go (default: under RUN/explain)"
    )
    work_dir: str | None = option(
        None, _DIRECTORY, Section.EXPLAIN, "where clusters live (default: as in the run)"
    )


@dataclass(frozen=True, kw_only=True)
class FolderOptions:
    """These are the flags of `runs` and `history`."""

    format: Literal["text", "markdown", "json", "csv", "html"] = option(
        "text", _NAME, Section.REPORT, "text (default), markdown, json, csv or html"
    )
