"""Fills a cluster: pgbench's own tables, then the user's setup."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import closing, suppress

from pgbenchctl.engines.pgbench.driver import warmup
from pgbenchctl.engines.pgbench.driver.inputs import Inputs
from pgbenchctl.engines.pgbench.driver.invocation import without_timeouts
from pgbenchctl.engines.pgbench.driver.tools import Tools
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.cluster.sql import SqlError
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.plan import Json, Plan

_REWRITTEN_IN_DUMPS = {
    # From 17 on, every dump starts with this, and older servers refuse it.
    b"SET transaction_timeout = 0;\n": b"\n",
    b"CREATE SCHEMA public;\n": b"CREATE SCHEMA IF NOT EXISTS public;\n",
}
_ROWS_IN_A_CHECKSUM = 1000
_OVERRIDES = """
    SELECT name FROM pg_file_settings WHERE sourcefile LIKE '%/postgresql.auto.conf'
    UNION SELECT split_part(setting, '=', 1) FROM pg_db_role_setting, unnest(setconfig) AS setting
    WHERE setrole IN (0, to_regrole(current_user)) AND setting NOT LIKE 'search\\_path=%'"""


def _for_any_version(lines: Iterator[bytes], tools: Tools) -> Iterator[bytes]:
    # Dumps from August 2025 on have these two commands, which an older psql lacks.
    knows_them = "\\restrict" in tools.run("psql", "--help=commands")[1]
    unknown = () if knows_them else (b"\\restrict ", b"\\unrestrict ")
    before_data = True
    for line in lines:
        if before_data:
            before_data = not line.startswith((b"COPY ", b"INSERT "))
            yield b"\n" if line.startswith(unknown) else _REWRITTEN_IN_DUMPS.get(line, line)
        else:
            yield b"\n" if line.startswith(unknown[1:]) else line


def _run_setup(plan: Plan, tools: Tools, inputs: Inputs, setup: Json, server: Server) -> None:
    variables = [f"--set={name}={value}" for name, value in plan.suite["variables"].items()]
    # So that random() gives every arm the same rows.
    seeding = f"--command=SELECT setseed({plan.random('setup', setup['file']).random():.12f})"
    options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", *variables, seeding, "--file=-"]
    with (tools.directory / "psql.log").open("w+b") as errors:
        process = tools.spawn(
            "psql",
            *options,
            server.conninfo,
            output=subprocess.DEVNULL,
            stdin=subprocess.PIPE,
            errors=errors,
            settings=without_timeouts(server, running_too=True),
        )
        # psql stops reading at the first error.
        with suppress(BrokenPipeError), process, closing(inputs.lines(setup)) as lines:
            assert process.stdin
            process.stdin.writelines(_for_any_version(lines, tools))
        if process.wait():
            size = os.fstat(errors.fileno()).st_size
            said = os.pread(errors.fileno(), 4096, max(0, size - 4096)).decode(errors="replace")
            said = said[max(0, said.rfind("psql:")) :].strip()
            said = re.sub(r"^psql:<stdin>:", lambda _: f"{setup['name']}, line ", said)
            hint = "the database starts empty; a dump made with --clean also needs --if-exists"
            raise RunError(said, hint if "does not exist" in said else None)


def load(plan: Plan, tools: Tools, inputs: Inputs, roles: set[str], server: Server) -> None:
    if scale := plan.suite["dataset"]["scale"]:
        settings = without_timeouts(server, running_too=True)
        arguments = ("--initialize", "--quiet", f"--scale={scale}", server.conninfo)
        succeeded, output = tools.run("pgbench", *arguments, settings=settings)
        if not succeeded:
            raise RunError(output[-500:])
    for role in sorted(roles):
        # It may exist, or be a word such as PUBLIC.
        with suppress(SqlError):
            server.query(f"CREATE ROLE {role}")
    for setup in inputs.setups:
        _run_setup(plan, tools, inputs, setup, server)
    if overridden := [name for (name,) in server.query(_OVERRIDES)]:
        raise RunError(
            f"the setup changes {', '.join(overridden)} for good, over the arms' configs",
            "use --set in place of ALTER SYSTEM, ALTER DATABASE or ALTER ROLE",
        )
    if server.query("SELECT 1 FROM pg_available_extensions WHERE name = 'pg_prewarm'"):
        server.query(
            "CREATE SCHEMA pgbenchctl_upkeep; "
            "CREATE EXTENSION IF NOT EXISTS pg_prewarm SCHEMA pgbenchctl_upkeep"
        )
    warmup.keep_up(server, "VACUUM (ANALYZE)")


def checksums(server: Server) -> dict[str, str]:
    """Of each table's first rows. A clock, a uuid or another version's random() shows in those."""
    server.query("SET synchronize_seqscans = off")
    return {
        table: server.query(
            "SELECT sum(hashtext(ROW(t.*)::text)) "
            f"FROM (SELECT * FROM ONLY {table} LIMIT {_ROWS_IN_A_CHECKSUM}) AS t"
        )[0][0]
        for table in warmup.tables(server)
    }
