"""This module starts, questions and stops one postmaster."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from psycopg.conninfo import make_conninfo
from psycopg.pq.abc import PGconn

from pgbenchctl.model.plan import PlannedArm
from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.cluster.marks import Marks, marking
from pgbenchctl.runner.cluster.mirrors import usual_program
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host.workspace import Workspace

SUPERUSER = "pgbenchctl"
ARM_CONF = "arm.conf"
LOOPBACK = "127.0.0.1"
# Unless the clients use TCP, this port only names the socket file.
PORT = 45432
_START_TIMEOUT_SECONDS = 300
_RELOAD_SECONDS = 1
# The published configs allow half an hour of WAL between checkpoints.
_RECOVERY_TIMEOUT_SECONDS = 3600
_LOG_BYTES_PER_START = 256 * 1024
_MOST_LOGGED_MINUTES = 64
_COMPLAINT = re.compile(r"\b(FATAL|PANIC|ERROR|WARNING|DETAIL|HINT|LOG):  (.*)")
_ROUTINE = re.compile(r"starting PostgreSQL|listening on|database system (is|was) |checkpoint ")
# Our own upkeep is not subject to limits that the config sets for the workload.
LIFT_LIMITS = """
    SELECT set_config(name, CASE name WHEN 'temp_file_limit' THEN '-1' ELSE '0' END, false)
    FROM pg_settings WHERE name IN ('statement_timeout', 'transaction_timeout', 'lock_timeout',
                                    'idle_session_timeout', 'temp_file_limit')"""
# A dump's search_path may name only schemas that are yet to be loaded.
_FIND_A_SCHEMA = "SELECT set_config('search_path', 'public', false) WHERE current_schema() IS NULL"
_CONFIG_LOADED = "SELECT pg_conf_load_time()"


class StartError(RunError):
    """The server did not come up. The message is its own."""


def complaints(log: str) -> list[str]:
    """Return the lines of a server log that say what is wrong, without their prefixes."""
    found = _COMPLAINT.findall(log)
    return [f"{level}: {text}" for level, text in found if not _ROUTINE.search(text)]


def install_conf(workspace: Workspace, arm: PlannedArm, data: Path, added_lines: str = "") -> None:
    rendered = (workspace.configs / f"{arm.id}.conf").read_bytes()
    (data / ARM_CONF).write_bytes(rendered + added_lines.encode())
    workspace.own(data / ARM_CONF)


def _preloads(arm: PlannedArm, overrides: dict[str, str]) -> dict[str, str]:
    """Return the setting that adds the libraries of the arm's extension to those of its config."""
    if not (arm.loads_extension and arm.installed_extension):
        return {}
    name = "shared_preload_libraries"
    libraries = [(arm.values | overrides).get(name), *arm.installed_extension.libraries]
    return {name: ",".join(filter(None, libraries))}


