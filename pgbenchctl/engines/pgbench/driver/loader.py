"""This module fills a cluster, first with pgbench's own tables and then by the user's setup."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import closing, suppress

from pgbenchctl.engines.pgbench.driver import warmup
from pgbenchctl.engines.pgbench.driver.inputs import Inputs
from pgbenchctl.engines.pgbench.driver.tools import Tools, without_timeouts
from pgbenchctl.model.plan import Plan
from pgbenchctl.model.suite.scripts import Input, ScriptSuite
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.cluster.sql import SqlError
from pgbenchctl.runner.errors import RunError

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


def _run_setup(
    server: Server, tools: Tools, inputs: Inputs, setup: Input, own_options: list[str]
) -> None:
    options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", *own_options, "--file=-"]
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
            problem = os.pread(errors.fileno(), 4096, max(0, size - 4096)).decode(errors="replace")
            problem = problem[max(0, problem.rfind("psql:")) :].strip()
            problem = re.sub(r"^psql:<stdin>:", lambda _: f"{setup.name}, line ", problem)
            hint = "the database starts empty; a dump made with --clean also needs --if-exists"
            raise RunError(problem, hint if "does not exist" in problem else None)


def load(
    server: Server, plan: Plan, suite: ScriptSuite, tools: Tools, inputs: Inputs, roles: set[str]
) -> None:
    if scale := suite.dataset.scale:
        settings = without_timeouts(server, running_too=True)
        arguments = ("--initialize", "--quiet", f"--scale={scale}", server.conninfo)
        succeeded, output = tools.run("pgbench", *arguments, settings=settings)
        if not succeeded:
            raise RunError(output[-500:])
    for role in sorted(roles):
        # The role may exist already, or be a word such as PUBLIC.
        with suppress(SqlError):
            server.query(f"CREATE ROLE {role}")
    variables = [f"--set={name}={value}" for name, value in suite.variables.items()]
    for setup in inputs.setups:
        # With this seed, random() gives every arm the same rows.
        seed = f"--command=SELECT setseed({plan.random('setup', setup.file).random():.12f})"
        _run_setup(server, tools, inputs, setup, [*variables, seed])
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
