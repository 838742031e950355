"""The sysbench program: finds it, lets it in over TCP, and runs it."""

from __future__ import annotations

import contextlib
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

from pgbenchctl.engines.sysbench.driver import output, script
from pgbenchctl.runner.cluster.server import LOOPBACK, SUPERUSER, Server, complaints
from pgbenchctl.runner.errors import RefusedError, RunError
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.plan import Plan

# Below the range that the kernel gives to outgoing connections, so it stays free between starts.
_PORTS = range(25000, 30000)
_LINES_SHOWN = 3


@dataclass(frozen=True)
class Finished:
    reports: list[output.Statistics]
    cpu_seconds: float


def free_port() -> int:
    for port in random.sample(_PORTS, len(_PORTS)):
        with socket.socket() as trial:
            try:
                trial.bind((LOOPBACK, port))
            except OSError:
                continue
        return port
    raise RefusedError(f"no TCP port from {_PORTS[0]} to {_PORTS[-1]} is free on {LOOPBACK}")


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _failure(printed: str, status: int, logged: str) -> RunError:
    said = output.complaints(printed)[:_LINES_SHOWN]
    if not said:
        # It crashes when a backend does.
        how = f"by {signal.Signals(-status).name}" if status < 0 else f"with status {status}"
        last = printed.strip().rpartition("\n")[2][:200]
        said = [f"it ended {how}" + f", after printing: {last}" * (bool(last) and status >= 0)]
    # Without process ids, so that a fault that repeats reads as one.
    tail = [re.sub(r"\(PID \d+\) ", "", line)[:200] for line in complaints(logged)]
    grave = [line for line in tail if re.match("ERROR|FATAL|PANIC|.*was terminated", line)]
    shown = list(dict.fromkeys([*grave[:1], *tail[-_LINES_SHOWN:]]))
    log = f"The server's log ends: {'; '.join(shown)}" if shown else "The server logged nothing."
    return RunError(f"sysbench: {'; '.join(said).rstrip('.')}. {log}")


class Sysbench:
    def __init__(self, plan: Plan, workspace: Workspace) -> None:
        self._workspace = workspace
        dataset = plan.suite["dataset"]
        self._workload = [f"--table-size={dataset['rows']}", f"--tables={dataset['tables']}"]
        self._workload += ["--rand-type=uniform"] + ["--db-ps-mode=disable"] * (not plan.prepared)
        asked = plan.sysbench or "sysbench"
        self._program = shutil.which(asked) or asked
        succeeded, said = workspace.run(self._program, "--version")
        found = re.fullmatch(r"sysbench ([1-9]\S*).*", said)
        if not (succeeded and found):
            raise RefusedError(
                f"{self._program} is no sysbench 1.0 or later that the servers' account can run: "
                + said.partition("\n")[0],
                "install Debian's or Ubuntu's, or give --sysbench one that all users may run",
            )
        self.version = found[1]
        self.port = free_port()
        # Other users of the host can reach loopback too.
        self._password = secrets.token_hex(16)
        self.script = script.text(plan)
        self._directory = workspace.directory("sysbench")
        (self._directory / "workload.lua").write_bytes(self.script)
        workspace.own(self._directory / "workload.lua")

    def admit(self, server: Server) -> None:
        """It lasts, so copies of this cluster admit us too."""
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
            *(*self._workload, *arguments, "./workload.lua", "run"),
        ]

    def run(
        self,
        server: Server,
        arguments: list[str],
        kept: IO[bytes],
        on_line: Callable[[bytes, int], None] = lambda line, pid: None,
    ) -> Finished:
        """`kept` gets the command and its output."""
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
            cpu_before = _children_cpu_seconds()
        printed = b"".join(lines).decode(errors="replace")
        if process.returncode or "FATAL: " in printed or "SQL statistics:" not in printed:
            # By then, a crash is in the log.
            with contextlib.suppress(RunError):
                server.recover()
            raise _failure(printed, process.returncode, server.log(logged_before))
        return Finished(output.reports(printed), _children_cpu_seconds() - cpu_before)
