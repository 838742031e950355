"""A work tree stays configured and compiled, so that a similar source compiles only what differs.

A stale object would have us measure the wrong code. So whatever make does not track reliably
gets a tree of its own or loses its objects, and a tree that was interrupted is thrown away.
"""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from ..bench_common import programs
from ..bench_common.errors import RefusedError, TaskError
from . import hashes
from .cache import Cache
from .progress import Progress
from .store import Store

_BUILD_SYSTEM = re.compile(
    r"configure|GNUmakefile\.in|config/.*|src/(template|makefiles)/.*|src/Makefile\..*"
    r"|src/include/[^/]*\.in|src/.*\.mk(?<!nls\.mk)|src/(backend|common|include|tools)/.*\.p[lm]"
)
_MAKEFILE = re.compile(r"(GNUmakefile|Makefile.*|.*\.mk(?<!nls\.mk))")
_NEVER_A_HIDDEN_DEPENDENCY = re.compile(
    r"doc/.*|(contrib|src/(backend|bin|interfaces|pl|test))/.*\.c"
)
_COMPILED = re.compile(
    r"(contrib|src/(?!test/|pl/pl(perl|python)|.*/(test|jit/llvm)/))[^.]*\.[cyl]"
)
# make does not know which headers LLVM's bitcode depends on.
_BITCODE = ".bc"
# With this rpath, each program finds its libraries beside it, so the install can be moved.
MAKE = ("make", "rpathdir=$$ORIGIN/../lib")
_CUT_SHORT = r"\] (Killed|Terminated|Interrupt|Hangup)|signal terminated program|No space left"
_SERVER_SOURCE = re.compile(r"src/backend/.*\.c")
SERVER = "src/backend/postgres"
_BY_PRODUCT = re.compile(r"src/backend/.*(\.o|\.Po|/objfiles\.txt)")
_FEW_FILES = 10
_ERROR = re.compile(r"\berror\b:|undefined reference|multiple definition|\bERROR\b|No rule to make")


def _has_hidden_dependencies(product: Path) -> bool:
    """Tell if make knows only some of the files that the product is made from.

    The server's copy of an object in src/common or src/port tracks only the headers of the
    clients' copy. The generators behind the stamps read headers that their rules leave out.
    Programs and shared libraries do not track the static libraries that they link.
    """
    if product.is_symlink():
        return False
    return product.name.endswith(("_srv.o", "_shlib.o", "-stamp")) or os.access(product, os.X_OK)


def compile_failure(name: str, output: str, log: Path) -> TaskError:
    lines = output.splitlines()
    errors = [line[:300] for line in lines if _ERROR.search(line) and len(line) < 1000]
    shown = errors[:8] or [line[:300] for line in lines[-8:]]
    return TaskError("\n".join([f"{name} does not compile:", *shown]), f"the whole log is {log}")


