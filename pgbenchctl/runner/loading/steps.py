"""A step takes stopped clusters to their next snapshot. Several arms can take it side by side."""

import os
import re
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pgbenchctl.model.plan import Plan, PlannedArm, own_scripts, own_setups
from pgbenchctl.model.suite.base import SnapshotName
from pgbenchctl.runner.clients import process
from pgbenchctl.runner.cluster import libraries
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Driver, Prepared
from pgbenchctl.runner.errors import RunError, blaming
from pgbenchctl.runner.host.capacity import LOADING_WAL_BYTES

# The load is not measured, and must leave the same data whatever the config.
_LOAD_SETTINGS = {
    "autovacuum": "off",
    "fsync": "off",
    "full_page_writes": "off",
    "log_statement": "none",
    "max_wal_size": f"{LOADING_WAL_BYTES}B",
    "synchronous_commit": "on",
}
_READS_SETTINGS = re.compile(r"current_setting|pg_settings|\bshow\s", re.IGNORECASE)


def load_overrides(plan: Plan, setup_text: str) -> dict[str, str]:
    """Return the settings of the load. A setup that reads settings must see each arm's own."""
    if not _READS_SETTINGS.search(setup_text):
        return _LOAD_SETTINGS
    shown = set(re.findall(r"(?:'|\bshow\s+)(\w+)", setup_text.lower()))
    shown.update(*(arm.differing_settings(plan.arms[0]) for arm in plan.arms))
    return {name: value for name, value in _LOAD_SETTINGS.items() if name not in shown}


def dotted_settings(plan: Plan) -> set[str]:
    """Return the settings of any arm that only a library, or the user's SQL, can give a meaning."""
    if not (own_scripts(plan.suite) or own_setups(plan.suite)):
        return set()
    return {name for arm in plan.arms for name in arm.settings if "." in name}


@dataclass(frozen=True)
class _Work:
    """_Work is one arm's part of a step."""

    driver: Driver
    server: Server
    snapshot: SnapshotName

    def run(self) -> Prepared:
        driver, arm = self.driver, self.server.arm
        scripts = "\n".join(own_scripts(driver.plan.suite).values())
        with blaming(arm):
            try:
                prepared = driver.prepare(self.server, self.snapshot)
                if names := dotted_settings(driver.plan):
                    used = libraries.settings_in_use(self.server, names, scripts, driver.setup_text)
                    prepared = replace(prepared, settings_in_use=used)
            except RunError as error:
                message = f"loading arm {arm.name} failed: {error.message}"
                raise RunError(message, error.hint) from None
        return prepared

    def run_on(self, cores: list[int]) -> Prepared:
        os.sched_setaffinity(0, cores)
        return self.run()


def _side_by_side(works: list[_Work]) -> list[Prepared]:
    """Run each in a process of its own, since making rows keeps Python busy."""
    cores = sorted(os.sched_getaffinity(0))
    with ExitStack() as held:
        processes = []
        for place, work in enumerate(works):
            processes.append(
                held.enter_context(closing(process.ClientProcess(partial(replace, work))))
            )
            processes[-1].begin(_Work.run_on, cores[place :: len(works)])
        return process.results(processes)


def take_step(
    driver: Driver, clusters: list[tuple[PlannedArm, Path]], snapshot: SnapshotName
) -> list[Prepared]:
    """Take these arms' clusters to the snapshot. There must be a core for each."""
    journal, overrides = driver.journal, load_overrides(driver.plan, driver.setup_text)
    servers = [
        Server(driver.workspace, arm, data, journal.log_path(arm.id), overrides)
        for arm, data in clusters
    ]
    for server in servers:
        with blaming(server.arm):
            server.connect()
    works = [_Work(driver, server, snapshot) for server in servers]
    watched = journal.board.posted(None, 0, {own.arm.name: own.conninfo for own in servers})
    with watched if own_setups(driver.plan.suite) else nullcontext():
        prepared = _side_by_side(works) if len(works) > 1 else [works[0].run()]
    for server in servers:
        with blaming(server.arm):
            server.shut_down()
    return prepared
