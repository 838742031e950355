"""This module finds the sysbench program, lets it into a server over TCP, and runs it."""

import contextlib
import pkgutil
import random
import re
import resource
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from pgbenchctl.engines.sysbench.driver import output
from pgbenchctl.model.codec import encode
from pgbenchctl.model.options import MeasuringOptions
from pgbenchctl.model.suite.statements import ProtocolStep, ProtocolSuite
from pgbenchctl.runner.cluster.server import LIFT_LIMITS, LOOPBACK, SUPERUSER, Server, complaints
from pgbenchctl.runner.errors import RefusedError, RunError
from pgbenchctl.runner.host.workspace import Workspace

# The kernel gives outgoing connections higher ports, so one of these stays free between starts.
_PORTS = range(25000, 30000)
_LINES_SHOWN = 3


def _as_lua(value: object) -> str:
    """Return a JSON value as Lua."""
    if isinstance(value, dict):
        entries = (f"[{_as_lua(key)}] = {_as_lua(item)}" for key, item in value.items())
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list):
        return "{" + ", ".join(map(_as_lua, value)) + "}"
    if isinstance(value, str):
        plain = (
            chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03}"
            for byte in value.encode()
        )
        return f'"{"".join(plain)}"'
    return str(value).lower()


def _lua_script(suite: ProtocolSuite) -> bytes:
    """Return the Lua that sysbench runs: the suite as data, and our interpreter of it."""
    tests = {step.test.name: step.test for step in suite.steps if isinstance(step, ProtocolStep)}
    data = encode({"dataset": suite.dataset, "tests": tests, "lift_limits": LIFT_LIMITS})
    interpreter = pkgutil.get_data(__package__, "workload.lua") or b""
    return f"WORKLOAD = {_as_lua(data)}\n\n".encode() + interpreter


@dataclass(frozen=True)
class Finished:
    reports: list[output.Statistics]
    cpu_seconds: float


def free_port() -> int:
    for port in random.sample(_PORTS, len(_PORTS)):
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        return port
    raise RefusedError(f"no TCP port from {_PORTS[0]} to {_PORTS[-1]} is free on {LOOPBACK}")


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _failure(printed: str, status: int, logged: str) -> RunError:
    """Return an error that quotes both sysbench and the server's log."""
    problem = "; ".join(output.complaints(printed)[:_LINES_SHOWN])
    if not problem:
        # sysbench crashes when a backend does.
        how = f"by {signal.Signals(-status).name}" if status < 0 else f"with status {status}"
        last = printed.strip().rpartition("\n")[2][:200]
        problem = f"it ended {how}"
        if last and status >= 0:
            problem += f", after printing: {last}"
    # Process ids are taken out, so that a fault that repeats reads as one.
    tail = [re.sub(r"\(PID \d+\) ", "", line)[:200] for line in complaints(logged)]
    grave = [line for line in tail if re.match("ERROR|FATAL|PANIC|.*was terminated", line)]
    shown = list(dict.fromkeys([*grave[:1], *tail[-_LINES_SHOWN:]]))
    log = f"The server's log ends: {'; '.join(shown)}" if shown else "The server logged nothing."
    return RunError(f"sysbench: {problem.rstrip('.')}. {log}")


class Sysbench:
    def __init__(
        self, suite: ProtocolSuite, options: MeasuringOptions, workspace: Workspace
    ) -> None:
        self._workspace = workspace
        rows, tables = suite.dataset.rows, suite.dataset.tables
        self._options = [f"--table-size={rows}", f"--tables={tables}", "--rand-type=uniform"]
        if not options.prepared:
            self._options.append("--db-ps-mode=disable")
        asked = options.sysbench or "sysbench"
        self._program = shutil.which(asked) or asked
        succeeded, printed = workspace.run(self._program, "--version")
        found = re.fullmatch(r"sysbench ([1-9]\S*).*", printed)
        if not (succeeded and found):
            raise RefusedError(
                f"{self._program} is no sysbench 1.0 or later that the servers' account can run: "
                + printed.partition("\n")[0],
                "install Debian's or Ubuntu's, or give --sysbench one that all users may run",
            )
        self.version = found[1]
        self.port = free_port()
        # A password is needed because other users of the host can reach loopback too.
        self._password = secrets.token_hex(16)
        self.script = _lua_script(suite)
        self._directory = workspace.directory("sysbench")
        (self._directory / "workload.lua").write_bytes(self.script)
        workspace.own(self._directory / "workload.lua")

    def admit(self, server: Server) -> None:
        """Let sysbench log in over TCP. The change is on disk, so the cluster's copies have it."""
        verifier = server.admin.encrypt_password(
            self._password.encode(), SUPERUSER.encode(), b"scram-sha-256"
        )
        server.query(f"ALTER ROLE {SUPERUSER} PASSWORD '{verifier.decode()}'")
        (server.data / "pg_hba.conf").write_text(
            f"local all all trust\nhost all {SUPERUSER} {LOOPBACK}/32 scram-sha-256\n"
        )
        server.query("SELECT pg_reload_conf()")

    def _command(self, arguments: list[str]) -> list[str]:
        return [
            *(self._program, "--db-driver=pgsql", f"--pgsql-host={LOOPBACK}"),
            *(f"--pgsql-port={self.port}", f"--pgsql-user={SUPERUSER}", "--pgsql-db=postgres"),
            *(*self._options, *arguments, "./workload.lua", "run"),
        ]

    def run(
        self,
        server: Server,
        arguments: list[str],
        kept: IO[bytes],
        on_line: Callable[[bytes, int], None] = lambda line, pid: None,
    ) -> Finished:
        """Run sysbench, and write the command and its output to `kept`.

        `on_line` is called with each line as it is printed, and with sysbench's pid.
        """
        command, logged_before = self._command(arguments), server.log_size()
        kept.write(f"{shlex.join(command)}\n".encode())
        lines = []
        with self._workspace.spawn(
            command, subprocess.PIPE, cwd=self._directory, variables={"PGPASSWORD": self._password}
        ) as process:
            try:
                for line in process.stdout or ():
                    on_line(line, process.pid)
                    lines.append(line[:1000])
            except BaseException:
                process.kill()
                raise
            finally:
                kept.write(b"".join(lines))
            # sysbench's CPU time joins this total when it is reaped, at the end of the block.
            cpu_before = _children_cpu_seconds()
        printed = b"".join(lines).decode(errors="replace")
        if process.returncode or "FATAL: " in printed or "SQL statistics:" not in printed:
            # Once the server has recovered, any crash is in its log.
            with contextlib.suppress(RunError):
                server.recover()
            raise _failure(printed, process.returncode, server.log(logged_before))
        return Finished(output.reports(printed), _children_cpu_seconds() - cpu_before)
