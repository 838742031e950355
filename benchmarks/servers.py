"""This module starts a single server, for what cannot be seen through a whole sweep."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict

from benchmarks.support import open_directory
from pgbenchctl.model.plan import PlannedArm
from pgbenchctl.runner.cluster import snapshots
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.host.workspace import Workspace


@contextmanager
def open_workspace() -> Iterator[Workspace]:
    with open_directory() as directory:
        workspace = Workspace(directory / "plan", "pgbenchctl" if os.geteuid() == 0 else None)
        workspace.configs.mkdir(parents=True)
        try:
            yield workspace
        finally:
            workspace.remove()


@contextmanager
def running_server(
    workspace: Workspace, prefix: Path, conf: str, tcp_port: int | None = None, name: str = "data"
) -> Iterator[Server]:
    directory, data = workspace.clusters.parent, workspace.clusters / name
    (workspace.configs / f"{name}.conf").write_text(conf)
    arm = PlannedArm(id=name, name="arm", server="", initdb_args=(), twin=0, bindir=prefix / "bin")
    snapshots.initdb(workspace, [arm])
    server = Server(workspace, arm, data, directory / "log", {}, tcp_port=tcp_port).connect()
    try:
        yield server
    finally:
        server.discard()


def require_sysbench() -> None:
    if not shutil.which("sysbench"):
        raise SystemExit("this benchmark needs sysbench: apt-get install sysbench")


def point_select(server: Server, rows: int, *arguments: str) -> str:
    """Run sysbench's own oltp_point_select, and return its output."""
    login = conninfo_to_dict(server.conninfo)
    command = [
        *("sysbench", "oltp_point_select", "--db-driver=pgsql", f"--pgsql-db={login['dbname']}"),
        *(f"--pgsql-{name}={login[name]}" for name in ("host", "port", "user")),
        *(f"--table-size={rows}", "--rand-type=uniform", *arguments),
    ]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout
