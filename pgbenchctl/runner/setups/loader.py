"""This module fills a cluster, first with pgbench's own tables and then by the user's setup."""

import gzip
import hashlib
import os
import random
import re
import subprocess
import tempfile
import time
import zlib
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from pathlib import Path

from pgbenchctl.model.plan import Plan, PlannedArm
from pgbenchctl.model.suite.setups import Input, OwnSuite, Variant
from pgbenchctl.psql.databases import BENCH_DATABASE
from pgbenchctl.psql.pieces import Kind, Piece, pieces
from pgbenchctl.psql.rewriting import Rewriter
from pgbenchctl.psql.survey import Survey, lines_of
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.cluster.sql import SqlError
from pgbenchctl.runner.driver import Prepared
from pgbenchctl.runner.errors import RefusedError, RunError
from pgbenchctl.runner.setups import tables
from pgbenchctl.runner.setups.needs import Needs
from pgbenchctl.runner.setups.surroundings import reaches_out
from pgbenchctl.runner.setups.tools import Tools, without_timeouts

# Roles and tablespaces belong to the cluster that was dumped, and a subscription would call it.
_NOT_RESTORED = ("owner", "privileges", "tablespaces", "subscriptions", "publications")
_GZIP_MAGIC = b"\x1f\x8b"
_MOST_ERROR_BYTES = 4096
_REMOVAL = re.compile(r"(alter\b[^;]*\b)?drop\b", re.IGNORECASE)
# This gives a hash of the rows, a slash, and a hash of their order. An empty table gives nothing.
_CHECKSUM = """
    SELECT sum(hash) || '/' || sum(hash * place) FROM (
        SELECT hashtext(ROW(t.*)::text) AS hash, row_number() OVER () AS place
        FROM (SELECT * FROM ONLY {} LIMIT 1000) AS t) AS hashes"""
# This finds settings that would override the arms' configs.
_OVERRIDES = """
    SELECT name FROM pg_file_settings WHERE sourcefile LIKE '%/postgresql.auto.conf'
    UNION SELECT split_part(setting, '=', 1) FROM pg_db_role_setting, unnest(setconfig) AS setting
    WHERE setrole IN (0, to_regrole(current_user)) AND setting NOT LIKE 'search\\_path=%'"""


def _hint(problem: str, statement: Piece | None) -> str | None:
    """Return advice on an error of psql, if it shows what the mistake was."""
    if re.search(r'relation "(public\.)?pgbench_\w+" does not exist', problem):
        return "add --scale N, and pgbench's own tables are made before the setup runs"
    if re.search(r'relation "pgbench_\w+" already exists', problem):
        return (
            "pgbench's own tables were made first: leave --scale out, or have the setup drop them"
        )
    if "does not exist" in problem and statement and _REMOVAL.match(statement.masked):
        if statement.from_dump:
            return "the database starts empty, so a dump made with --clean also needs --if-exists"
        return "the database starts empty, so write DROP ... IF EXISTS"
    if re.search(r'role "[^"]*" does not exist', problem):
        return "create the role in the setup, or in another --setup before it"
    if re.search(r"(relation|schema|type) \S+ does not exist", problem):
        return "the database starts empty: give the --setup that creates it before this one"
    return None


def _checksums(server: Server) -> dict[str, str]:
    """Hash each table's first rows, where a clock, a uuid or another version's random() shows."""
    server.query("SET synchronize_seqscans = off")
    return {table: server.query(_CHECKSUM.format(table))[0][0] for table in tables.names(server)}


def _digest(path: Path) -> str:
    """Return a hash of a file, or of the files of a directory."""
    digest = hashlib.sha256()
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        with file.open("rb") as opened:
            while chunk := opened.read(2**20):
                digest.update(chunk)
    return digest.hexdigest()


class TestSetupError(RunError):
    """A test's own setup failed. The other tests have data of their own, and can still run."""


