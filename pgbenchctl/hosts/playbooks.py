"""These types are the variables that the playbooks take, and the records that they return.

A field has the name of its variable. A Sparse type leaves out the variables that are None,
because any that we pass outranks the inventory's.
"""

from dataclasses import dataclass
from typing import Literal

from pgbenchctl.model.codec import Sparse
from pgbenchctl.model.plan import PreparedHost


@dataclass(frozen=True)
class Connection:
    """connect.yml returns a Connection for each host."""

    # This is the socket of the open SSH connection, or None if the host is this machine.
    control_path: str | None


@dataclass(frozen=True)
class ConfigRequest:
    """A ConfigRequest is an entry of the pg_config role's `pg_config_files`."""

    name: str
    preset: str
    # Both of these are by the name of the setting.
    settings: dict[str, str]
    origins: dict[str, str]
    # By setting, this names the file whose value it takes, once the presets are fitted.
    borrowed: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class ExtensionRequest:
    """An ExtensionRequest asks for one arm's extension to be built."""

    # The result has this key. Messages use the label.
    name: str
    label: str
    # This is a key of `pg_build_extension_archives`.
    archive: str
    # It is built for this build if there is one, and otherwise for this server.
    build: str
    server: str
    # It also gets an instrumented build.
    instrument: bool


@dataclass(frozen=True, kw_only=True)
class PrepareVariables(Sparse):
    """prepare_sweep.yml takes these variables."""

    bench_host_cache_dir: str | None
    bench_host_work_dir: str | None
    pg_server_servers: list[str]
    pg_config_memory_bytes: int | None
    pg_config_wal_bytes: int
    pg_config_concurrent: bool
    pg_build_mirror: str | None
    pg_build_extensions: list[ExtensionRequest]
    # These are compressed tar files in base64, by their hashes.
    pg_build_extension_archives: dict[str, str]
    # The pg_build role's argument specification lists the keys of a build.
    sweep_builds: list[dict[str, str | list[str]]]
    sweep_configs: list[ConfigRequest]
    # The engine's spec says here what else it needs on the host.
    sweep_engine: dict[str, str]
    sweep_perf: bool


@dataclass(frozen=True)
class HostRecord:
    """prepare_sweep.yml returns a HostRecord for each host. Only `host` goes into the plan."""

    host: PreparedHost
    # Two names in the inventory have the same value here if they are one machine.
    machine: str
    # This is the text of each config, by its file name.
    rendered: dict[str, str]
    # This is the diff of each source tree's uncommitted changes, in base64.
    uncommitted: dict[str, str]


@dataclass(frozen=True)
class RunPlace(Sparse):
    """A RunPlace says where a run is on one host, and what runs it."""

    directory: str
    # This is empty unless provisioning mounted the storage.
    mount_point: str
    python: str
    # Only a start needs the bundle.
    bundle: str | None = None


@dataclass(frozen=True)
class RunVariables(Sparse):
    """start_sweep.yml and end_sweep.yml take these variables."""

    # The keys are the hosts' names.
    sweep_runs: dict[str, RunPlace]
    # A start ships the setup files that are in this directory on the controller.
    bench_run_inputs: str | None = None
    bench_run_state: Literal["stopped", "absent"] | None = None


@dataclass(frozen=True)
class CleanVariables(Sparse):
    """clean_cache.yml takes these variables."""

    bench_host_cache_dir: str | None
    clean_entries: list[str]
    clean_dry_run: bool


@dataclass(frozen=True)
class CacheEntry:
    kind: str
    name: str
    about: str
    bytes: int
    # A chosen entry was removed, unless this was a dry run.
    chosen: bool


@dataclass(frozen=True)
class Cache:
    """clean_cache.yml returns a Cache for each host."""

    directory: str
    entries: list[CacheEntry]
