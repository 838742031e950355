"""What the text and Markdown reports both say around their tables."""

from collections.abc import Iterator
from typing import Any

from pgbenchctl.analysis.model import LARGE_CHANGE, Report
from pgbenchctl.analysis.summary import workload_name, workload_variants
from pgbenchctl.model.codec import encode
from pgbenchctl.model.run import Arm
from pgbenchctl.report.content import MARKER
from pgbenchctl.wording import counted, listed, percent

_MOST_STATEMENTS_TOLD = 5


def heading(report: Report) -> str:
    if report.inputs:
        return f"{'PROVISIONAL ' * report.provisional}Saved results of {report.client}"
    options = report.options
    details = [counted(len(report.rounds), "round"), *workload_variants(options)]
    if options.get("scale"):
        details.insert(0, f"scale {options['scale']}")
    elif options["rows"]:
        in_tables = options.get("engine") not in ("pgbench", "insert")
        tables = f"{counted(options['tables'], 'table')} of " * in_tables
        details.insert(0, tables + counted(options["rows"], "row"))
    return f"{'PROVISIONAL ' * report.provisional}{workload_name(report)}: {', '.join(details)}"


def _origin(arm: Arm) -> str:
    if not (compiled := encode(arm.compiled)):
        return ""
    source = compiled["source"]
    text = f" at {source['commit'][:10]}" if source["commit"] else ""
    text += " with uncommitted changes" * source["uncommitted_changes"]
    text += "".join(f" + {patch['name']} ({patch['sha256'][:8]})" for patch in compiled["patches"])
    flags = compiled["cflags"] or "default flags"
    return f"{text}, {flags}" + ", relinked each round" * arm.relinked


def _hardware(facts: dict[str, Any]) -> str:
    storage = facts["storage"]
    return (
        f"{facts['cpu'] or facts['architecture']}, {counted(facts['cpus'], 'CPU')}, "
        f"{facts['memory_bytes'] / 2**30:.0f} GB, {storage.get('filesystem')} on "
        f"{storage.get('device')}, {facts['os'] or facts['kernel']}"
    )


def _inputs(report: Report) -> Iterator[tuple[str, str]]:
    for number, (arm, each) in enumerate(zip(report.arms, report.inputs, strict=True), start=1):
        facts = [
            arm.version and f"PostgreSQL {arm.version}{_origin(arm)}",
            arm.config and f"config {arm.config}",
            each.description + (f", on {_hardware(each.host)}" if each.host else ""),
        ]
        yield f"Arm {number}", f"{arm.name}: {', '.join(filter(None, facts))}"


def setup(report: Report) -> Iterator[tuple[str, str]]:
    """Labelled facts about the hosts, the arms and the schedule."""
    if report.inputs:
        yield from _inputs(report)
        return
    if [host.name for host in report.hosts] not in ([], ["localhost"]):
        for host in report.hosts:
            hardware = f": {_hardware(host.facts)}" if host.facts else ""
            yield "Host", f"{host.name}, {counted(len(host.rounds), 'round')}{hardware}"
    elif report.host:
        yield "Host", _hardware(report.host)
    for number, arm in enumerate(report.arms, start=1):
        yield (
            f"Arm {number}",
            f"{arm.name}: PostgreSQL {arm.version}{_origin(arm)}, config {arm.config}",
        )
    for compiler in dict.fromkeys(arm.compiled["compiler"] for arm in report.arms if arm.compiled):
        yield "Compiler", compiler
    if report.client != "native":
        yield "Client", report.client
    kinds: dict[tuple[str, str], list[str]] = {}
    for kind, choice in report.schedules.items():
        kinds.setdefault((choice["schedule"], choice["reason"]), []).append(kind)
    for (schedule, reason), names in kinds.items():
        how = (
            "interleaved, as {}. That measures foreground cost: autovacuum and checkpoints "
            "were paused"
            if schedule == "interleaved"
            else "serially, with nothing overridden, as {}"
        )
        yield "Schedule", f"{' and '.join(names)} ran {how.format(reason)}."


def legend(report: Report) -> str:
    rates = "queries/s" + "".join({", rows/s for scan" for t in report.tests if t.unit == "rows/s"})
    if report.tests[0].unit == "transactions/s":
        rates = "transactions/s"
    if report.inputs:
        units = {test.unit for test in report.tests}
        rates = " or ".join(unit for unit in ("queries/s", "transactions/s") if unit in units)
        scans = "rows/s" + " per client" * any(test.per_client for test in report.tests)
        rates = ", ".join(filter(None, [rates, f"{scans} for scan" * ("rows/s" in units)]))
    if any(test.unit == "inserts/s" for test in report.tests):
        rates = "rows/s for the l. steps, and else in queries/s"
    if not report.pairs():
        return f"Rates are {rates}."
    return (
        f"A ratio above 1 is faster; intervals are 95%; equivalent is within "
        f"{percent(report.margin)}; {MARKER} marks {percent(LARGE_CHANGE)} or more. "
        f"The base's rate is in {rates}. Slower and faster are corrected for the number of tests, "
        "so an interval can exclude 1 without them."
    )


def _changed_statements(report: Report, index: int, base: int) -> Iterator[str]:
    """Without intervals, what stands out is where most time was won or lost."""
    changes = []
    for row in report.tests:
        ours, theirs = row.results[index], row.results[base]
        if row.statement and ours.ratio and not ours.interval and ours.value and theirs.value:
            share = ours.value / theirs.value - 1
            told = f"{row.statement} took {abs(share):.0%} {'longer' if share > 0 else 'less time'}"
            changes += [(abs(ours.value - theirs.value), told)] * (abs(share) >= LARGE_CHANGE)
    if most := [told for _, told in sorted(changes, reverse=True)[:_MOST_STATEMENTS_TOLD]]:
        yield (
            f"The largest changes in time on {report.arms[index].name}, with no interval to tell "
            f"them from noise: {listed(most)}."
        )


def notes(report: Report) -> Iterator[str]:
    for index, base in report.pairs() if report.inputs else []:
        yield from _changed_statements(report, index, base)
    if drained := [each for each in report.drain if each.value]:
        times = ", ".join(f"{each.value:.2f} s on {each.arm}" for each in drained)
        yield f"The vacuum and checkpoint after a round's writes took {times}."
    yield from (each.message for each in report.warnings)
