"""This module states what was measured, and how to read the figures."""

from collections.abc import Iterator
from datetime import UTC, datetime

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import LARGE_CHANGE
from pgbenchctl.model.host import Core, HostFacts
from pgbenchctl.model.run import Arm
from pgbenchctl.model.schedule import Schedule, ScheduleChoice
from pgbenchctl.model.units import GB
from pgbenchctl.report.document import Facts, Medium, Paragraph
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import REACH_SIGN
from pgbenchctl.wording import counted, date_text, listed, percent

MARKER = "<<<<"
_SCHEDULES = {
    Schedule.INTERLEAVED: (
        "interleaved, as {}. That measures foreground cost: autovacuum and checkpoints were paused"
    ),
    Schedule.SERIAL: "serially, with nothing overridden, as {}",
    Schedule.STEADY: (
        "in steady state, as {}: one arm at a time, with nothing overridden, over whole "
        "checkpoint cycles"
    ),
}


def _server(arm: Arm) -> str:
    text = _program(arm)
    if arm.extension:
        text += f", with {arm.extension.name} ({arm.extension.sha256[:8]})"
    if arm.relinked_modules:
        text += f", new layouts of {listed(f'{name}.so' for name in arm.relinked_modules)}"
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
    return f"{text}, relinked each round" if arm.relinked else text


def _machine(facts: HostFacts) -> str:
    quota = f" with a quota of {facts.cpu_quota:g}" if facts.cpu_quota else ""
    return (
        f"{facts.cpu or facts.architecture}, {counted(facts.cpus, 'CPU')}{quota}, "
        f"{facts.memory_bytes / GB:.0f} GB, {facts.storage.filesystem} on "
        f"{facts.storage.device}, {facts.os or facts.kernel}"
    )


def _core(core: Core) -> str:
    kind = f", of the {core.kind} kind" if core.kind else ""
    node = "" if core.memory_node is None else f", with the memory of node {core.memory_node}"
    return f"a single client that is pinned runs on CPU {core.cpu}{kind}{node}."


def _facts_of_sources(report: Report) -> Iterator[tuple[str, str]]:
    for number, (arm, source) in enumerate(zip(report.arms, report.inputs, strict=True), start=1):
        parts = [
            arm.version and _server(arm),
            arm.config and f"config {arm.config}",
            source.description,
            f"on {_machine(source.host)}" if source.host else None,
        ]
        yield f"Arm {number}", f"{arm.name}: {', '.join(filter(None, parts))}"


def _stolen_time(report: Report) -> str:
    if not (stolen := report.stolen):
        return (
            "time that others took stays in: the kernel gave no evidence of it for these clients."
        )
    share = stolen.seconds / stolen.timed_seconds
    is_blind = any(host.facts and host.facts.sees_the_hypervisor is False for host in report.hosts)
    others = "other programs" if is_blind else "other programs or a hypervisor"
    text = f"{others} took {share:.2%} of the timed slices, and that is taken out."
    if is_blind:
        text += " The kernel gives no evidence of what the hypervisor took."
    if stolen.unknown_in:
        text += f" It is unknown, and stays in, for {listed(stolen.unknown_in)}."
    return text


def _cached_data(cached_since: dict[str, float]) -> str:
    loads = (
        f"{arm} on {datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC"
        for arm, time in sorted(cached_since.items())
    )
    return f"an earlier run loaded {listed(loads)}. --snapshot-limit 0 loads anew."


def _facts_of_run(context: Context) -> Iterator[tuple[str, str]]:
    report = context.report
    if [host.name for host in report.hosts] not in ([], ["localhost"]):
        for host in report.hosts:
            machine = f": {_machine(host.facts)}" if host.facts else ""
            yield "Host", f"{host.name}, {counted(len(host.rounds), 'round')}{machine}"
    elif report.host:
        yield "Host", _machine(report.host)
    for number, arm in enumerate(report.arms, start=1):
        setup = f", after {arm.setup}" if arm.setup else ""
        yield f"Arm {number}", f"{arm.name}: {_server(arm)}, config {arm.config}{setup}"
    for earlier in report.earlier or ():
        when = f" of {date_text(earlier.created)}" if earlier.created else ""
        yield (
            "Earlier",
            f"the ratios of {listed(earlier.arms)} are from {counted(earlier.rounds, 'round')} "
            f"beside the same base, in the run {earlier.run}{when}.",
        )
    for compiler in dict.fromkeys(arm.compiled.compiler for arm in report.arms if arm.compiled):
        yield "Compiler", compiler
    if context.engine.has_client_program:
        yield "Client", report.client
    kinds: dict[ScheduleChoice, list[str]] = {}
    for kind, choice in report.schedules.items():
        kinds.setdefault(choice, []).append(kind)
    for choice, names in kinds.items():
        how = _SCHEDULES[choice.schedule].format(choice.reason)
        yield "Schedule", f"{' and '.join(names)} ran {how}."
    # Where all cores are alike, it does not matter which it was.
    core = report.host.core if report.host else None
    if core and (core.kind or core.memory_node is not None):
        yield "Core", _core(core)
    if report.cached_since:
        yield "Data", _cached_data(report.cached_since)
    # A run from before the kernel was asked has nothing to say.
    if report.host and "sees_the_hypervisor" in report.host.read_keys:
        yield "Stolen", _stolen_time(report)


def facts(context: Context) -> Facts:
    """Return the facts about the hosts, the arms and the schedule."""
    report = context.report
    items = list(_facts_of_sources(report) if report.inputs else _facts_of_run(context))
    if report.created:
        items.insert(0, ("Compared" if report.inputs else "Date", date_text(report.created)))
    return Facts(items)


def legend(context: Context) -> Paragraph:
    report, units = context.report, context.engine.units(context.report)
    if not report.pairs():
        return Paragraph(
            f"Rates are {units}." if units else context.engine.base_figures(report), "note"
        )
    if context.medium is Medium.WORKBOOK:
        cells = "an empty cell is unknown"
    else:
        cells = f"{MARKER} marks {percent(LARGE_CHANGE)} or more"
    text = (
        f"A ratio above 1 is faster; intervals are 95%; equivalent is within "
        f"{percent(report.margin)}; {cells}. {context.engine.base_figures(report)} "
        "Slower and faster are corrected for the number of tests, so an interval can exclude 1 "
        "without them."
    )
    if any(reach.tests for reach in report.reach) and context.medium is not Medium.WORKBOOK:
        text += f" A test with {REACH_SIGN} runs changed code."
    return Paragraph(text, "note")