class Loader:
    """A Loader holds the user's setup files, and runs them as SQL whatever form they came in."""

    def __init__(self, plan: Plan, suite: OwnSuite, tools: Tools) -> None:
        """Move the shipped files to where the tools can read them, and note what they need."""
        self._plan = plan
        self._suite = suite
        self._tools = tools
        workspace, inputs = tools.workspace, suite.dataset.inputs
        self._setups = {shipped.file: shipped for shipped in inputs if shipped.kind != "data"}
        self._data_files = {shipped.name for shipped in inputs if shipped.kind == "data"}
        self._digests = {own.file: _digest(workspace.inputs / own.file) for own in inputs}
        self._reaches_out = False
        for shipped in inputs:
            place = tools.data / shipped.name if shipped.kind == "data" else self._path(shipped)
            (workspace.inputs / shipped.file).rename(place)
            for path in (place, *(place.iterdir() if place.is_dir() else ())):
                workspace.own(path)
        self.needs = Needs()
        self._survey = Survey(suite.variables, self._data_lines, observer=self._observe)
        for setup in self._setups.values():
            # No arm is refused for what only another arm or a single test needs.
            needs = self.needs if setup.common else Needs(roles=self.needs.roles)
            needs.scan(setup.name, self._lines(setup, schema_only=True))
            self._survey.read(setup.name, self._lines(setup, schema_only=True))
        for name in sorted(self._survey.included):
            self._rewrite_included(name)

    def _observe(self, piece: Piece, _file: str) -> None:
        self._reaches_out = self._reaches_out or reaches_out(piece, self._data_files)

    def recipe(self, arm: PlannedArm, variant: Variant) -> object:
        """Return all that shapes this arm's load of the variant, or None if that is unknown."""
        if self._reaches_out:
            return None
        dataset, own = self._suite.dataset, (*variant.setups, *arm.setups)
        run = [shipped for shipped in dataset.inputs if shipped.common or shipped.file in own]
        # A default or a trigger of a dump may read the date, which no comparison of arms shows.
        day = time.strftime("%F") if run else None
        files = [(shipped, self._digests[shipped.file]) for shipped in run]
        return (
            files,
            variant,
            own,
            dataset.settled,
            sorted(self.needs.roles),
            self._tools.version,
            day,
        )

    def _data_lines(self, name: str) -> Iterable[bytes] | None:
        return lines_of(self._tools.data / name) if name in self._data_files else None

    def _rewriter(self, *stream: str) -> Rewriter:
        return Rewriter(
            self._survey.databases,
            self._suite.dataset.settled,
            random.Random(self._plan.data_stream("setup", *stream)),
            knows_restrict="\\restrict" in self._tools.run("psql", "--help=commands")[1],
        )

    def _rewrite_included(self, name: str) -> None:
        """Rewrite our copy of a file that psql opens by itself, and that may be a dump."""
        self.needs.scan(name, lines_of(self._tools.data / name))
        rewritten = self._tools.directory / "included"
        with rewritten.open("wb") as file:
            file.writelines(self._rewriter(name).rewritten(lines_of(self._tools.data / name)))
        self._tools.workspace.own(rewritten)
        rewritten.replace(self._tools.data / name)

    def _path(self, setup: Input) -> Path:
        return self._tools.directory / setup.file

    def _restored(self, setup: Input, schema_only: bool) -> Generator[bytes, None, None]:
        words = [f"--no-{kind}" for kind in _NOT_RESTORED]
        if schema_only:
            words.append("--schema-only")
        words += ["--file=-", str(self._path(setup))]
        with tempfile.TemporaryFile(dir=self._tools.directory) as errors:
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

    def _run_setup(self, server: Server, setup: Input, variant: Variant) -> None:
        options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
        options += [f"--set={name}={value}" for name, value in variant.variables.items()]
        rewriter = self._rewriter(setup.file)
        options += [f"--command={rewriter.seeding()}", "--file=-", server.conninfo]
        with tempfile.TemporaryFile(dir=self._tools.directory) as errors:
            process = self._tools.spawn(
                "psql",
                *options,
                output=subprocess.DEVNULL,
                stdin=subprocess.PIPE,
                errors=errors,
                settings=without_timeouts(server, running_too=True),
            )
            # psql stops reading at the first error.
            with suppress(BrokenPipeError), process, closing(self._lines(setup)) as lines:
                assert process.stdin
                process.stdin.writelines(rewriter.rewritten(lines))
            if process.wait():
                errors.seek(max(0, errors.seek(0, os.SEEK_END) - _MOST_ERROR_BYTES))
                problem = errors.read().decode(errors="replace")
                problem = problem[max(0, problem.rfind("psql:")) :].strip()
                raise self._failure(setup, problem)

    def _failure(self, setup: Input, problem: str) -> RunError:
        found = re.match(r"psql:(.*?):(\d+): ", problem)
        if not found:
            return RunError(problem)
        name, line, problem = found[1], int(found[2]), problem[found.end() :]
        lines = self._data_lines(name) or self._lines(setup)
        # psql names the line on which the statement ends.
        failed = (piece for piece in pieces(lines) if piece.kind is Kind.SQL)
        statement = next((one for one in failed if one.line_at(len(one.text)) >= line), None)
        name = setup.name if name == "<stdin>" else name
        return RunError(f"{name}, line {line}: {problem}", _hint(problem, statement))

    def _make_roles_and_tables(self, server: Server, scale: int | None) -> None:
        for role in sorted(self.needs.roles):
            # The role may exist already, or be a word such as PUBLIC.
            with suppress(SqlError):
                server.query(f"CREATE ROLE {role}")
        if scale:
            arguments = ("--initialize", "--quiet", f"--scale={scale}", server.conninfo)
            settings = without_timeouts(server, running_too=True)
            succeeded, output = self._tools.run("pgbench", *arguments, settings=settings)
            if not succeeded:
                raise RunError(output[-500:])

    def _run_common_setups(self, server: Server, variant: Variant) -> None:
        # The arm's config has the search_path that the setups end with, not their first.
        has_path = "search_path" in server.arm.settings
        if has_path:
            server.query(f'ALTER DATABASE {BENCH_DATABASE} SET search_path = "$user", public')
        self._make_roles_and_tables(server, variant.scale)
        for setup in self._setups.values():
            if setup.common:
                self._run_setup(server, setup, variant)
        if has_path:
            server.query(f"ALTER DATABASE {BENCH_DATABASE} RESET search_path")

    def load(self, server: Server, variant: Variant) -> Prepared:
        """Load the variant. Its tables' checksums are from before the arm's own setups."""
        self._run_common_setups(server, variant)
        try:
            for file in variant.setups:
                self._run_setup(server, self._setups[file], variant)
        except RunError as error:
            raise TestSetupError(error.message, error.hint) from None
        checksums = _checksums(server)
        for file in server.arm.setups:
            self._run_setup(server, self._setups[file], variant)
        self._settle(server)
        return Prepared(checksums, server.database_bytes())

    def _settle(self, server: Server) -> None:
        if overridden := [name for (name,) in server.query(_OVERRIDES)]:
            raise RunError(
                f"the setup changes {', '.join(overridden)} for good, over the arms' configs",
                "use --set or --config; only a plain ALTER DATABASE near the start of a setup is "
                "adopted",
            )
        if server.offers_extension("pg_prewarm"):
            server.query(
                "CREATE SCHEMA pgbenchctl_upkeep; "
                "CREATE EXTENSION IF NOT EXISTS pg_prewarm SCHEMA pgbenchctl_upkeep"
            )
        # VACUUM cannot mark a page all-visible while the commit of its rows is not yet flushed.
        server.query("CHECKPOINT")
        tables.vacuum(server)
