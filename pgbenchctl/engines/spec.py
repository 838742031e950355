"""A spec holds all that is decided for one engine before a run starts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

from pgbenchctl.model.manifest import Manifest
from pgbenchctl.model.options import EngineName, ExplainOptions, SweepOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.plan import AnySuite, AnyTest, TestVariant
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.suites.queries.definitions import Definition
from pgbenchctl.suites.setups.model import InputFile, SourceDatabase, StoreFile
from pgbenchctl.wording import counted

# `explain` also runs each statement over a range that is so many times as wide.
WIDER = 10
_PROFILED_SECONDS = 5.0
# Without perf, only the pilot uses the length, to find whether a script's transactions are long.
_UNPROFILED_SECONDS = 0.05


@dataclass(frozen=True)
class Profile:
    """A Profile gives the values of the options of these names, unless the user does."""

    rows: int
    rounds: int
    seconds: float
    write_seconds: float | None = None
    churn_rows: int | None = None
    slice_ms: float = 1.0
    # A run with a precision or a budget starts from this length, and lengthens tests that gain.
    sizing_seconds: float | None = None
    screen: int | None = None
    # Where a screening would not pay, these sizes spend its time on all the tests.
    unscreened: "Profile | None" = None


@dataclass(frozen=True)
class ClientNeed:
    """A ClientNeed is a feature that the newest arm's client program must be new enough for."""

    # This says what needs it and where, as in `a.sql, line 1: a pipeline`.
    subject: str
    program: str
    major: int


@dataclass(frozen=True)
class ResolvedSuite:
    # The suite holds only the tests that were chosen.
    suite: AnySuite
    # A suite can settle more of the options, as pgbench's scale does the rows.
    options: SweepOptions
    inputs: list[InputFile] = field(default_factory=list)
    source: SourceDatabase = field(default_factory=SourceDatabase)
    client_needs: tuple[ClientNeed, ...] = ()
    suite_warnings: tuple[RunWarning, ...] = ()
    # These are the own setups of each entry of `arms`, by its index.
    arm_setups: dict[int, tuple[InputFile, ...]] = field(default_factory=dict)
    # These are the tests of a suite file, or of SQL files, by name and before any axis.
    definitions: dict[str, Definition] = field(default_factory=dict)


class EngineSpec(ABC):
    """An EngineSpec says what an engine runs, and how. `model.options` says what it takes."""

    name: EngineName
    # These are the flags that choose it, as a hint gives them.
    chosen_by: str
    # --engine may also call it by these names.
    other_names: tuple[EngineName, ...] = ()
    # If several engines run a suite, the first in the registry is its default.
    suites: tuple[str, ...]
    # Such an engine runs each arm alone, through all steps on one start of its server.
    runs_in_sequence = False
    # If this is set, the data comes from the user's setups.
    loads_setups = False
    # This is the default of --prepared.
    prepared = True
    # If this is set, it is the default of --seconds for the sweeps of a bisection.
    bisection_seconds: float | None = None

    def runs(self, suite: str) -> bool:
        return suite in self.suites

    def is_implied_by(self, options: SweepOptions) -> bool:
        """Return whether these options choose this engine over the suite's default one."""
        return False

    @abstractmethod
    def profiles(self, suite: str) -> Mapping[str, Profile]:
        """Return the sizes that --profile can choose, by name."""

    @abstractmethod
    def resolve_suite(self, request: Request) -> ResolvedSuite:
        """Build the suite, or refuse the request. Its options have their defaults filled in."""

    def stored_keys(self, resolved: ResolvedSuite, store: StoreFile) -> Mapping[str, object]:
        """Store the files that repeating the run needs, and return experiment.yml's keys."""
        return {}

    def playbook_variables(self, options: SweepOptions) -> dict[str, str]:
        """Return the variables that tell prepare_sweep.yml what else a host needs."""
        return {}

    def data_size_text(self, options: SweepOptions) -> str:
        """Return the size of the data as a dry run prints it, or nothing if it is unknown."""
        return f"{counted(options.tables, 'table')} of {counted(options.rows or 0, 'row')}"

    def explain_flags(self, run: Manifest, test: str, wishes: ExplainOptions) -> dict[str, object]:
        """Return the flags that turn a run's experiment into one that explains this test."""
        seconds = (wishes.seconds or _PROFILED_SECONDS) if wishes.perf else _UNPROFILED_SECONDS
        return {"seconds": seconds, "write_seconds": seconds}

    def explained(
        self, suite: AnySuite, test: AnyTest, wishes: ExplainOptions
    ) -> tuple[AnySuite, list[TestVariant]]:
        """Return the part of the suite that ends with this test, and the variants to explain."""
        return suite, [TestVariant(test, {})]
