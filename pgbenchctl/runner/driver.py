"""These classes say what the round loop asks of an engine."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.diagnostics.explain import ExplainOutput
from pgbenchctl.model.plan import Plan, PlannedArm, own_setups
from pgbenchctl.model.sample import Figures
from pgbenchctl.model.schedule import Quota
from pgbenchctl.model.suite.base import SequenceSuite, SnapshotName, Test
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal

# An event that lasts longer than so many slices is itself cut into slices.
MOST_SLICES_PER_WHOLE_EVENT = 4
_MOST_SETUP_BYTES = 4 * 2**20
# Each call of an Analyzer runs one event under EXPLAIN ANALYZE, with the same values on all arms.
# It returns EXPLAIN's output, with its `Query Text`, by the label of the statement.
Analyzer = Callable[[], dict[str, ExplainOutput]]


@dataclass
class Measurement(Figures):
    """A Measurement is what a driver found on one arm."""

    # By label, these statements get a sample and a verdict of their own.
    statements: dict[str, "Measurement"] = field(default_factory=dict)
    # This share of all that the server did in the timed part was the measured work.
    share: float = 1
    # The measured work came with so much more that was not timed, such as a test's `before`.
    untimed_seconds: float = 0.0
    # The timed part began and ended at these monotonic times. Only the profiler needs them.
    window: tuple[float, float] | None = None


@dataclass(frozen=True)
class Prepared:
    """Prepared is what was learnt while an arm's snapshot was made. The cache keeps it too."""

    # These are by table, for each one that the driver cannot keep equal between the arms.
    checksums: dict[str, str] = field(default_factory=dict)
    # This is 0 if the suite knows the size of its data beforehand.
    data_bytes: int = 0
    # The snapshot is not whole if its tests cannot run on the arm. That may be for this error.
    is_whole: bool = True
    error: str | None = None
    # The user's SQL reads these dotted settings.
    settings_in_use: dict[str, str] = field(default_factory=dict)


@dataclass
class Session(ABC):
    """A Session has clients on the servers that are up together: all arms, or one if serial."""

    driver: "Driver"
    servers: list[Server]
    # This decides the order in which the servers are served.
    order: random.Random
    # If this is set, the data fits in memory and is worth warming.
    cached: bool

    def shuffled_servers(self) -> list[Server]:
        return self.order.sample(self.servers, len(self.servers))

    def on_all(self, chore: Callable[[Server], None]) -> None:
        """Do an untimed chore on all servers at once."""
        processes.in_threads(chore, self.shuffled_servers())

    def warm(self, test: Test) -> None:
        """Bring the servers to the steady state that this test expects."""
        return

    def take_answers(self, test: Test, quota: Quota) -> bool:
        """Find what the test returns, if that is still needed and the data is as it was loaded.

        Return whether that changed the data, so that the servers must start afresh.
        """
        return False

    def is_spoilt_by(self, test: Test, measured: dict[str, Measurement]) -> bool:
        """Return whether the servers must start afresh before the next test.

        After a failure, a server may have crashed, or done less work than the others.
        """
        return any(measurement.invalid for measurement in measured.values())

    @abstractmethod
    def measure(self, test: Test, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        """Run the quota on every server, and return the measurements by arm id.

        A failure on one arm gives an invalid measurement, and raises no error.
        """

    def analyzer(self, server: Server, test: Test, quota: Quota, held: ExitStack) -> Analyzer:
        """Return an analyzer for the test. `held` closes whatever that needs."""
        raise RunError(f"{self.driver.client} cannot explain its statements")

    def close(self) -> None:
        return


class SequenceSession(Session):
    """A SequenceSession takes one arm through all steps. A failure does not restart its server."""

    # After this failure, no later step could be measured as the sequence means it.
    failure: str | None = None

    @property
    def server(self) -> Server:
        return self.servers[0]

    def show(self, step: str) -> None:
        suite = narrowed(self.driver.plan.suite, SequenceSuite)
        self.driver.journal.show_detail(f"{self.server.arm.name}, {step}", suite)

    def drain(self) -> dict[str, Measurement]:
        """Measure the closing vacuum and checkpoint, if the sequence has them."""
        return {}


def read_setups(plan: Plan, workspace: Workspace) -> dict[str, str]:
    """Return the start of each of the user's setups by its name, before a driver moves them."""
    texts = {}
    for setup in own_setups(plan.suite):
        path, start = workspace.inputs / setup.file, b""
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(_MOST_SETUP_BYTES)
        texts[setup.name] = start.decode(errors="replace")
    return texts


class Driver(ABC):
    """A Driver is the part of an engine that runs on the bench host."""

    session_type: type[Session]
    # This names the program that sends the queries, with its version.
    client = "native"
    # If the clients use TCP, the servers listen on this port of the loopback interface.
    tcp_port: int | None = None
    # If this is set, a full disk is an outcome of the suite: it fails a step, but not the run.
    survives_a_full_disk = False
    # If this is set, a round's writes end with a vacuum and a checkpoint, which are measured.
    drains = True

    def __init__(self, plan: Plan, workspace: Workspace, journal: Journal) -> None:
        self.plan = plan
        self.workspace = workspace
        self.journal = journal
        self.setup_text = "\n".join(read_setups(plan, workspace).values())

    def check(self, server: Server) -> None:
        """Refuse an arm, still empty, that lacks what the suite needs."""
        return

    def untimed_sources(self, test: Test) -> tuple[str, ...]:
        """Return how the paths begin whose code runs within the timed part, but is not timed."""
        return ()

    def prepare(self, server: Server, snapshot: SnapshotName) -> Prepared:
        """Take a cluster from the previous snapshot, or from empty, to this one.

        This may run in a process of its own, or not at all. So only `adopt` may change the driver.
        """
        return Prepared()

    def adopt(self, arm: PlannedArm, snapshot: SnapshotName, prepared: Prepared) -> None:
        """Take note of how the arm's snapshot turned out."""
        return

    def recipe(self, arm: PlannedArm, snapshot: SnapshotName) -> object:
        """Return, as data, all that shapes the snapshot besides the arm's server and the seed.

        Return None if that is unknown. The snapshot is then neither cached nor made beside another.
        """
        return None

    def reads_files(self, test: Test) -> bool:
        """Return whether the test reads the data files, although shared buffers could hold them."""
        return False


class SlicingDriver(Driver):
    """A SlicingDriver gives all arms the same work, in slices. A pilot sizes that work."""

    # If this is set, the driver gives an arm the extra events of `Quota.surplus`.
    plants_slowdowns = False

    @abstractmethod
    def shortest_slice_seconds(self, clients: int) -> float:
        """Return the shortest slice for several clients, whose contention takes time to build."""

    @abstractmethod
    def warm_up_wal_bytes(self) -> int:
        """Return the WAL that one server writes while it is warmed up."""

    def may_suspend(self, test: Test) -> bool:
        """Return whether the test's backend may be stopped within an event.

        For a write, the driver must count a suspended backend's waits in full.
        """
        return not test.writes

    def fewest_events(self, test: Test, clients: int) -> int:
        """Return the smallest quota that is a fair sample of the test."""
        return 1

    def most_events(self, test: Test, clients: int) -> int | None:
        """Return the largest quota that the data allows, if there is one."""
        return None
