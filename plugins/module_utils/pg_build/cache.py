"""The cache holds builds and all that they are made from. One process at a time may work in it."""

import fcntl
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..bench_common import programs
from ..bench_common.errors import RefusedError
from .recipes import LITERAL

# A build is made elsewhere and renamed into place with this file in it, so it is whole or absent.
RECORD = "pgbenchctl-build.json"
_BUILD_BYTES = 200 * 2**20
_TREE_BYTES = 1000 * 2**20
_MOST_TREES = 8
_CACHE_SETTING = "PGBENCHCTL_CACHE_DIR (for an inventory's host, bench_host_cache_dir)"


class Cache:
    def __init__(self, directory: Path) -> None:
        self.root = directory.absolute() / "builds"
        if not LITERAL.fullmatch(str(self.root.resolve())):
            raise RefusedError(
                f"cannot compile under {directory}: PostgreSQL's makefiles break on such a path",
                f"set {_CACHE_SETTING} to a path with no spaces or special characters",
            )
        self.store = self.root / "pgbenchctl-sources"
        self.downloads = self.root / "pgbenchctl-downloads"
        self.scratch = self.root / "pgbenchctl-scratch"
        self.extension_log = self.root / "pgbenchctl-extension.log"
        # prepare_sweep.yml tells the controller of this file.
        self.progress = self.root / "pgbenchctl-progress.json"

    def prefix(self, key: str) -> Path:
        return self.root / key

    def has(self, key: str) -> bool:
        return (self.prefix(key) / RECORD).exists()

    def keep(self, staged: Path, key: str) -> None:
        """Move a finished install into its place."""
        # This guards against a crash, and keeps the kernel from writing during a measurement.
        programs.run("sync", "--file-system", staged)
        # An interrupted `clean` may have left some files.
        shutil.rmtree(self.prefix(key), ignore_errors=True)
        staged.rename(self.prefix(key))

    def tree(self, key: str) -> Path:
        """Return a work tree's directory. Make room by removing the trees used longest ago."""
        wanted = self.root / f"pgbenchctl-tree-{key}"
        others = [
            path
            for path in self.root.iterdir()
            if re.fullmatch(r"pgbenchctl-tree-\w{9}", path.name) and path != wanted
        ]
        for path in sorted(others, key=lambda path: -path.stat().st_mtime)[_MOST_TREES - 1 :]:
            # It is renamed first, so that half a tree is never found under its name.
            shutil.rmtree(path.rename(self.scratch / path.name))
        return wanted

    def check_room(self, builds: int, trees: int) -> None:
        nearest = next(path for path in (self.root, *self.root.parents) if path.exists())
        needed = builds * _BUILD_BYTES + trees * _TREE_BYTES
        free = shutil.disk_usage(nearest).free
        if needed > free:
            raise RefusedError(
                f"too little disk: compiling needs about {needed / 2**30:.1f} GB, and "
                f"{nearest} has {free / 2**30:.1f} GB free",
                f"run `pgbenchctl clean`, or move the cache with {_CACHE_SETTING}",
            )

    @contextmanager
    def locked(self) -> Iterator[int]:
        """Lock the cache. Yield the descriptor, so that programs that may outlive us inherit it."""
        self.root.mkdir(parents=True, exist_ok=True)
        with (self.root / "pgbenchctl.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(mode=0o700)
            # A compile that was killed has left its progress file.
            self.progress.unlink(missing_ok=True)
            try:
                yield lock.fileno()
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)
