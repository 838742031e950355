"""The user's setup files as streams of SQL, whatever form they came in."""

from __future__ import annotations

import gzip
import os
import subprocess
import zlib
from collections.abc import Generator
from pathlib import Path

from pgbenchctl.engines.pgbench.driver.tools import Tools
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.plan import Json

# Roles and tablespaces belong to the cluster that was dumped, and a subscription would call it.
_NOT_RESTORED = ("owner", "privileges", "tablespaces", "subscriptions", "publications")


class Inputs:
    def __init__(self, tools: Tools, inputs: list[Json]) -> None:
        self._tools = tools
        self.setups = [each for each in inputs if each["kind"] != "data"]
        workspace = tools.workspace
        for each in inputs:
            place = tools.data / each["name"] if each["kind"] == "data" else self._path(each)
            (workspace.inputs / each["file"]).rename(place)
            for path in (place, *(place.iterdir() if place.is_dir() else ())):
                workspace.own(path)

    def _path(self, setup: Json) -> Path:
        return self._tools.directory / str(setup["file"])

    def _restored(self, setup: Json, *options: str) -> Generator[bytes, None, None]:
        left_out = [f"--no-{kind}" for kind in _NOT_RESTORED]
        with (self._tools.directory / "pg_restore.log").open("w+b") as errors:
            process = self._tools.spawn(
                "pg_restore",
                *(*left_out, *options, "--file=-", str(self._path(setup))),
                output=subprocess.PIPE,
                errors=errors,
            )
            with process:
                yield from process.stdout or ()
            if process.returncode:
                said = os.pread(errors.fileno(), 1000, 0).decode(errors="replace").strip()
                raise RefusedError(
                    f"pg_restore {self._tools.version} cannot read {setup['name']}: {said}",
                    "dump it again, with a pg_dump no newer than the newest arm",
                )

    def lines(self, setup: Json, *, schema_only: bool = False) -> Generator[bytes, None, None]:
        if setup["kind"] == "archive":
            yield from self._restored(setup, *["--schema-only"] * schema_only)
            return
        with self._path(setup).open("rb") as file:
            try:
                yield from gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            except (OSError, EOFError, zlib.error) as error:
                raise RefusedError(f"cannot read {setup['name']}: {error}") from None
