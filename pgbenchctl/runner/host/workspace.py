"""The workspace has the runner's scratch directories, and the account that owns their files."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from pgbenchctl.model.units import MB
from pgbenchctl.runner.host import cores
from pgbenchctl.runner.host.cgroups import MemoryLimit
from pgbenchctl.runner.host.mounts import block_device, counting_devices
from pgbenchctl.runner.host.processes import die_with_parent

_NEARLY_FULL_BYTES = 32 * MB


class Workspace:
    def __init__(self, plan_directory: Path, user: str | None) -> None:
        run_directory = plan_directory.parent
        self.user = user
        self._account = pwd.getpwnam(user) if user else None
        self.clusters = run_directory / "clusters"
        self.configs = plan_directory / "conf"
        self.inputs = run_directory / "inputs"
        self.clusters.mkdir(mode=0o700, exist_ok=True)
        self.devices = counting_devices(block_device(self.clusters))
        # The preflight replaces this if --cpu names another.
        self.core = cores.choose(None, os.sched_getaffinity(0))
        # A socket's path may have 107 bytes, so it cannot be under the work directory.
        # Mode 0700 is what keeps other users away from the servers.
        self.sockets = Path(tempfile.mkdtemp(prefix="pgbenchctl-", dir="/tmp"))
        # The link lets the cleanup find the directory if the runner is killed.
        self._sockets_link = run_directory / "sockets"
        self._sockets_link.symlink_to(self.sockets)
        self.memory_limit: MemoryLimit | None = None
        self._cgroup_link = run_directory / "cgroup"
        self.own(self.clusters)
        self.own(self.sockets)

    def limit_memory(self, size: int) -> None:
        self.memory_limit = MemoryLimit(f"pgbenchctl-{self.clusters.parent.name}", size)
        self._cgroup_link.symlink_to(self.memory_limit.path)

    def own(self, path: Path) -> None:
        if self._account:
            os.chown(path, self._account.pw_uid, self._account.pw_gid, follow_symlinks=False)

    def directory(self, name: str) -> Path:
        """Make a directory beside the clusters, which is removed with them."""
        path = self.clusters / name
        path.mkdir(mode=0o700)
        self.own(path)
        return path

    def spawn(
        self,
        command: Sequence[str | Path],
        output: IO[bytes] | int,
        *,
        cwd: Path = Path("/"),
        variables: dict[str, str] | None = None,
        stdin: int = subprocess.DEVNULL,
        errors: IO[bytes] | int = subprocess.STDOUT,
        ends_by: int = signal.SIGQUIT,
        limited: bool = False,
    ) -> subprocess.Popen[bytes]:
        """Start a program as the servers' account, with the same bare environment for all arms."""
        account = self._account
        parent = os.getpid()

        def prepare() -> None:
            die_with_parent(parent, ends_by)
            if limited and self.memory_limit:
                self.memory_limit.join()

        return subprocess.Popen(
            command,
            stdin=stdin,
            stdout=output,
            stderr=errors,
            cwd=cwd,
            env={"PATH": "/usr/local/bin:/usr/bin:/bin", "LC_ALL": "C", **(variables or {})},
            user=account.pw_uid if account else None,
            group=account.pw_gid if account else None,
            extra_groups=[] if account else None,
            preexec_fn=prepare,
        )

    def run_all(self, commands: Sequence[Sequence[str | Path]]) -> list[tuple[bool, str]]:
        """Run programs at once, and return whether each succeeded and what it printed."""
        outcomes, running = {}, {}
        for place, command in enumerate(commands):
            try:
                running[place] = self.spawn(command, subprocess.PIPE)
            except OSError as error:
                outcomes[place] = False, f"{command[0]}: {error.strerror}"
        for place, process in running.items():
            output, _ = process.communicate()
            outcomes[place] = process.returncode == 0, output.decode(errors="replace").strip()
        return [outcomes[place] for place in sorted(outcomes)]

    def run(self, *command: str | Path) -> tuple[bool, str]:
        return self.run_all([command])[0]

    def disk_is_full(self, complaints: list[str]) -> bool:
        """Return whether these errors or logs say that the disk is full, or it nearly is.

        A server that fails on a full disk frees a little, and may be unable to log why.
        """
        said_so = any("No space left on device" in text for text in complaints)
        return said_so or shutil.disk_usage(self.clusters).free < _NEARLY_FULL_BYTES

    def remove(self) -> None:
        shutil.rmtree(self.clusters, ignore_errors=True)
        shutil.rmtree(self.sockets, ignore_errors=True)
        self._sockets_link.unlink()
        if self._cgroup_link.is_symlink():
            with contextlib.suppress(OSError):
                self._cgroup_link.resolve().rmdir()
