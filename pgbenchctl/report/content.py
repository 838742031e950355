"""What the text and Markdown reports both say, before it is laid out."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis.model import FAILED, Report, Result, TestRow
from pgbenchctl.analysis.summary import workload_name, workload_variants
from pgbenchctl.analysis.wording import counted, percent
from pgbenchctl.results.model import Arm

_LARGE_CHANGE = 0.10
MARKER = "<<<<"


@dataclass(frozen=True)
class Line:
    name: str
    value: str = ""
    ratio: str = ""
    interval: str = ""
    verdict: str = ""
    marker: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    lines: list[Line]
    mean: Line | None


@dataclass(frozen=True)
class Table:
    title: str
    sections: list[Section]


def _rate(value: float | None) -> str:
    if value is None:
        return "-"
    if value >= 1e6:
        return f"{value / 1e6:.4g}M"
    if value >= 1000:
        return f"{value:.0f}"
    return f"{value:.4g}" if value >= 0.1 else f"{value:.2g}"


def _value(row: TestRow, arm: int) -> str:
    value = row.results[arm].value
    if row.statement and value is not None:
        # pgbench has no more than three decimals.
        return f"{value:.3f}"[:7].rstrip(".") if value < 1e7 else f"{value:.0f}"
    return _rate(value)


def _ratio(value: float) -> str:
    """Five characters, from 0.001 to 99999."""
    return f"{value:.3f}"[:5].rstrip(".") if value < 1e5 else f"{value:.0e}"


def _line(name: str, result: Result, value: str) -> Line:
    if not result.base:
        return Line(name, value, verdict=FAILED if result.error else "")
    # By the ratio as printed, so that 0.900 and 1.100 are both marked.
    large = result.ratio and round(abs(round(result.ratio, 3) - 1), 3) >= _LARGE_CHANGE
    return Line(
        name,
        value,
        ratio=_ratio(result.ratio) if result.ratio else "-",
        interval="..".join(map(_ratio, result.interval)) if result.interval else "-",
        verdict=result.verdict or "",
        marker=MARKER if large else "",
    )


def tables(report: Report) -> Iterator[Table]:
    for index, base in report.pairs() or [(0, 0)]:
        names = report.arms[index].name, report.arms[base].name
        title = names[0] if index == base else " against ".join(names)
        for clients in report.options["clients"]:
            sections = []
            for group in (each for each in report.groups if each.clients == clients):
                lines = [
                    _line(row.statement or row.name, row.results[index], _value(row, base))
                    for row in report.tests
                    if (row.group, row.clients) == (group.name, clients)
                ]
                has_mean = index != base and len(lines) > 1 and group.results
                mean = _line("group mean", group.results[index], "") if has_mean else None
                tag = f" [{group.name}]" if group.results else ", in ms"
                sections.append(Section(group.title + tag, lines, mean))
            yield Table(f"{title}, {counted(clients, 'client')}", sections)


def heading(report: Report) -> str:
    options = report.options
    details = [counted(len(report.rounds), "round"), *workload_variants(options)]
    if options.get("scale"):
        details.insert(0, f"scale {options['scale']}")
    elif options["rows"]:
        tables = f"{counted(options['tables'], 'table')} of " * (report.client == "native")
        details.insert(0, tables + counted(options["rows"], "row"))
    return f"{'PROVISIONAL ' * report.provisional}{workload_name(report)}: {', '.join(details)}"


def _origin(arm: Arm) -> str:
    if not (compiled := arm.compiled):
        return ""
    source = compiled["source"]
    text = f" at {source['commit'][:10]}" if source["commit"] else ""
    text += " with uncommitted changes" * source["uncommitted_changes"]
    text += "".join(f" + {patch['name']} ({patch['sha256'][:8]})" for patch in compiled["patches"])
    flags = compiled["cflags"] or "default flags"
    return f"{text}, {flags}" + ", relinked each round" * arm.relinked


def setup(report: Report) -> Iterator[tuple[str, str]]:
    """Labelled facts about the host, the arms and the schedule."""
    if host := report.host:
        storage = host["storage"]
        yield (
            "Host",
            f"{host['cpu'] or host['architecture']}, {counted(host['cpus'], 'CPU')}, "
            f"{host['memory_bytes'] / 2**30:.0f} GB, {storage.get('filesystem')} on "
            f"{storage.get('device')}, {host['os'] or host['kernel']}",
        )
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
    if not report.pairs():
        return f"Rates are {rates}."
    return (
        f"A ratio above 1 is faster; intervals are 95%; equivalent is within "
        f"{percent(report.margin)}; {MARKER} marks {percent(_LARGE_CHANGE)} or more. "
        f"The base's rate is in {rates}. Slower and faster are corrected for the number of tests, "
        "so an interval can exclude 1 without them."
    )


def notes(report: Report) -> Iterator[str]:
    if drained := [each for each in report.drain if each.value]:
        times = ", ".join(f"{each.value:.2f} s on {each.arm}" for each in drained)
        yield f"The vacuum and checkpoint after a round's writes took {times}."
    yield from (each.message for each in report.warnings)
