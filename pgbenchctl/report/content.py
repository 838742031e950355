"""The tables of the text and Markdown reports, before they are laid out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pgbenchctl.analysis.model import Report, Result, TestRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.wording import with_clients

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
    # It has ratios, and not only one arm's rates.
    compared: bool
    # Its lines are hosts, not tests.
    by_host: bool = False


def rate_text(value: float | None) -> str:
    if value is None:
        return "-"
    if value >= 1e6:
        return f"{value / 1e6:.4g}M"
    if value >= 1000:
        return f"{value:.0f}"
    return f"{value:.4g}" if value >= 0.1 else f"{value:.{3 if value >= 0.001 else 2}g}"


def _value(row: TestRow, arm: int) -> str:
    value = row.results[arm].value
    if row.statement and value is not None:
        # pgbench has no more than three decimals.
        return f"{value:.3f}"[:7].rstrip(".") if value < 1e7 else f"{value:.0f}"
    return rate_text(value)


def ratio_text(value: float) -> str:
    """Five characters, from 0.001 to 99999."""
    return f"{value:.3f}"[:5].rstrip(".") if value < 1e5 else f"{value:.0e}"


def _line(name: str, result: Result, value: str) -> Line:
    if not result.base:
        return Line(name, value, verdict=Verdict.FAILED if result.error else "")
    return Line(
        name,
        value,
        ratio=ratio_text(result.ratio) if result.ratio else "-",
        interval="..".join(map(ratio_text, result.interval)) if result.interval else "-",
        verdict=result.verdict or "",
        marker=MARKER if result.is_large else "",
    )


def _by_host(report: Report, index: int, base: int, clients: int) -> list[Section]:
    """Group means; or for an arm alone, which has none, its rates."""
    lines: dict[str, list[Line]] = {}
    for host in report.hosts:
        for row in host.tests if index == base else host.groups:
            if row.clients == clients:
                own = row.results[index]
                shown = Result(own.arm, base=None if index == base else report.arms[base].name)
                shown.ratio, shown.interval = own.ratio, own.interval
                value = rate_text(own.value) if index == base else ""
                lines.setdefault(row.name, []).append(_line(host.name, shown, value))
    suffix = "" if index == base else ", group mean"
    return [Section(name + suffix, found, None) for name, found in lines.items()]


def _sections(
    report: Report, index: int, base: int, rows: list[TestRow], clients: int | None
) -> list[Section]:
    sections = []
    for group in (each for each in report.groups if each.clients == clients):
        members = [row for row in rows if (row.group, row.clients) == (group.name, clients)]
        lines = []
        for row in members:
            result = row.results[index]
            shown = replace(result, base=None) if index == base else result
            lines.append(_line(row.statement or row.name, shown, _value(row, base)))
        has_mean = index != base and len(lines) > 1 and group.results
        mean = _line("group mean", group.results[index], "") if has_mean else None
        if members:
            tag = ", in ms" if members[0].statement else f" [{group.name}]" * bool(group.results)
            sections.append(Section(group.title + tag, lines, mean))
    return sections


def _has(row: TestRow, *arms: int) -> bool:
    return all(row.results[arm].value or row.results[arm].error for arm in arms)


def _tables_across(report: Report) -> Iterator[Table]:
    """Each pair's common tests, and then each arm's tests that nothing could be set against."""
    pairs = report.pairs()
    parts = []
    for index, base in pairs:
        title = f"{report.arms[index].name} against {report.arms[base].name}"
        rows = [row for row in report.tests if _has(row, index, base)]
        parts.append((title + ", unpaired" * (not report.is_paired(index)), index, base, rows))
    for index, arm in enumerate(report.arms):
        own = [pair for pair in pairs if index in pair]
        rows = [r for r in report.tests if _has(r, index) and not any(_has(r, *p) for p in own)]
        parts.append((arm.name + " alone" * bool(pairs), index, index, rows))
    for title, index, base, rows in parts:
        for clients in report.options["clients"]:
            if sections := _sections(report, index, base, rows, clients):
                yield Table(with_clients(title, clients), sections, index != base)


def tables(report: Report) -> Iterator[Table]:
    if report.inputs:
        yield from _tables_across(report)
        return
    for index, base in report.pairs() or [(0, 0)]:
        names = report.arms[index].name, report.arms[base].name
        title = names[0] if index == base else " against ".join(names)
        for clients in report.options["clients"]:
            sections = _sections(report, index, base, report.tests, clients)
            yield Table(with_clients(title, clients), sections, index != base)
            if len(report.hosts) > 1:
                by_host = _by_host(report, index, base, clients)
                yield Table(f"{title}, by host", by_host, index != base, by_host=True)
