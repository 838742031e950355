"""These types describe an arm's server: how it was built, and what it said once it ran."""

from dataclasses import dataclass, field

from pgbenchctl.model.codec import OMITTED_IF_NONE


@dataclass(frozen=True)
class Source:
    """A Source is what a server was compiled from, before any patches."""

    kind: str
    location: str
    ref: str | None
    commit: str | None
    uncommitted_changes: bool
    tarball_sha256: str | None
    # This is the hash of git's tree object.
    tree: str
    # This is the committer's time, in seconds since 1970. Early runs lack it.
    commit_time: int | None = None


@dataclass(frozen=True)
class AppliedPatch:
    name: str
    sha256: str


@dataclass(frozen=True)
class ExtensionLabel:
    name: str
    # This is the hash of its source.
    sha256: str


@dataclass(frozen=True)
class ClientChange:
    """A ClientChange is a patch, or a tree's uncommitted work, that changes client code."""

    name: str = field(compare=False)
    # This is a hash of the patch or of the tree.
    id: str
    # These are programs and libraries, such as psql and libpq.
    clients: list[str]
    # It changes the server too.
    server: bool


@dataclass(frozen=True)
class InstalledKeys:
    """InstalledKeys are hashes of a build's installed code and data, without debug information."""

    server: str
    modules: str
    # A header can move the functions of PL/pgSQL, which every database has.
    plpgsql_layout: str = ""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A Recipe is all that went into one compiled server, as the pg_build role reports it."""

    source: Source
    patches: list[AppliedPatch]
    compiler: str
    cflags: str
    ldflags: str
    configure: list[str]
    # Builds with equal keys compile the same files in the same way.
    key: str
    # This is a hash of the sources of the loadable modules.
    modules: str
    cached: bool
    # This is a hash of the sources of each client program and library, by its name.
    clients: dict[str, str] = field(default_factory=dict)
    client_changes: list[ClientChange] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Compiled(Recipe):
    """Compiled adds to a recipe what the runner found in the finished build."""

    seconds: float
    incremental: bool
    not_relinked_because: str | None
    installed: InstalledKeys | None = None
    # The build keeps what it takes to compare its modules, and to relink them.
    knows_its_modules: bool | None = field(default=None, metadata=OMITTED_IF_NONE)


@dataclass(frozen=True, kw_only=True)
class ServerFacts:
    """ServerFacts is what a running server said of itself. A default stands for unknown."""

    version: str | None = None
    # This is what version() returns, which names the compiler.
    banner: str | None = None
    binary_sha256: str | None = None
    # These are all the effective values, as SHOW prints them.
    settings: dict[str, str] = field(default_factory=dict)
    # No loaded library reads these settings of the arm's config.
    unused_settings: list[str] = field(default_factory=list)
    # The arm's config gives these settings the values that PostgreSQL has built in anyway.
    at_default: list[str] | None = field(default=None, metadata=OMITTED_IF_NONE)
    # These are pg_config's `configure`, `cc` and `cflags`.
    build: dict[str, str | None] = field(default_factory=dict)
    locale: dict[str, str] = field(default_factory=dict)
    huge_pages: bool = False
    compiled: Compiled | None = None
    relinked: bool = False
    # These loadable modules get a new layout in each round, and those differ but do not.
    relinked_modules: list[str] | None = field(default=None, metadata=OMITTED_IF_NONE)
    fixed_modules: list[str] | None = field(default=None, metadata=OMITTED_IF_NONE)


@dataclass(frozen=True, kw_only=True)
class ProbedServer(ServerFacts):
    """A ProbedServer is the content of arms/ID.json."""

    # This names the arm whose load this arm's data is a copy of.
    data_from: str
