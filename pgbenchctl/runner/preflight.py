"""Starts each arm once, empty and exactly as configured, to refuse bad input before the load."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from pgbenchctl.runner.cluster import layouts, sql
from pgbenchctl.runner.cluster.server import Server, StartError, complaints, install_conf
from pgbenchctl.runner.driver import Driver
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host import capacity
from pgbenchctl.runner.host.processes import numbers_in
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.plan import Arm, Json, Plan

_REJECTED_BY_LIBRARY = re.compile(r"^WARNING: .*(invalid|outside the valid|requires a).*")
_TOLD_OF_A_BUILD = (
    *("source", "patches", "compiler", "cflags", "ldflags", "configure"),
    *("key", "modules", "cached"),
)


def check_access(workspace: Workspace, plan: Plan) -> None:
    if not workspace.run("test", "-w", workspace.clusters)[0]:
        raise RefusedError(
            f"the servers' account, {workspace.user}, cannot reach {workspace.clusters.parent}",
            "choose a --work-dir whose parent directories all users may enter (chmod o+x)",
        )
    for arm in plan.arms:
        if not arm.bindir.is_dir():
            raise RefusedError(
                f"the server of arm {arm.name} is no longer in {arm.bindir.parent}",
                "any sweep of the same servers installs it again",
            )
        succeeded, output = workspace.run(arm.bindir / "postgres", "--version")
        if not succeeded:
            who = f" as the user {workspace.user}" if workspace.user else ""
            raise RefusedError(
                f"cannot run the server of arm {arm.name}{who}: {output}",
                "install it where all users may read and run it, such as under /opt",
            )


def _listed(value: str) -> set[str]:
    return {each.strip(' "') for each in value.split(",")}


def _refusal(arm: Arm, message: str) -> RefusedError:
    """The server's message, with the settings that it names traced to where they were set."""
    # Line numbers in the rendered file would only mislead.
    message = re.sub(r' in file "[^"]*" line \d+', "", message)
    message = re.sub(r'\n.*configuration file "[^"]*" contains errors', "", message)
    cause = "\n".join(line for line in message.splitlines() if not line.startswith("HINT")).lower()
    words = set(re.findall(r"[\w.]*\w", cause))
    quoted = set(re.findall(r'"([^"]+)"', message))
    blamed = [
        f"{name} = {setting.value} ({setting.origin})"
        for name, setting in arm.settings.items()
        if name in words
        or (name.endswith(("_libraries", "_method")) and quoted & _listed(setting.value))
    ]
    if not blamed:
        return RefusedError(f"arm {arm.name} did not start. Its server said:\n{message}")
    return RefusedError(
        f"arm {arm.name} rejects {', '.join(blamed)}. Its server said:\n{message}",
        "correct or remove the setting; `arms` in an experiment file gives each arm its own config",
    )


def footprint(workspace: Workspace, arm: Arm, data: Path) -> capacity.Footprint:
    """Have the server parse its config, without allocating what that asks for."""
    install_conf(workspace, arm, data)

    def show(name: str) -> str:
        succeeded, output = workspace.run(arm.bindir / "postgres", "-D", data, "-C", name)
        if not succeeded:
            raise _refusal(arm, "\n".join(complaints(output)) or output)
        return output.splitlines()[-1]

    return capacity.Footprint(
        arm,
        shared_buffers=int(show("shared_buffers")) * int(show("block_size")),
        max_wal_size=int(show("max_wal_size")) * 2**20,
        huge_pages=show("huge_pages"),
    )


def _describe(server: Server) -> Json:
    # A session of its own, because the upkeep connection lifts the config's timeouts.
    session = sql.connect(server.conninfo)
    shown = sql.query(session, "SELECT lower(name), current_setting(name) FROM pg_settings")
    session.finish()
    settings = {name: value for name, value in shown}  # noqa: C416
    build = {name: value for name, value in server.query("SELECT * FROM pg_config")}  # noqa: C416
    database = server.query(
        "SELECT key, value FROM pg_database d, json_each_text(row_to_json(d)) "
        "WHERE datname = current_database() AND key ~ 'collate|ctype|locale|locprovider'"
    )
    arm = server.arm
    return {
        "version": settings["server_version"],
        "binary_sha256": hashlib.sha256((arm.bindir / "postgres").read_bytes()).hexdigest(),
        "build": {name.lower(): build.get(name) for name in ("CONFIGURE", "CC", "CFLAGS")},
        "locale": {name: value for name, value in database if value},
        "huge_pages": numbers_in(Path(f"/proc/{server.pid}/status")).get("HugetlbPages", 0) > 0,
        "settings": settings,
        # Postgres accepts any name with a dot in it, whether or not a library reads it.
        "unused_settings": [name for name in arm.settings if "." in name and name not in settings],
    }


def _provenance(plan: Plan, arm: Arm) -> Json:
    obstacle = layouts.why_not_relinked(plan, arm)
    if not arm.compiled:
        return {"compiled": None, "relinked": False}
    record = layouts.build_record(arm)
    return {
        "compiled": {
            **{key: arm.compiled[key] for key in _TOLD_OF_A_BUILD},
            "seconds": record["seconds"],
            "incremental": record["incremental"],
            "not_relinked_because": obstacle,
        },
        "relinked": not obstacle,
    }


def probe(
    workspace: Workspace, journal: Journal, plan: Plan, driver: Driver, arm: Arm, data: Path
) -> Json:
    try:
        log = journal.log_path(arm.id)
        server = Server(workspace, arm, data, log, {}, tcp_port=driver.tcp_port).connect()
    except StartError as error:
        raise _refusal(arm, error.message) from None
    # A library that is given a bad value only warns, and then uses its default.
    rejected = list(filter(_REJECTED_BY_LIBRARY.match, complaints(server.log())))
    if rejected:
        raise _refusal(arm, "\n".join(dict.fromkeys(rejected)))
    try:
        # Some settings are first looked at when a session starts or a table is made.
        description = _describe(server)
        server.query("BEGIN; CREATE TABLE probe (); ROLLBACK")
    except sql.SqlError as error:
        raise _refusal(arm, error.message) from None
    driver.check(server)
    server.shut_down()

    capacity.check_connections(plan, arm, int(description["settings"]["max_connections"]))
    return description | _provenance(plan, arm)
