"""The preflight checks the host and starts each arm empty, to refuse bad input before the load."""

import hashlib
import os
import re
from dataclasses import fields, replace
from pathlib import Path

from pgbenchctl.model.host import Core
from pgbenchctl.model.plan import LEFT_OUT, Plan, PlannedArm
from pgbenchctl.model.server import Compiled, ProbedServer, Recipe
from pgbenchctl.model.units import MB
from pgbenchctl.runner import resume
from pgbenchctl.runner.cluster import libraries, sql
from pgbenchctl.runner.cluster.extensions import ready_extension
from pgbenchctl.runner.cluster.link_kits import build_record, differing_modules, why_not_relinked
from pgbenchctl.runner.cluster.server import Server, StartError, complaints, install_conf
from pgbenchctl.runner.driver import Driver
from pgbenchctl.runner.errors import RefusedError, blaming
from pgbenchctl.runner.explain import perf
from pgbenchctl.runner.host import cores
from pgbenchctl.runner.host.capacity import (
    EMPTY_CLUSTER_BYTES,
    Capacity,
    Footprint,
    check_connections,
)
from pgbenchctl.runner.host.facts import host_facts
from pgbenchctl.runner.host.processes import numbers_in
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.strategies import strategy_of

_SETTINGS = "SELECT lower(name), current_setting(name) FROM pg_settings"
_AT_DEFAULT = "SELECT lower(name), setting FROM pg_settings WHERE setting = boot_val"
_LOCALE = """
    SELECT key, value FROM pg_database d, json_each_text(row_to_json(d))
    WHERE datname = current_database() AND key ~ 'collate|ctype|locale|locprovider'"""


def _check_program(workspace: Workspace, arm: PlannedArm) -> None:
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
    return {item.strip(' "') for item in value.split(",")}


def _refusal(arm: PlannedArm, message: str) -> RefusedError:
    """Refuse with the server's message, and say where the settings that it names were set."""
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


def _footprint(workspace: Workspace, arm: PlannedArm, data: Path) -> Footprint:
    """Have the server parse its config, without allocating what that asks for."""
    install_conf(workspace, arm, data)

    def show(name: str) -> str:
        succeeded, output = workspace.run(arm.bindir / "postgres", "-D", data, "-C", name)
        if not succeeded:
            raise _refusal(arm, "\n".join(complaints(output)) or output)
        return output.splitlines()[-1]

    return Footprint(
        arm,
        shared_buffers=int(show("shared_buffers")) * int(show("block_size")),
        max_wal_size=int(show("max_wal_size")) * MB,
        huge_pages=show("huge_pages"),
    )


def _compiled(plan: Plan, arm: PlannedArm) -> Compiled | None:
    if not arm.compiled:
        return None
    record = build_record(arm)
    return Compiled(
        **{part.name: getattr(arm.compiled, part.name) for part in fields(Recipe)},
        seconds=record.seconds,
        incremental=record.incremental,
        installed=record.installed,
        knows_its_modules=bool(record.module_kits),
        not_relinked_because=why_not_relinked(plan, arm),
    )


def _describe(plan: Plan, server: Server, setup_text: str) -> ProbedServer:
    arm = server.arm
    # This needs a session of its own, because the upkeep connection lifts the config's timeouts.
    session = sql.connect(server.conninfo)
    settings = sql.pairs(session, _SETTINGS)
    at_default = sql.pairs(session, _AT_DEFAULT)
    session.finish()
    build = sql.pairs(server.admin, "SELECT * FROM pg_config")
    locale = sql.pairs(server.admin, _LOCALE)
    dotted = [name for name in arm.settings if "." in name and name != LEFT_OUT]
    kits = differing_modules(plan, arm, setup_text).items()
    modules = {Path(path).stem: plan.options.relink and not kit.obstacle for path, kit in kits}
    return ProbedServer(
        version=settings["server_version"],
        banner=server.query("SELECT version()")[0][0],
        binary_sha256=hashlib.sha256((arm.bindir / "postgres").read_bytes()).hexdigest(),
        build={name.lower(): build.get(name) for name in ("CONFIGURE", "CC", "CFLAGS")},
        locale={name: value for name, value in locale.items() if value},
        huge_pages=numbers_in(Path(f"/proc/{server.pid}/status")).get("HugetlbPages", 0) > 0,
        settings=settings,
        # Postgres accepts any name with a dot in it, whether or not a library reads it.
        unused_settings=[name for name in dotted if name not in settings],
        at_default=[name for name in arm.settings if name in at_default] or None,
        compiled=_compiled(plan, arm),
        relinked=not why_not_relinked(plan, arm),
        relinked_modules=[name for name, is_relinked in modules.items() if is_relinked] or None,
        fixed_modules=[name for name, is_relinked in modules.items() if not is_relinked] or None,
        data_from=plan.data_owner(arm).name,
    )


