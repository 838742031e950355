"""This module reads the user's setup files as streams of SQL, whatever form they came in."""

import gzip
import os
import subprocess
import zlib
from collections.abc import Generator
from pathlib import Path

from pgbenchctl.engines.pgbench.driver.tools import Tools
from pgbenchctl.model.suite.scripts import Input
from pgbenchctl.runner.errors import RefusedError

# Roles and tablespaces belong to the cluster that was dumped, and a subscription would call it.
_NOT_RESTORED = ("owner", "privileges", "tablespaces", "subscriptions", "publications")
_GZIP_MAGIC = b"\x1f\x8b"


class Inputs:
    def __init__(self, tools: Tools, inputs: tuple[Input, ...]) -> None:
        """Move the shipped files to where the tools can read them."""
        self._tools = tools
        self.setups = [shipped for shipped in inputs if shipped.kind != "data"]
        workspace = tools.workspace
        for shipped in inputs:
            place = tools.data / shipped.name if shipped.kind == "data" else self._path(shipped)
            (workspace.inputs / shipped.file).rename(place)
            for path in (place, *(place.iterdir() if place.is_dir() else ())):
                workspace.own(path)

    def _path(self, setup: Input) -> Path:
        return self._tools.directory / setup.file

    def _restored(self, setup: Input, schema_only: bool) -> Generator[bytes, None, None]:
        options = [f"--no-{kind}" for kind in _NOT_RESTORED]
        if schema_only:
            options.append("--schema-only")
        with (self._tools.directory / "pg_restore.log").open("w+b") as errors:
            process = self._tools.spawn(
                "pg_restore",
                *(*options, "--file=-", self._path(setup)),
                output=subprocess.PIPE,
                errors=errors,
            )
            with process:
                yield from process.stdout or ()
            if process.returncode:
                problem = os.pread(errors.fileno(), 1000, 0).decode(errors="replace").strip()
                raise RefusedError(
                    f"pg_restore {self._tools.version} cannot read {setup.name}: {problem}",
                    "dump it again, with a pg_dump no newer than the newest arm",
                )

    def lines(self, setup: Input, *, schema_only: bool = False) -> Generator[bytes, None, None]:
        if setup.kind == "archive":
            yield from self._restored(setup, schema_only)
            return
        with self._path(setup).open("rb") as file:
            try:
                yield from gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == _GZIP_MAGIC else file
            except (OSError, EOFError, zlib.error) as error:
                raise RefusedError(f"cannot read {setup.name}: {error}") from None
