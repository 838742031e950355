"""This check finds what differs between two compiled arms' sources, but was not measured."""

from collections.abc import Iterator

from pgbenchctl.analysis.differences import differ_in_code, modules_differ, same_server_code
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.verdicts import Finding, never_cleared, never_equivalent
from pgbenchctl.model.run import Arm
from pgbenchctl.model.server import Compiled
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import listed

# A change to these is meant to show in a client's rate, and a change to the server may rest on it.
_MEASURING_CLIENTS = {"libpq", "pgbench"}
_ONE_CLIENT = "Only servers are compared, never the client programs that come with them"


def _may_load_modules(arms: tuple[Arm, Arm], runs_scripts: bool) -> bool:
    settings = (setting for arm in arms for setting in arm.settings.items())
    return runs_scripts or any(value for name, value in settings if name.endswith("_libraries"))


def _differing_clients(ours: Compiled, theirs: Compiled) -> list[str]:
    known = ours.clients.keys() & theirs.clients.keys()
    return sorted(name for name in known if ours.clients[name] != theirs.clients[name])


def _what_never_ran(ours: Compiled, theirs: Compiled) -> str:
    """Say where the sources differ, given that the servers run the same code."""
    if modules_differ(ours, theirs):
        return "They differ in loadable modules, which only a script or a preload would run"
    if clients := _differing_clients(ours, theirs):
        return f"They differ in {listed(clients)}. {_ONE_CLIENT}"
    return "They differ in clients, tests, comments or code that this build leaves out"


def _client_patches(draft: Report, index: int, base_index: int) -> Iterator[RunWarning]:
    """Warn of the patches to client code that only one of two arms has."""
    builds = draft.arms[index].compiled, draft.arms[base_index].compiled
    ours, theirs = (build.client_changes if build else [] for build in builds)
    changes = [change for change in ours + theirs if (change in ours) != (change in theirs)]
    if not changes:
        return
    said = "; ".join(f"{change.name} changes {listed(change.clients)}" for change in changes)
    name, code = draft.arms[index].name, WarningCode.PATCH_NOT_REACHED
    message = f"Part of what sets {name} apart was not measured: {said}. {_ONE_CLIENT}"
    # A patch to the server often teaches psql or pg_dump about itself, and works without them.
    if all(change.server and _MEASURING_CLIENTS.isdisjoint(change.clients) for change in changes):
        yield RunWarning(code, f"{message}, so the verdicts are of the change to the server.")
    else:
        message += f", so {name} is nowhere called equivalent."
        yield Finding(code, message, never_cleared(draft, index))


def _same_extension(draft: Report, index: int, base_index: int) -> Iterator[Finding]:
    ours, theirs = draft.arms[index].extension, draft.arms[base_index].extension
    if ours and theirs and ours.sha256 == theirs.sha256 and ours.name != theirs.name:
        yield Finding(
            WarningCode.SAME_BUILD,
            f"{theirs.name} and {ours.name} have the same files, so nothing is called equivalent.",
            never_equivalent(draft, index),
        )


def _module_layout(arm: Arm, base: Arm, runs_scripts: bool) -> Iterator[RunWarning]:
    arms, ours, theirs = (arm, base), arm.compiled, base.compiled
    fixed = [name for own in arms for name in own.fixed_modules or ()]
    # A build of an earlier release does not say which of its modules differ, and relinks none.
    if ours and theirs and not (ours.knows_its_modules and theirs.knows_its_modules):
        may_matter = modules_differ(ours, theirs) and _may_load_modules(arms, runs_scripts)
        fixed += ["PL/pgSQL or contrib"] if may_matter else []
    if fixed and differ_in_code(arm, base):
        yield RunWarning(
            WarningCode.MODULE_LAYOUT,
            f"{base.name} and {arm.name} differ in loadable modules whose code layout was fixed: "
            f"in {listed(fixed)}, up to about 2% of a change may be code layout.",
        )


def _differ_in_nothing_that_runs(
    draft: Report, index: int, base_index: int, runs_scripts: bool
) -> bool:
    arms, reach = (draft.arms[index], draft.arms[base_index]), draft.reach_of(index)
    ours, theirs = (arm.compiled for arm in arms)
    if not (ours and theirs and same_server_code(*arms)):
        return False
    if not modules_differ(ours, theirs):
        return True
    # The reach says more of a module than this check can.
    return not (_may_load_modules(arms, runs_scripts) or (reach and reach.functions))


def check_pair(
    draft: Report, index: int, base_index: int, runs_scripts: bool
) -> Iterator[RunWarning]:
    arm, base = draft.arms[index], draft.arms[base_index]
    ours, theirs = arm.compiled, base.compiled
    yield from _same_extension(draft, index, base_index)
    yield from _module_layout(arm, base, runs_scripts)
    if not (ours and theirs):
        yield from _client_patches(draft, index, base_index)
        return
    asked_alike = (ours.source, ours.patches) == (theirs.source, theirs.patches)
    # An extension is then what sets them apart, and its reach says whether it ran.
    asked_alike |= arm.extension != base.extension
    names = f"{base.name} and {arm.name}"
    if ours.key == theirs.key and not asked_alike:
        yield Finding(
            WarningCode.SAME_BUILD,
            f"{names} differ in no file that is compiled: they are one build, so nothing is "
            "called equivalent.",
            never_equivalent(draft, index),
        )
        return
    if _differ_in_nothing_that_runs(draft, index, base_index, runs_scripts) and not asked_alike:
        yield Finding(
            WarningCode.PATCH_NOT_REACHED,
            f"{names} ran the same server code, so nothing is called equivalent. "
            f"{_what_never_ran(ours, theirs)}.",
            never_cleared(draft, index),
        )
        return
    clients = sorted(_MEASURING_CLIENTS.intersection(_differing_clients(ours, theirs)))
    if of_patches := list(_client_patches(draft, index, base_index)):
        yield from of_patches
    # Any two releases differ in their clients, and whoever compares them asks about the servers.
    elif clients and arm.version == base.version:
        yield RunWarning(
            WarningCode.PATCH_NOT_REACHED,
            f"{names} also differ in {listed(clients)}. {_ONE_CLIENT}, so the verdicts leave "
            "that out.",
        )
