"""A server of one's own, for what cannot be seen through a whole sweep."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.support import open_directory
from pgbenchctl.runner.cluster import snapshots
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.plan import Arm


@contextmanager
def open_workspace() -> Iterator[Workspace]:
    with open_directory() as directory:
        workspace = Workspace(directory, "pgbenchctl" if os.geteuid() == 0 else None)
        try:
            yield workspace
        finally:
            workspace.remove()


@contextmanager
def running_server(
    workspace: Workspace, prefix: Path, conf: str, tcp_port: int | None = None, name: str = "data"
) -> Iterator[Server]:
    directory, data = workspace.clusters.parent, workspace.clusters / name
    (directory / "arm.conf").write_text(conf)
    arm = Arm("arm", "arm", prefix / "bin", (), directory / "arm.conf", {}, 0)
    snapshots.initdb(workspace, arm, data)
    server = Server(workspace, arm, data, directory / "log", {}, tcp_port=tcp_port).connect()
    try:
        yield server
    finally:
        server.discard()
