"""This module creates an arm's extension in the empty cluster that all its data starts from."""

from pathlib import Path

from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host.workspace import Workspace


def ready_extension(server: Server, workspace: Workspace) -> None:
    arm = server.arm
    if not (extension := arm.installed_extension):
        return
    # The server might otherwise run a library of the same name that came with it.
    ((libdir,),) = server.query("SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'")
    if extension.libraries and workspace.clusters.resolve() not in Path(libdir).resolve().parents:
        raise RefusedError(
            f"the server of arm {arm.name} cannot be given an extension: it keeps to {libdir}",
            "choose a --work-dir with a shorter path, or compile the server with --build def",
        )
    for name in extension.extensions if arm.loads_extension else ():
        try:
            server.query(
                'CREATE EXTENSION IF NOT EXISTS "{}" CASCADE'.format(name.replace('"', '""'))
            )
        except sql.SqlError as error:
            raise RefusedError(
                f"arm {arm.name} cannot create the extension {name}: {error.message}",
                "correct the extension, or create it yourself in a --setup",
            ) from None
