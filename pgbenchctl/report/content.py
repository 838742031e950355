"""What the text and Markdown reports both say, before it is laid out."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis.model import FAILED, Report, Result
from pgbenchctl.analysis.summary import workload_variants
from pgbenchctl.analysis.wording import counted, percent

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
                    _line(row.name, row.results[index], _rate(row.results[base].value))
                    for row in report.tests
                    if (row.group, row.clients) == (group.name, clients)
                ]
                has_mean = index != base and len(lines) > 1
                mean = _line("group mean", group.results[index], "") if has_mean else None
                sections.append(Section(f"{group.title} [{group.name}]", lines, mean))
            yield Table(f"{title}, {counted(clients, 'client')}", sections)


def heading(report: Report) -> str:
    options = report.options
    size = f"{counted(options['tables'], 'table')} of {counted(options['rows'], 'row')}"
    details = [size, counted(len(report.rounds), "round"), *workload_variants(options)]
    return f"{'PROVISIONAL ' * report.provisional}{options['suite']}: {', '.join(details)}"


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
        yield f"Arm {number}", f"{arm.name}: PostgreSQL {arm.version}, config {arm.config}"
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
