"""A manifest says what a run was asked to do. It is the content of run.json."""

from dataclasses import dataclass, field
from typing import Literal

from pgbenchctl.model.codec import OMITTED_IF_NONE, Sparse
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.reach import Reach
from pgbenchctl.model.server import ExtensionLabel
from pgbenchctl.model.warning import RunWarning

# This release writes run directories of this format, and reads all up to it.
FORMAT = 1


@dataclass(frozen=True)
class SettingAlone:
    """A SettingAlone makes an arm its base, but for one setting as the `whole` arm has it."""

    setting: str
    whole: str
    # A server cannot start with the setting alone, so these change with it.
    along: tuple[str, ...] = ()


@dataclass(frozen=True)
class ArmLabel:
    id: str
    name: str
    server: str
    config: str
    build_name: str = "prebuilt"
    # This names the arm's own setups.
    setup: str | None = field(default=None, metadata=OMITTED_IF_NONE)
    extension: ExtensionLabel | None = field(default=None, metadata=OMITTED_IF_NONE)
    alone: SettingAlone | None = field(default=None, metadata=OMITTED_IF_NONE)


@dataclass(frozen=True)
class TestInfo:
    name: str
    group: str
    unit: str
    writes: bool
    axes: dict[str, str] | None = field(default=None, metadata=OMITTED_IF_NONE)
    weight: float | None = field(default=None, metadata=OMITTED_IF_NONE)
    rate: int | None = field(default=None, metadata=OMITTED_IF_NONE)


@dataclass(frozen=True)
class StoredAccess:
    """StoredAccess says how the sweep logged in to its hosts. It holds no password."""

    # Relative paths among the options start from this directory.
    directory: str
    # The keys are Ansible's flags, such as `inventory`.
    options: dict[str, list[str]]


@dataclass(frozen=True)
class StoredInput(Sparse):
    """A StoredInput is a setup's text, or else the path and hash of a large or private file."""

    text: str | None = None
    path: str | None = None
    sha256: str | None = None


@dataclass(frozen=True)
class Timings:
    ansible_seconds: float
    total_seconds: float


@dataclass(kw_only=True)
class Manifest:
    format: int = FORMAT
    id: str
    created: str
    release: str = field(metadata={"key": "pgbenchctl"})
    # This is set when another command than `sweep` made the run.
    command: Literal["explain", "calibrate"] | None = field(default=None, metadata=OMITTED_IF_NONE)
    # These are the words of the command that began the sweep, without any on logging in.
    invocation: list[str] | None = field(default=None, metadata=OMITTED_IF_NONE)
    options: RunOptions
    work_dir: str | None = None
    data_bytes: int
    arms: list[ArmLabel]
    # This gives each group's title by its name, in the order of the report.
    groups: dict[str, str]
    tests: list[TestInfo]
    # These warnings were known before anything was measured.
    warnings: list[RunWarning] = field(metadata={"key": "notices"})
    reach: list[Reach] = field(default_factory=list)
    # `resume` needs these three. Runs without `access` cannot be resumed.
    access: StoredAccess | None = None
    fail_below: float | None = None
    inputs: dict[str, StoredInput] = field(default_factory=dict)
    # This is the id of the run that --extend named.
    extends: str | None = field(default=None, metadata=OMITTED_IF_NONE)
    timings: Timings | None = field(default=None, metadata=OMITTED_IF_NONE)


@dataclass(frozen=True)
class StoredFile:
    # This is its path in the run directory.
    name: str
    content: bytes


@dataclass(frozen=True)
class StoredExperiment:
    """A StoredExperiment holds what a run directory has for repeating its experiment."""

    # A command names the run directory like this.
    path: str
    manifest: Manifest
    files: list[StoredFile]
    # A repeat needs these paths too. They are too large, lost, or were never in the run directory.
    missing: list[str]
