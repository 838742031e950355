"""This module finds what a script's statements return, in an untimed pass with fixed values."""

import re
import socket
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from pgbenchctl.engines.pgbench.driver.invocation import Invocation, ParsedScript
from pgbenchctl.engines.pgbench.driver.passes.relay import Message, relay
from pgbenchctl.model.sample import Answer
from pgbenchctl.psql.masking import mask
from pgbenchctl.runner.clients.answers import (
    ONE_WAY_TO_PRINT,
    Column,
    Digest,
    Leeway,
    Row,
    leeway_of,
)
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.setups.tools import without_timeouts

# The server reports each change of this setting, so it can tell whose rows follow.
_MARKING = "SET application_name = 'pgbenchctl {}';"
_MARK = b"application_name\0pgbenchctl "
_STORES = re.compile(r"\\[ga]set\b", re.IGNORECASE)
# A column's name is followed by its table, number, type, size, modifier and format.
_FIELD = struct.Struct("!IhIhih")


def _marked(script: ParsedScript) -> tuple[str, dict[int, tuple[str, Leeway]]]:
    """Return the script with a mark before each statement, and by mark its label and leeway."""
    lines, statements, mark, code = [], {}, 0, ""
    # Once a variable may have another value on another arm, all that follows may differ.
    is_determined = True
    for command in script.commands:
        if command.meta == "startpipeline" or not (command.meta or command.in_pipeline):
            mark, code = command.position, ""
            lines.append(_MARKING.format(mark))
        lines.append(command.text)
        if not command.meta:
            code += mask(command.text)
        if not (command.label and command.meta in (None, "endpipeline")):
            continue
        leeway = None if "server_version" in command.text else leeway_of(code)
        if leeway and is_determined:
            statements[mark] = script.prefix + command.label, leeway
        if _STORES.search(code) and (not leeway or leeway.any_rows or leeway.may_tie):
            is_determined = False
    return "\n".join([*lines, ""]), statements


def _columns(body: bytes) -> list[Column]:
    columns, start = [], 2
    while start < len(body):
        end = body.index(b"\0", start)
        _, _, type_oid, *_ = _FIELD.unpack_from(body, end + 1)
        columns.append(Column(body[start:end].decode(errors="replace"), type_oid))
        start = end + 1 + _FIELD.size
    return columns


def _row(body: bytes) -> Row:
    values: list[bytes | None] = []
    start = 2
    while start < len(body):
        length = int.from_bytes(body[start : start + 4], "big", signed=True)
        start += 4 + max(0, length)
        values.append(None if length < 0 else body[start - length : start])
    return values


def _executions(messages: Iterator[Message]) -> Iterator[tuple[int, int, list[Column], list[Row]]]:
    """Yield each execution's mark, its count of rows, and the columns and rows that it returned."""
    mark = 0
    columns: list[Column] = []
    rows: list[Row] = []
    for kind, body in messages:
        if kind == b"S" and body.startswith(_MARK):
            mark = int(body[len(_MARK) : -1])
        elif kind == b"T":
            columns, rows = _columns(body), []
        elif kind == b"D":
            rows.append(_row(body))
        elif kind == b"C":
            count = body[:-1].rpartition(b" ")[2]
            if rows or count.isdigit():
                yield mark, len(rows) or int(count), columns, rows
            rows = []


def _answers_of(
    job: Invocation, script: ParsedScript, server: Server, transactions: int
) -> dict[str, Answer]:
    text, statements = _marked(script)
    digests = {mark: Digest(leeway) for mark, (_, leeway) in statements.items()}
    login, workspace = conninfo_to_dict(server.conninfo), job.tools.workspace
    name = f".s.PGSQL.{login['port']}"
    ours, theirs = workspace.sockets / name, Path(str(login["host"]), name)
    *options, conninfo = job.arguments(server, "answers")
    options += ["-n", f"--transactions={transactions}"]
    options += [f"--file={job.tools.write('answers.sql', text)}@1"]
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(ours))
        listener.listen()
        workspace.own(ours)
        process = job.tools.spawn(
            "pgbench",
            *options,
            make_conninfo(conninfo, host=str(ours.parent)),
            output=subprocess.DEVNULL,
            settings=without_timeouts(server, running_too=True) | ONE_WAY_TO_PRINT,
        )
        for mark, count, columns, rows in _executions(relay(listener, str(theirs), process)):
            if mark in digests:
                digests[mark].add(count, columns, rows)
    ours.unlink()
    # If the script aborts, the timed part says why.
    if process.returncode:
        return {}
    return {label: digests[mark].answer() for mark, (label, _) in statements.items()}


def answers(job: Invocation, server: Server, transactions: int) -> dict[str, Answer]:
    """Run each script so many times on one client, and return the answers by label."""
    return {
        label: answer
        for script in job.scripts
        for label, answer in _answers_of(job, script, server, transactions).items()
    }
