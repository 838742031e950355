"""This module builds one extension for one server, and puts the result into the cache."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import linkkit, programs
from ..cache import Cache
from ..errors import RefusedError
from ..reach import instrumenting
from ..worktree import compile_failure
from .server import Server

RECORD = "pgbenchctl-extension.json"


@dataclass(frozen=True)
class Extension:
    """An Extension is the source in a tar file, to be built for one server."""

    name: str
    archive: bytes
    server: Server
    is_instrumented: bool

    def _key(self) -> str:
        server = self.server
        return programs.short_key(
            self.archive.hex(),
            server.make(self.is_instrumented),
            programs.sha256(server.bindir / "postgres"),
            programs.text(programs.run(*server.cc, "--version")),
        )

    def _compile(self, source: Path, destination: Path, log: Path, jobs: int) -> None:
        source.mkdir()
        programs.run("tar", "--no-same-owner", "--touch", "-xz", cwd=source, stdin=self.archive)
        make, output = [*self.server.make(self.is_instrumented), f"--jobs={jobs}"], b""
        for words in ([], ["install", f"DESTDIR={destination}"]):
            done = programs.attempt(*make, *words, cwd=source)
            output += done.stdout + done.stderr
            if done.returncode:
                log.write_bytes(output)
                raise compile_failure(self.name, programs.text(output), log)

    def _install(self, destination: Path, mirror: Path) -> dict[str, Any]:
        """Move what the server reads into the mirror, and return the record of that."""
        server = self.server
        for directory in (server.libdir, server.sharedir):
            if (installed := destination / directory.relative_to("/")).is_dir():
                shutil.copytree(installed, server.within(mirror, directory), dirs_exist_ok=True)
        libraries = sorted(server.within(mirror, server.libdir).glob("*.so"))
        controls = sorted(server.within(mirror, server.sharedir).glob("extension/*.control"))
        if not (libraries or controls):
            raise RefusedError(
                f"{self.name} installs neither a library nor a control file",
                "give the directory whose Makefile includes PGXS",
            )
        return {
            "name": self.name,
            "libraries": [path.stem for path in libraries],
            "extensions": [path.stem for path in controls if "--" not in path.stem],
        }

    def _build(self, cache: Cache, key: str, jobs: int) -> None:
        server, scratch = self.server, cache.scratch / key
        source, destination, mirror = scratch / "source", scratch / "install", scratch / "mirror"
        mirror.mkdir(parents=True)
        self._compile(source, destination, cache.extension_log, jobs)
        record = self._install(destination, mirror)
        libraries = [server.within(mirror, server.libdir / f"{n}.so") for n in record["libraries"]]
        if self.is_instrumented:
            prefix = server.within(mirror, server.bindir.parent)
            prefix.mkdir(parents=True, exist_ok=True)
            instrumenting.finish(prefix, "extension", server.cc[0], source, libraries)
        else:
            make = server.make(instrumented=False)
            record["module_kits"] = linkkit.module_kits(
                source, mirror, libraries, make, "extension"
            )
        (mirror / RECORD).write_text(json.dumps(record) + "\n")
        server.fill(mirror)
        cache.keep(mirror, key)

    def installed(self, cache: Cache, jobs: int) -> dict[str, Any]:
        """Build it unless the cache has it, and say where it is. The cache must be locked."""
        key = self._key()
        root = cache.prefix(key)
        if not (cached := (root / RECORD).exists()):
            self._build(cache, key, jobs)
        record = json.loads((root / RECORD).read_bytes())
        return {
            "root": str(root),
            "prefix": str(self.server.within(root, self.server.bindir.parent)),
            "libraries": record["libraries"],
            "extensions": record["extensions"],
            "cached": cached,
        }