def _probe(driver: Driver, arm: PlannedArm, data: Path) -> ProbedServer:
    """Start the arm, refuse it if it cannot run the plan, and return what it says of itself."""
    log = driver.journal.log_path(arm.id)
    try:
        server = Server(driver.workspace, arm, data, log, {}, tcp_port=driver.tcp_port).connect()
    except StartError as error:
        raise _refusal(arm, error.message) from None
    if rejected := libraries.rejected_values(server.log()):
        raise _refusal(arm, "\n".join(rejected))
    try:
        # Some settings are first looked at when a session starts or a table is made.
        probed = _describe(driver.plan, server, driver.setup_text)
        server.query("BEGIN; CREATE TABLE probe (); ROLLBACK")
    except sql.SqlError as error:
        raise _refusal(arm, error.message) from None
    ready_extension(server, driver.workspace)
    driver.check(server)
    server.shut_down()
    check_connections(driver.plan, arm, int(probed.settings["max_connections"]))
    return probed


def _take_a_core(plan: Plan, workspace: Workspace) -> Core | None:
    """Apply --cpu, and prefer the core's memory. Return the core, or None if nothing is pinned."""
    clients = plan.options.clients
    if 1 not in clients or strategy_of(plan).cumulative:
        return None
    if plan.options.cpu is not None:
        workspace.core = cores.choose(plan.options.cpu, os.sched_getaffinity(0))
    core = workspace.core
    # Several clients run on all nodes, and one node's memory would slow them.
    if core.memory_node is None or max(clients) > 1 or not cores.prefer_memory_of(core.memory_node):
        return replace(core, memory_node=None)
    return core


def check_host(plan: Plan, workspace: Workspace, journal: Journal) -> Capacity:
    """Refuse a host that cannot run the plan at all, and return what it has free."""
    facts = host_facts(workspace.clusters, plan.host, _take_a_core(plan, workspace))
    journal.write("facts.json", facts)
    if plan.earlier:
        resume.check_host(plan.earlier.facts, facts)
    writable, _ = workspace.run("test", "-w", workspace.clusters)
    if not writable:
        raise RefusedError(
            f"the servers' account, {workspace.user}, cannot reach {workspace.clusters.parent}",
            "choose a --work-dir whose parent directories all users may enter (chmod o+x)",
        )
    for arm in plan.arms:
        with blaming(arm):
            _check_program(workspace, arm)
    if plan.explain and plan.explain.perf:
        perf.check(workspace)
    if plan.options.memory_limit:
        workspace.limit_memory(plan.options.memory_limit)
    memory, huge_pages = facts.available_memory_bytes, facts.free_huge_page_bytes
    storage = facts.storage
    capacity = Capacity(plan, memory, huge_pages, storage.free_bytes, storage.mount_point)
    capacity.check_disk(plan.data_bytes + EMPTY_CLUSTER_BYTES)
    return capacity


def check_arm(driver: Driver, capacity: Capacity, arm: PlannedArm) -> Footprint:
    """Refuse an arm that cannot run the plan, and return what it takes from the host."""
    data = driver.workspace.clusters / driver.plan.data_owner(arm).id
    with blaming(arm):
        footprint = _footprint(driver.workspace, arm, data)
        capacity.check_memory(footprint)
        probed = _probe(driver, arm, data)
        if earlier := driver.plan.earlier:
            resume.check_arm(arm, earlier.arms[arm.id], probed)
    driver.journal.write(f"arms/{arm.id}.json", probed)
    return replace(footprint, settings=probed.settings)
