"""This module fills a cluster, first with pgbench's own tables and then by the user's setup."""

import gzip
import os
import re
import subprocess
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path

from pgbenchctl.engines.pgbench.driver import warmup
from pgbenchctl.engines.pgbench.driver.needs import Needs
from pgbenchctl.engines.pgbench.driver.tools import Tools, without_timeouts
from pgbenchctl.model.plan import Plan
from pgbenchctl.model.suite.scripts import Input, ScriptSuite
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.cluster.sql import SqlError
from pgbenchctl.runner.errors import RefusedError, RunError

# Roles and tablespaces belong to the cluster that was dumped, and a subscription would call it.
_NOT_RESTORED = ("owner", "privileges", "tablespaces", "subscriptions", "publications")
_GZIP_MAGIC = b"\x1f\x8b"
_MOST_ERROR_BYTES = 4096
_REWRITTEN_IN_DUMPS = {
    # From 17 on, every dump starts with this, and older servers refuse it.
    b"SET transaction_timeout = 0;\n": b"\n",
    b"CREATE SCHEMA public;\n": b"CREATE SCHEMA IF NOT EXISTS public;\n",
}
_CHECKSUM = "SELECT sum(hashtext(ROW(t.*)::text)) FROM (SELECT * FROM ONLY {} LIMIT 1000) AS t"
# This finds settings that would override the arms' configs.
_OVERRIDES = """
    SELECT name FROM pg_file_settings WHERE sourcefile LIKE '%/postgresql.auto.conf'
    UNION SELECT split_part(setting, '=', 1) FROM pg_db_role_setting, unnest(setconfig) AS setting
    WHERE setrole IN (0, to_regrole(current_user)) AND setting NOT LIKE 'search\\_path=%'"""


def _for_any_version(lines: Iterator[bytes], tools: Tools) -> Iterator[bytes]:
    """Rewrite the lines of a dump that an older server or psql would refuse."""
    # Dumps from August 2025 on start with \restrict and end with \unrestrict.
    old_psql = "\\restrict" not in tools.run("psql", "--help=commands")[1]
    before_data = True
    for line in lines:
        if old_psql and line.startswith(b"\\unrestrict "):
            yield b"\n"
        elif not before_data:
            yield line
        elif old_psql and line.startswith(b"\\restrict "):
            yield b"\n"
        else:
            before_data = not line.startswith((b"COPY ", b"INSERT "))
            yield _REWRITTEN_IN_DUMPS.get(line, line)


class Loader:
    """A Loader holds the user's setup files, and runs them as SQL whatever form they came in."""

    def __init__(self, plan: Plan, suite: ScriptSuite, tools: Tools) -> None:
        """Move the shipped files to where the tools can read them, and note what they need."""
        self._plan = plan
        self._suite = suite
        self._tools = tools
        workspace, inputs = tools.workspace, suite.dataset.inputs
        self._setups = [shipped for shipped in inputs if shipped.kind != "data"]
        for shipped in inputs:
            place = tools.data / shipped.name if shipped.kind == "data" else self._path(shipped)
            (workspace.inputs / shipped.file).rename(place)
            for path in (place, *(place.iterdir() if place.is_dir() else ())):
                workspace.own(path)
        self.needs = Needs()
        for setup in self._setups:
            self.needs.scan(setup.name, self._lines(setup, schema_only=True))

    def _path(self, setup: Input) -> Path:
        return self._tools.directory / setup.file

    def _restored(self, setup: Input, schema_only: bool) -> Generator[bytes, None, None]:
        words = [f"--no-{kind}" for kind in _NOT_RESTORED]
        if schema_only:
            words.append("--schema-only")
        words += ["--file=-", str(self._path(setup))]
        with (self._tools.directory / "pg_restore.log").open("w+b") as errors:
            process = self._tools.spawn("pg_restore", *words, output=subprocess.PIPE, errors=errors)
            with process:
                yield from process.stdout or ()
            if process.returncode:
                problem = os.pread(errors.fileno(), 1000, 0).decode(errors="replace").strip()
                raise RefusedError(
                    f"pg_restore {self._tools.version} cannot read {setup.name}: {problem}",
                    "dump it again, with a pg_dump no newer than the newest arm",
                )

    def _lines(self, setup: Input, *, schema_only: bool = False) -> Generator[bytes, None, None]:
        if setup.kind == "archive":
            yield from self._restored(setup, schema_only)
            return
        with self._path(setup).open("rb") as file:
            try:
                yield from gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == _GZIP_MAGIC else file
            except (OSError, EOFError, zlib.error) as error:
                raise RefusedError(f"cannot read {setup.name}: {error}") from None

    def _run_setup(self, server: Server, setup: Input, settings: dict[str, str]) -> None:
        options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
        options += [f"--set={name}={value}" for name, value in self._suite.variables.items()]
        # With this seed, random() gives every arm the same rows.
        seed = self._plan.random("setup", setup.file).random()
        options += [f"--command=SELECT setseed({seed:.12f})", "--file=-", server.conninfo]
        with (self._tools.directory / "psql.log").open("w+b") as errors:
            process = self._tools.spawn(
                "psql",
                *options,
                output=subprocess.DEVNULL,
                stdin=subprocess.PIPE,
                errors=errors,
                settings=settings,
            )
            # psql stops reading at the first error.
            with suppress(BrokenPipeError), process, closing(self._lines(setup)) as lines:
                assert process.stdin
                process.stdin.writelines(_for_any_version(lines, self._tools))
            if process.wait():
                errors.seek(max(0, errors.seek(0, os.SEEK_END) - _MOST_ERROR_BYTES))
                problem = errors.read().decode(errors="replace")
                problem = problem[max(0, problem.rfind("psql:")) :].strip()
                problem = re.sub(r"^psql:<stdin>:", lambda _: f"{setup.name}, line ", problem)
                hint = "the database starts empty; a dump made with --clean also needs --if-exists"
                raise RunError(problem, hint if "does not exist" in problem else None)

    def load(self, server: Server) -> None:
        settings = without_timeouts(server, running_too=True)
        if scale := self._suite.dataset.scale:
            arguments = ("--initialize", "--quiet", f"--scale={scale}", server.conninfo)
            succeeded, output = self._tools.run("pgbench", *arguments, settings=settings)
            if not succeeded:
                raise RunError(output[-500:])
        for role in sorted(self.needs.roles):
            # The role may exist already, or be a word such as PUBLIC.
            with suppress(SqlError):
                server.query(f"CREATE ROLE {role}")
        for setup in self._setups:
            self._run_setup(server, setup, settings)
        if overridden := [name for (name,) in server.query(_OVERRIDES)]:
            raise RunError(
                f"the setup changes {', '.join(overridden)} for good, over the arms' configs",
                "use --set in place of ALTER SYSTEM, ALTER DATABASE or ALTER ROLE",
            )
        if server.offers_extension("pg_prewarm"):
            server.query(
                "CREATE SCHEMA pgbenchctl_upkeep; "
                "CREATE EXTENSION IF NOT EXISTS pg_prewarm SCHEMA pgbenchctl_upkeep"
            )
        warmup.maintain(server, "VACUUM (ANALYZE)")


def checksums(server: Server) -> dict[str, str]:
    """Hash each table's first rows, where a clock, a uuid or another version's random() shows."""
    server.query("SET synchronize_seqscans = off")
    return {table: server.query(_CHECKSUM.format(table))[0][0] for table in warmup.tables(server)}
