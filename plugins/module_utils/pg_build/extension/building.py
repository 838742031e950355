"""This module builds one extension for one server, and puts the result into the cache."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...bench_common import programs
from ...bench_common.errors import RefusedError
from .. import hashes, linkkit
from ..cache import Cache
from ..reach import instrumenting
from ..worktree import compile_failure
from .server import Server

RECORD = "pgbenchctl-extension.json"
# The installed files are in this folder, by their paths from the server's root.
_FILES = "files"
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


@dataclass(frozen=True)
class Extension:
    """An Extension is the source in a tar file, to be built for one server."""

    name: str
    archive: bytes
    server: Server
    is_instrumented: bool

    def _key(self) -> str:
        server = self.server
        return hashes.short_key(
            self.archive.hex(),
            server.variables,
            server.last_makefile(self.is_instrumented),
            hashes.sha256(server.bindir / "postgres"),
            programs.text(programs.run(*server.cc, "--version")),
        )

    def _unpack(self, source: Path) -> list[str]:
        """Write the source into a new directory, and return the make command that builds it."""
        source.mkdir()
        programs.run("tar", "--no-same-owner", "-xz", cwd=source, stdin=self.archive)
        last = source.with_name("last.mk")
        last.write_text(self.server.last_makefile(self.is_instrumented))
        # A package that was built against an old glibc asks for this header, which has since gone.
        last.with_name("xlocale.h").write_text("#include <locale.h>\n")
        makefile = next(name for name in _MAKEFILES if (source / name).exists())
        return ["make", f"--file={makefile}", f"--file={last}", *self.server.variables]

    def _compile(self, make: list[str], source: Path, destination: Path, log: Path) -> None:
        # The user's own build may have left generated files, which would pass for up to date.
        programs.attempt(*make, "clean", cwd=source)
        output = b""
        for words in ([], ["install", f"DESTDIR={destination}"]):
            done = programs.attempt(*make, *words, cwd=source)
            output += done.stdout + done.stderr
            if done.returncode:
                log.write_bytes(output)
                raise compile_failure(self.name, programs.text(output), log)

    def _copy_installed(self, destination: Path, files: Path) -> tuple[list[Path], list[Path]]:
        """Copy the installed files that a server reads. Return the libraries and control files."""
        libdir, sharedir = self.server.libdir, self.server.sharedir
        targets = {path: files / path.relative_to(self.server.root) for path in (libdir, sharedir)}
        for directory, target in targets.items():
            if (installed := destination / directory.relative_to("/")).is_dir():
                shutil.copytree(installed, target, dirs_exist_ok=True)
        libraries = sorted(targets[libdir].glob("*.so"))
        controls = sorted(targets[sharedir].glob("extension/*.control"))
        if not (libraries or controls):
            raise RefusedError(
                f"{self.name} installs neither a library nor a control file",
                "give the directory whose Makefile includes PGXS",
            )
        return libraries, [path for path in controls if "--" not in path.stem]

    def _build(self, cache: Cache, key: str, jobs: int) -> None:
        scratch = cache.scratch / key
        source, destination, staged = scratch / "source", scratch / "install", scratch / "staged"
        staged.mkdir(parents=True)
        make = self._unpack(source)
        self._compile([*make, f"--jobs={jobs}"], source, destination, cache.extension_log)
        libraries, controls = self._copy_installed(destination, staged / _FILES)
        record: dict[str, object] = {
            "name": self.name,
            "libraries": [path.stem for path in libraries],
            "extensions": [path.stem for path in controls],
        }
        if self.is_instrumented:
            instrumenting.finish(staged, self.server.cc[0], source, libraries)
        else:
            kits = linkkit.module_kits(source, staged, libraries, make)
            record["module_kits"] = {path.removeprefix(f"{_FILES}/"): kits[path] for path in kits}
        (staged / RECORD).write_text(json.dumps(record) + "\n")
        cache.keep(staged, key)

    def installed(self, cache: Cache, jobs: int) -> dict[str, Any]:
        """Build it unless the cache has it, and say where it is. The cache must be locked."""
        key = self._key()
        cached = (cache.prefix(key) / RECORD).exists()
        if not cached:
            self._build(cache, key, jobs)
        record = json.loads((cache.prefix(key) / RECORD).read_bytes())
        return {
            "directory": str(cache.prefix(key)),
            "server_root": str(self.server.root),
            "libraries": record["libraries"],
            "extensions": record["extensions"],
            "cached": cached,
        }
