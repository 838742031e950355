"""This module states what was measured and how, so that a mail stands alone."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.model.codec import encode
from pgbenchctl.model.host import Core
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.options.declaration import words_of
from pgbenchctl.model.schedule import Schedule, ScheduleChoice
from pgbenchctl.model.suite.queries import CORE
from pgbenchctl.model.suite.setups import OwnSuite
from pgbenchctl.report import commands, titles
from pgbenchctl.report.document import Block, Cell, Heading, Line, Lines, Medium
from pgbenchctl.report.engine import Context
from pgbenchctl.report.sections import servers
from pgbenchctl.wording import counted, date_text, listed, masked

TITLE = "How it was measured"
_SCHEDULES = {
    Schedule.INTERLEAVED: (
        "on all servers in short turns, with autovacuum and checkpoints paused, so the cost of "
        "those is in no figure"
    ),
    Schedule.SERIAL: "on one server at a time, with nothing paused, as {}",
    Schedule.STEADY: (
        "in steady state, on one server at a time: with nothing paused, over whole checkpoint "
        "cycles"
    ),
}
# Other lines say these, or they follow from the others.
_OPTIONS_SAID = {
    *("engine", "suite", "rows", "scale", "rounds", "churn_rows", "rate", "each_setting"),
    *("base", "within", "margin", "snapshot_limit", "slice_ms", "data_seed"),
}
_ALWAYS_DEFINED = ("rows", "scale")
# Less stolen time than this share changes no figure of a mail.
_LEAST_STOLEN = 0.0005


def _core(core: Core) -> str:
    kind = f", of the {core.kind} kind" if core.kind else ""
    node = "" if core.memory_node is None else f", with the memory of node {core.memory_node}"
    return f"a single client that is pinned runs on CPU {core.cpu}{kind}{node}."


def _options(options: RunOptions) -> list[str]:
    usual, values = encode(RunOptions()), encode(options)
    if options.transactions:
        values.pop("seconds", None)
    if options.transactions or options.write_seconds == options.seconds:
        values.pop("write_seconds", None)
    if options.protocol:
        values.pop("prepared", None)
    chosen = {
        key: f"{value:g}" if isinstance(value, float) else value
        for key, value in values.items()
        if key not in _OPTIONS_SAID and value not in (None, usual.get(key))
    }
    return words_of(chosen)


def _variables(context: Context, suite: OwnSuite) -> str:
    """Return each variable that the user's SQL names, with its values. An axis has several."""
    inputs = context.experiment.manifest.inputs.values() if context.experiment else ()
    sql = "\n".join([*suite.own_sql().values(), *(own.text or "" for own in inputs)])
    values: dict[str, list[str]] = {}
    for variant in suite.variants:
        for name, value in variant.variables.items():
            if name not in _ALWAYS_DEFINED or re.search(rf":['\"]?{name}\b", sql):
                values.setdefault(name, []).append(value)
    return ", ".join(
        masked(f":{name}={','.join(dict.fromkeys(own))}") for name, own in values.items()
    )


def _is_much_stolen(report: Report) -> bool:
    stolen = report.stolen
    return bool(stolen and stolen.seconds >= _LEAST_STOLEN * stolen.timed_seconds)


def _stolen_time(report: Report) -> str:
    if not (stolen := report.stolen):
        return (
            "time that others took stays in: the kernel gave no evidence of it for these clients."
        )
    share = stolen.seconds / stolen.timed_seconds
    is_blind = any(host.facts and host.facts.sees_the_hypervisor is False for host in report.hosts)
    others = "other programs" if is_blind else "other programs or a hypervisor"
    text = f"{others} took {share:.2%} of the time, and that is taken out."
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


def _hosts(report: Report) -> Iterator[tuple[str, str]]:
    if [host.name for host in report.hosts] not in ([], ["localhost"]):
        for host in report.hosts:
            machine = f": {servers.machine(host.facts)}" if host.facts else ""
            yield "Host", f"{host.name}, {counted(len(host.rounds), 'round')}{machine}"
    elif report.host:
        yield "Host", servers.machine(report.host)
    # Where all cores are alike, it does not matter which it was.
    core = report.host.core if report.host else None
    if core and (core.kind or core.memory_node is not None):
        yield "Core", _core(core)


def _method(context: Context) -> Iterator[tuple[str, str]]:
    report = context.report
    kinds: dict[ScheduleChoice, list[str]] = {}
    for kind, choice in report.schedules.items():
        kinds.setdefault(choice, []).append(kind)
    for choice, names in kinds.items():
        how = _SCHEDULES[choice.schedule].format(choice.reason)
        yield "Method", f"{' and '.join(names)} ran {how}."
    if times := [f"{drain.value:.2f} s on {drain.arm}" for drain in report.drain if drain.value]:
        yield (
            "Cleanup",
            f"the vacuum and checkpoint after a round's writes took {', '.join(times)}.",
        )
    if report.cached_since:
        yield "Data", _cached_data(report.cached_since)
    # A run from before the kernel was asked has nothing to say.
    was_asked = report.host and "sees_the_hypervisor" in report.host.read_keys
    if was_asked and (context.medium not in Medium.PLAIN or _is_much_stolen(report)):
        yield "Noise", _stolen_time(report)


def _facts_of_run(context: Context, options: RunOptions) -> Iterator[tuple[str, str]]:
    report = context.report
    yield "Workload", titles.title(report, context.engine)
    if isinstance(report.suite, OwnSuite) and options.suite != CORE:
        yield "Variables", _variables(context, report.suite)
    yield from (servers.fact_of(report, index) for index in range(len(report.arms)))
    yield "Settings", servers.common_settings(report)
    for earlier in report.earlier or ():
        when = f" of {date_text(earlier.created)}" if earlier.created else ""
        yield (
            "Earlier",
            f"the changes of {listed(earlier.arms)} are from {counted(earlier.rounds, 'round')} "
            f"beside the same base, in the run {earlier.run}{when}.",
        )
    for compiler in dict.fromkeys(arm.compiled.compiler for arm in report.arms if arm.compiled):
        yield "Compiler", compiler
    if context.engine.has_client_program:
        yield "Client", report.client
    yield from _hosts(report)
    yield from _method(context)


def facts(context: Context) -> Lines:
    """Return the command, and the facts about the workload, the arms, the hosts and the method."""
    report, experiment = context.report, context.experiment
    invocation = experiment.manifest.invocation if experiment else None
    if isinstance(report.options, RunOptions):
        items = list(_facts_of_run(context, report.options))
    else:
        items = [servers.fact_of(report, index) for index in range(len(report.arms))]
    if report.created:
        items.insert(0, ("Compared" if report.inputs else "Date", date_text(report.created)))
    lines = [Line("Command", command=invocation or commands.repeat(context))]
    if isinstance(report.options, RunOptions) and (flags := _options(report.options)):
        lines.append(Line("Options", command=flags))
    return Lines([*lines, *(Line(label, [Cell(text)]) for label, text in items if text)])


def section(context: Context) -> Iterator[Block]:
    # Text and Markdown show no names of sections.
    yield Heading(TITLE, [facts(context)]) if context.medium in Medium.PLAIN else facts(context)