class Server:
    def __init__(
        self,
        workspace: Workspace,
        arm: PlannedArm,
        data: Path,
        log: Path,
        overrides: dict[str, str],
        program: Path | None = None,
        tcp_port: int | None = None,
        marks: Marks | None = None,
    ) -> None:
        """Launch the server without waiting for it. `program` replaces the arm's own binary."""
        self.arm = arm
        self.marks = marks
        self.devices, self.core = workspace.devices, workspace.core
        self._log = log
        port = tcp_port or PORT
        sockets = workspace.sockets / data.name
        sockets.mkdir(mode=0o700, exist_ok=True)
        workspace.own(sockets)
        self.conninfo = make_conninfo(
            host=str(sockets), port=port, user=SUPERUSER, dbname="postgres"
        )
        # The command line beats every file, so no config can open the server to others.
        settings = {
            **overrides,
            **_preloads(arm, overrides),
            "listen_addresses": LOOPBACK if tcp_port else "",
            "port": str(port),
            "unix_socket_directories": str(sockets),
            "unix_socket_permissions": "0700",
        }
        install_conf(workspace, arm, data)
        options = [f"--{name}={value}" for name, value in settings.items()]
        program = program or usual_program(workspace, arm)
        self._command: list[str | Path] = [program, "-D", data, *options]
        self._workspace = workspace
        self.data = data
        self._launch()

    def _launch(self) -> None:
        with self._log.open("ab") as output:
            self._log_start = output.tell()
            variables = self.marks.variables if self.marks else None
            self._process = self._workspace.spawn(
                self._command, output, variables=variables, limited=True
            )
        self._launched = time.monotonic()
        self.pid = self._process.pid

    def restart(self) -> None:
        """Stop cleanly and start again on the same data, with empty shared buffers."""
        self.shut_down()
        self._launch()
        self.connect()

    def connect(self) -> Server:
        """Wait for the start to finish, and open the connection for our own upkeep."""
        try:
            self._await_ready()
            self.admin = self.upkeep_connection()
        except RunError as error:
            self._end(signal.SIGQUIT)
            log = self.log()
            raise StartError("\n".join(complaints(log)) or log or str(error)) from None
        return self

    def upkeep_connection(self) -> PGconn:
        options = "client_encoding=UTF8 options='-c statement_timeout=0'"
        connection = sql.connect(f"{self.conninfo} {options}")
        sql.query(connection, f"{LIFT_LIMITS}; {_FIND_A_SCHEMA}")
        return connection

    def recover(self) -> None:
        """Wait until the server answers and has no TCP client, after what may have been a crash.

        A client sees its backend die before the postmaster does, so an answer alone proves nothing.
        A crashed backend stays listed until the server has started over.
        """
        deadline = time.monotonic() + _RECOVERY_TIMEOUT_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                if not self.query("SELECT 1 FROM pg_stat_activity WHERE client_addr IS NOT NULL"):
                    return
            except sql.SqlError:
                with contextlib.suppress(sql.SqlError):
                    self.admin = self.upkeep_connection()
            time.sleep(0.1)
        raise RunError("the server did not recover")

    def _await_ready(self) -> None:
        pid_file = self.data / "postmaster.pid"
        deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(FileNotFoundError):
                if pid_file.read_text(errors="replace").split()[-1:] == ["ready"]:
                    return
            time.sleep(0.005)
        raise RunError("the server did not become ready")

    @property
    def version_number(self) -> int:
        return self.admin.server_version

    def query(self, statement: str) -> list[list[str]]:
        with marking([self.marks], on=False):
            return sql.query(self.admin, statement)

    def _reload(self, added_lines: str) -> None:
        """Have the server read the arm's config again, with these lines, and wait until it has."""
        install_conf(self._workspace, self.arm, self.data, added_lines)
        loaded = self.query(_CONFIG_LOADED)
        self.query("SELECT pg_reload_conf()")
        # A server that finds fault with a file on a reload keeps all the values that it has.
        deadline = time.monotonic() + _RELOAD_SECONDS
        while self.query(_CONFIG_LOADED) == loaded and time.monotonic() < deadline:
            time.sleep(0.001)

    @contextlib.contextmanager
    def reloaded_with(self, name: str, value: str) -> Iterator[None]:
        """Override a setting of the whole server during the block."""
        self._reload(f"\n{name} = {value}\n")
        yield
        self._reload("")

    def offers_extension(self, name: str) -> bool:
        return bool(self.query(f"SELECT 1 FROM pg_available_extensions WHERE name = '{name}'"))

    def database_bytes(self) -> int:
        return int(self.query("SELECT pg_database_size(current_database())")[0][0])

    def log_size(self) -> int:
        return self._log.stat().st_size

    def log(self, since: int = 0) -> str:
        """Return the end of the log since this start, or since it had the given size."""
        with self._log.open("rb") as file:
            file.seek(max(self._log_start, since, self.log_size() - _LOG_BYTES_PER_START // 2))
            return file.read().decode(errors="replace")

    def shut_down(self) -> None:
        """Stop cleanly, leaving a data directory that can be copied."""
        self.admin.finish()
        if self._end(signal.SIGINT) != 0:
            problem = f"arm {self.arm.name} did not shut down cleanly"
            raise RunError("\n".join([problem, *complaints(self.log())[-5:]]))

    def discard(self) -> None:
        """Stop at once, with no checkpoint."""
        self._end(signal.SIGQUIT)

    def _end(self, signal_number: int) -> int:
        self._process.send_signal(signal_number)
        status = self._process.wait()
        # A config that logs every statement would otherwise fill the disk and the run directory.
        minutes = min(_MOST_LOGGED_MINUTES, 1 + int(time.monotonic() - self._launched) // 60)
        if self.log_size() - self._log_start > _LOG_BYTES_PER_START * 2 * minutes:
            tail = self.log()
            os.truncate(self._log, self._log_start + _LOG_BYTES_PER_START * minutes)
            with self._log.open("a", encoding="utf-8") as file:
                file.write(f"\n[pgbenchctl cut the middle of this start's log]\n{tail}")
        return status
