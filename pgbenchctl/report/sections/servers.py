"""These functions describe the servers of a report: their builds, settings and machines."""

from pgbenchctl.analysis.differences import asked_differences
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.model.host import HostFacts
from pgbenchctl.model.plan import LEFT_OUT
from pgbenchctl.model.run import Arm
from pgbenchctl.model.units import GB
from pgbenchctl.wording import counted, listed, masked


def _server(arm: Arm) -> str:
    text = _program(arm)
    if arm.extension:
        text += f", with {arm.extension.name} ({arm.extension.sha256[:8]})"
    if arm.relinked_modules:
        modules = listed(f"{name}.so" for name in arm.relinked_modules)
        text += f", with a new code layout of {modules} in each round"
    return text


def _program(arm: Arm) -> str:
    text = f"PostgreSQL {arm.version}"
    if not (compiled := arm.compiled):
        return text
    if compiled.source.commit:
        text += f" at {compiled.source.commit[:10]}"
    if compiled.source.uncommitted_changes:
        text += " with uncommitted changes"
    text += "".join(f" + {patch.name} ({patch.sha256[:8]})" for patch in compiled.patches)
    text += f", {compiled.cflags or 'default flags'}"
    return f"{text}, with a new code layout in each round" if arm.relinked else text


def machine(facts: HostFacts) -> str:
    quota = f" with a quota of {facts.cpu_quota:g}" if facts.cpu_quota else ""
    return (
        f"{facts.cpu or facts.architecture}, {counted(facts.cpus, 'CPU')}{quota}, "
        f"{facts.memory_bytes / GB:.0f} GB, {facts.storage.filesystem} on "
        f"{facts.storage.device}, {facts.os or facts.kernel}"
    )


def _assignment(arm: Arm, name: str) -> str:
    """Return the server's own value. A library's or an application's setting may hold a secret."""
    if name not in arm.settings:
        return name
    text = f"{name}={arm.settings[name] or '(empty)'}"
    return masked(text) if "." in name else text


def _differing(report: Report) -> list[str]:
    pairs = ((report.arms[index], report.arms[base]) for index, base in report.pairs())
    return sorted({name for pair in pairs for name in asked_differences(*pair)})


def fact_of(report: Report, index: int) -> tuple[str, str]:
    """Return an arm's label, and what sets it apart from the others."""
    arm, parts = report.arms[index], []
    if arm.version:
        parts.append(_server(arm))
    if arm.config and arm.config.partition(" ")[0] != "default" and arm.config not in arm.name:
        parts.append(f"config {arm.config}")
    if arm.setup:
        parts.append(f"after {arm.setup}")
    if report.inputs:
        source = report.inputs[index]
        parts += [source.description, f"on {machine(source.host)}" if source.host else ""]
    text = ", ".join(filter(None, parts))
    # A name such as work_mem=64MB says it already.
    said = {word.partition("=")[0] for word in arm.name.split()}
    own = [name for name in _differing(report) if name in arm.settings and name not in said]
    if own and not arm.alone:
        text += f"; {', '.join(_assignment(arm, name) for name in own)}"
    name = f"{arm.name}, the base" if index in report.families() else arm.name
    if text == f"PostgreSQL {arm.name}":
        return f"Server {index + 1}", f"PostgreSQL {name}"
    return f"Server {index + 1}", f"{name}: {text}"


def common_settings(report: Report) -> str:
    """Return the settings that the arms share, and that are not as PostgreSQL has them built in."""
    said, names = {*_differing(report), LEFT_OUT}, set[str]()
    for arm in report.arms:
        names |= arm.requested.keys() - {*(arm.at_default or ())}
        if arm.settings.get("data_checksums") == "on":
            names.add("data_checksums")
    # A setting that only one version has is shown as that version has it.
    owners = {
        name: next((own for own in report.arms if name in own.settings), report.arms[0])
        for name in names
    }
    return ", ".join(_assignment(owners[name], name) for name in sorted(names - said))
