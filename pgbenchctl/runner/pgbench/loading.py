"""Fills a cluster: pgbench's own tables, then the user's setup."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import closing, suppress

from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.pgbench import warmup
from pgbenchctl.runner.pgbench.inputs import Inputs
from pgbenchctl.runner.pgbench.invocation import without_timeouts
from pgbenchctl.runner.pgbench.tools import Tools
from pgbenchctl.runner.plan import Json, Plan
from pgbenchctl.runner.server import Server
from pgbenchctl.runner.sql import SqlError

# From 17 on, every dump starts with this, and older servers refuse it.
_TOO_NEW = b"SET transaction_timeout = 0;"
_LINES_OF_HEADER = 30


def _for_any_version(lines: Iterator[bytes]) -> Iterator[bytes]:
    for _, line in zip(range(_LINES_OF_HEADER), lines, strict=False):
        yield b"\n" if line.strip() == _TOO_NEW else line
    yield from lines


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
            process.stdin.writelines(_for_any_version(lines))
        if process.wait():
            size = os.fstat(errors.fileno()).st_size
            said = os.pread(errors.fileno(), 4096, max(0, size - 4096)).decode(errors="replace")
            said = said[max(0, said.rfind("psql:")) :].strip()
            raise RunError(re.sub(r"^psql:<stdin>:", lambda _: f"{setup['name']}, line ", said))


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
    if server.query("SELECT 1 FROM pg_available_extensions WHERE name = 'pg_prewarm'"):
        server.query(
            "CREATE SCHEMA pgbenchctl_upkeep; "
            "CREATE EXTENSION IF NOT EXISTS pg_prewarm SCHEMA pgbenchctl_upkeep"
        )
    warmup.keep_up(server, "VACUUM (ANALYZE)")