class WorkTree:
    def __init__(
        self,
        cache: Cache,
        store: Store,
        lock: int,
        tools: str,
        tree: str,
        variables: Sequence[str] = (),
    ) -> None:
        """The variables are for make."""
        self._make = (*MAKE, *variables)
        self._store = store
        self._lock = lock
        self._tree = tree
        files = store.entries(tree)
        self._files = set(files)
        build_system = {path: each for path, each in files.items() if _BUILD_SYSTEM.fullmatch(path)}
        self._directory = cache.tree(hashes.short_key(tools, build_system))
        self.source = self._directory / "postgresql"
        self._log = self._directory / "build.log"
        # This file names the checked-out tree. It is absent while that, or an object, is in doubt.
        self._state = self._directory / "state"
        # This file lists what configure made, which no makefile would make again.
        self._configured = self._directory / "configured.json"
        # This file has the tree and the key of the last build that was installed from here.
        self._installed = self._directory / "installed.json"
        self.reused = False
        self.progress = Progress(cache.progress, self._log)

    def _products(self, directory: Path) -> set[str]:
        """Return all files below the directory that are not part of the source."""
        # pathlib would take a second for the whole tree.
        start = len(str(self.source)) + 1
        found = set()
        for parent, directories, files in os.walk(directory):
            links = [name for name in directories if Path(parent, name).is_symlink()]
            found |= {f"{parent}/{name}"[start:] for name in files + links}
        return found - self._files

    def _checked_out(self) -> str:
        """Return the tree that is checked out, or an empty string if that is in doubt."""
        return self._state.read_text() if self._state.exists() else ""

    def _run_logged(self, *command: str) -> tuple[bool, str]:
        """Run a command in the tree. Return whether it succeeded, and its output."""
        with self._log.open("ab") as log:
            start = log.tell()
            status = subprocess.run(
                command,
                cwd=self.source,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**programs.environment(), "TMPDIR": str(self._store.scratch)},
                pass_fds=[self._lock],
                check=False,
            ).returncode
        if status < 0:
            raise TaskError(f"{command[0]} was killed by signal {-status}")
        return status == 0, programs.text(self._log.read_bytes()[start:])

    def _configure_afresh(self, configure: list[str], name: str) -> None:
        self.reused = False
        shutil.rmtree(self._directory, ignore_errors=True)
        self._directory.mkdir(mode=0o700)
        self.source.mkdir()
        self._store.check_out(self._tree, self.source)
        # All files get one time, so that a tarball's generated file is not older than its input.
        now = time.time() - 1
        for path in self._files:
            os.utime(self.source / path, (now, now), follow_symlinks=False)
        succeeded, output = self._run_logged("sh", "./configure", *configure)
        if not succeeded:
            start = output.rfind("configure: error")
            complaint = output[start:][:800] if start >= 0 else output[-800:]
            raise RefusedError(
                f"configure failed for {name}:\n{complaint}",
                f"install what it asks for, or change the options; see {self.source}/config.log",
            )
        self._configured.write_text(json.dumps(sorted(self._products(self.source))))
        self.progress.expect(sum(bool(_COMPILED.fullmatch(path)) for path in self._files))

    def _update(self, previous: str) -> None:
        self.reused = True
        self._log.unlink(missing_ok=True)
        changed = self._store.changed(previous, self._tree)
        for path in changed:
            file = self.source / path
            if file.is_dir() and not file.is_symlink():
                shutil.rmtree(file)
            elif file.parent.is_dir():
                file.unlink(missing_ok=True)
        remaining = [path for path in changed if path in self._files]
        self._store.check_out(self._tree, self.source, remaining)
        products = self._products(self.source)
        self.progress.expect(self._count_dependants(changed, products))
        self._outdate_products(changed, products)

    def _count_dependants(self, changed: list[str], products: set[str]) -> int:
        """Return about how many objects are made from these files."""
        if all(path.endswith(".c") for path in changed):
            return len(changed)
        names = {Path(path).name for path in changed}
        files = (self.source / path for path in products if path.endswith(".Po"))
        listings = (file.read_text(errors="replace") for file in files)
        return sum(not names.isdisjoint(re.split(r"[/\s]", listing)) for listing in listings)

    def _outdate_products(self, changed: list[str], products: set[str]) -> None:
        """Delete or backdate the products that depend on these files without make knowing it."""
        # A makefile can change the flags of everything below it, and those of its generators.
        configured = set(json.loads(self._configured.read_text()))
        for makefile in (Path(path) for path in changed if _MAKEFILE.fullmatch(Path(path).name)):
            for product in self._products(self.source / makefile.parent) - configured:
                (self.source / product).unlink()
                products.discard(product)
        stale = [self.source / path for path in products if path.endswith(_BITCODE)]
        if not all(map(_NEVER_A_HIDDEN_DEPENDENCY.fullmatch, changed)):
            stale += filter(
                _has_hidden_dependencies, (self.source / path for path in products - configured)
            )
        for file in stale:
            # Under .SECONDARY, make would not remake a deleted file while its library is there.
            os.utime(file, (1, 1))

    def needs_little_compiling(self) -> bool:
        """Tell if the kept tree differs from the wanted one in only a few C files."""
        previous = self._checked_out()
        if not (previous and self._store.has(previous)):
            return False
        changed = self._store.changed(previous, self._tree)
        return len(changed) <= _FEW_FILES and all(path.endswith(".c") for path in changed)

    def compile(self, configure: list[str], jobs: int, name: str) -> None:
        previous = self._checked_out()
        self._state.unlink(missing_ok=True)
        if previous and self._store.has(previous):
            self._update(previous)
        else:
            self._configure_afresh(configure, name)
        make = (*self._make, f"--jobs={jobs}")
        succeeded, output = self._run_logged(*make)
        if not succeeded and self.reused and "No rule to make" in output:
            # The old tree's dependency files name a source that has moved.
            self._configure_afresh(configure, name)
            succeeded, output = self._run_logged(*make)
        if succeeded:
            # A module that a draft patch breaks only matters to a sweep that needs it.
            output += self._run_logged(*make, "--keep-going", "--directory=contrib")[1]
        # An error in the source leaves the tree sound; a compiler that was cut short may not.
        if not re.search(_CUT_SHORT, output):
            programs.run("sync", "--file-system", self.source)
            self._state.write_text(self._tree)
        if not succeeded:
            raise compile_failure(name, output, self._log)

    def install(self, destination: Path, jobs: int, name: str) -> None:
        state = self._checked_out()
        self._state.unlink(missing_ok=True)
        make = (*self._make, f"--jobs={jobs}", f"DESTDIR={destination}", "install")
        # The warm-up needs pg_prewarm, so all arms must have it.
        for directory in (".", "contrib/pg_prewarm"):
            succeeded, output = self._run_logged(*make, f"--directory={directory}")
            if not succeeded:
                self._state.write_text(state)
                raise compile_failure(name, output, self._log)
        self._run_logged(*make, "--keep-going", "--directory=contrib")
        self._state.write_text(state)

    def note_installed(self, key: str) -> None:
        self._installed.write_text(json.dumps([self._tree, key]))

    def server_only_change(self) -> tuple[str, list[Path]] | None:
        """Return the last install's key and the objects made since, if only the server is new.

        This goes by what make has really written, so any other product rules it out.
        """
        try:
            tree, key = json.loads(self._installed.read_bytes())
        except (OSError, ValueError):
            return None
        if not all(map(_SERVER_SOURCE.fullmatch, self._store.changed(tree, self._tree))):
            return None
        since = self._installed.stat().st_mtime_ns
        made = set()
        for path in self._products(self.source):
            if os.lstat(f"{self.source}/{path}").st_mtime_ns > since:
                made.add(path)
        if not all(map(_BY_PRODUCT.fullmatch, made - {SERVER})):
            return None
        return key, [self.source / path for path in made if path.endswith(".o")]
