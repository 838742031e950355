"""These types record what a bench host is, and what state it was in during a run."""

from dataclasses import dataclass, field
from typing import Literal

from pgbenchctl.model.codec import Echoed


@dataclass(frozen=True, kw_only=True)
class Storage(Echoed):
    """Storage describes the filesystem and the disk under the work directory."""

    free_bytes: int
    mount_point: str
    device: str | None = None
    filesystem: str | None = None
    options: str | None = None
    model: str | None = None
    rotational: str | None = None


@dataclass(frozen=True)
class Tuning:
    """Tuning holds the kernel settings that provisioning can change. None means unknown."""

    governor: str | None = None
    turbo: bool | None = None
    smt: str | None = None
    transparent_huge_pages: str | None = None
    transparent_huge_pages_defrag: str | None = None
    huge_pages: str | None = None
    swappiness: str | None = None
    timers: list[str] | None = None
    # These files no longer have the value that provisioning gave them.
    lost: list[str] = field(default_factory=list)
    # Each of these gives a wish that was not met, and its remedy.
    unmet: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Core:
    """A Core is the CPU that a single client shares with its backend."""

    cpu: int
    # This is None if all of the host's cores are of one kind.
    kind: Literal["fast", "slow"] | None = None
    # These CPUs are other threads of the same core.
    siblings: list[int] = field(default_factory=list)
    # The run takes this NUMA node's memory first. It is None if the host has only one.
    memory_node: int | None = None


@dataclass(frozen=True, kw_only=True)
class HostFacts(Echoed):
    """HostFacts is the content of facts.json, which the runner writes before it loads data."""

    hostname: str
    os: str | None
    kernel: str
    architecture: str
    cpu: str | None
    # On Arm, only this tells one CPU from another.
    cpu_part: str | None = None
    cpus: int
    # A cgroup allows this many CPUs' worth of time.
    cpu_quota: float | None = None
    # This is None if the run has no single client that could be pinned.
    core: Core | None = None
    governor: str | None
    load_average: float
    # A cgroup's limit can make this less than the installed memory.
    memory_bytes: int
    installed_memory_bytes: int | None = None
    available_memory_bytes: int
    free_huge_page_bytes: int
    transparent_huge_pages: str | None
    tuning: Tuning = Tuning()
    # The scheduler's clock leaves out what a hypervisor takes. This is None on a real machine.
    sees_the_hypervisor: bool | None = None
    storage: Storage
    missing_programs: list[str] = field(default_factory=list)
    python: str
    libpq: int
    psycopg: str


@dataclass
class Conditions:
    """Conditions is the content of conditions.json: what else took or slowed the CPUs."""

    busy_rounds: list[int] = field(default_factory=list)
    throttled_rounds: list[int] = field(default_factory=list)
    seconds: float = 0
    other_cpu_seconds: float = 0
    stolen_seconds: float = 0
    thermal_throttlings: int = 0
    cgroup_throttlings: int = 0
