"""This module draws the groups' means across versions."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pgbenchctl.analysis.model import Report, Result
from pgbenchctl.report.charts import axes, panels
from pgbenchctl.report.charts import canvas as c
from pgbenchctl.report.charts.canvas import Canvas
from pgbenchctl.report.charts.frame import Frame
from pgbenchctl.report.document import Chart
from pgbenchctl.report.labels import chart_title, ratio_text
from pgbenchctl.wording import listed, with_clients

_TITLE = "Across versions"
_FEWEST_VERSIONS = 3
_Series = list[tuple[str, list[Result]]]


def _order(version: str) -> tuple[list[int], bool, str]:
    """Return a key for sorting, by which 19devel and 19beta1 come before 19.0."""
    numbers, rest = re.split(r"(?=[^\d.]|$)", version, maxsplit=1)
    return [int(part) for part in numbers.split(".") if part], rest != "devel", rest


def lineages(report: Report) -> Iterator[tuple[int, list[int]]]:
    """Yield a base, and arms in the order of their versions. No two of them have one version."""
    for base, others in report.families().items():
        arms = {n: report.arms[n] for n in (base, *others) if report.arms[n].version}
        alike: dict[object, list[int]] = {}
        repeated = len({arm.version for arm in arms.values()}) < len(arms)
        for number, arm in arms.items():
            kind = arm.config, arm.build_name, arm.name.replace(arm.server or "", "", 1)
            alike.setdefault(kind if repeated else None, []).append(number)
        for found in alike.values():
            if len({arms[n].version for n in found}) == len(found) >= _FEWEST_VERSIONS:
                yield base, sorted(found, key=lambda n: _order(report.arms[n].version or ""))


def _series(report: Report, clients: int | None, arms: list[int]) -> _Series:
    found: _Series = []
    for group in (group for group in report.groups if group.clients == clients):
        tests = [(row.name, row.results) for row in report.members(group) if not row.statement]
        found += [(group.title, group.results)] if group.results and len(tests) > 1 else tests
    own = [(name, [results[arm] for arm in arms]) for name, results in found]
    return [(name, results) for name, results in own if any(map(axes.is_drawn, results))]


def _plot(
    canvas: Canvas,
    frame: Frame,
    axis: axes.Axis,
    xs: list[float],
    results: list[Result],
    number: int,
) -> None:
    style = c.style_of(number + 1)
    ratios = [axes.drawn_ratio(result) if result.base else 1 for result in results]
    path, pen = "", "M"
    for x, ratio in zip(xs, ratios, strict=True):
        path += f"{pen}{x:.1f} {frame.y(ratio):.1f}" if ratio else ""
        pen = "L" if ratio else "M"
    canvas.stroke(path, style.colour, 1.6)
    for x, ratio, result in zip(xs, ratios, results, strict=True):
        if not (ratio and result.base):
            continue
        own = replace(style, hollow=not result.interval)
        if result.interval:
            low, high = map(frame.y, result.interval)
            canvas.line((x, low), (x, high), style.colour)
        if not axis.holds(ratio):
            own = replace(own, shape="top" if ratio > 1 else "bottom")
            y = frame.y(ratio) + (10 if ratio > 1 else -10)
            canvas.text(x - 7, y, ratio_text(ratio), "end", style.colour, bold=True)
        canvas.marks([(x, frame.y(ratio))], own)


def _notes(report: Report, clients: int | None, base: int, results: list[Result]) -> Iterator[str]:
    means = [
        panel
        for panel in panels.panels(report)
        if panel.base == base and panel.mean and panel.mean.clients == clients
    ]
    if means:
        yield "A group's line is the geometric mean of its tests."
    if outliers := [name for panel in means for name in panel.outliers()]:
        yield f"Far from the rest, and moving a mean: {listed(outliers)}."
    yield "The axis is logarithmic and does not start at 0."
    if any(result.interval for result in results):
        yield "Bars are 95% intervals."
    if any(axes.is_drawn(result) and not result.interval for result in results):
        yield "Hollow marks have no interval, and may be noise."
    if not all(map(axes.is_drawn, results)):
        yield "A mark is missing where a test failed or has no result."


def _draw(
    report: Report, clients: int | None, base: int, arms: list[int], width: int, caption: str
) -> str:
    title, series = with_clients(_TITLE, clients), _series(report, clients, arms)
    compared = [arm for arm in arms if arm != base]
    canvas = Canvas(width, chart_title(report, title), panels.subtitle(report, compared, base))
    results = [result for _, own in series for result in own if result.base]
    axis = axes.for_ratios(results, report.margin)
    frame = Frame(canvas, axis, 260 if width > c.NARROW else 200, 7)
    frame.mark_base()
    slot = (frame.right - frame.left) / len(arms)
    xs = [frame.left + (number + 0.5) * slot for number in range(len(arms))]
    labels = [c.shortened(report.arms[arm].version or "", 12) for arm in arms]
    tiers = 1 + int(max(map(len, labels)) * c.CHARACTER * 1.1 / slot)
    for number, (x, label) in enumerate(zip(xs, labels, strict=True)):
        y = frame.bottom + 12 + 14 * (number % tiers)
        canvas.text(x, y, label, "middle", bold=arms[number] == base)
    canvas.y += 14 + 14 * tiers
    for number, (_, own) in enumerate(series):
        # The lines are set side by side, so that one interval does not hide another.
        shift = (number - (len(series) - 1) / 2) * min(6, slot / 2 / len(series))
        _plot(canvas, frame, axis, [x + shift for x in xs], own, number)
    canvas.legend([(c.style_of(n + 1), name) for n, (name, _) in enumerate(series)])
    canvas.paragraph(" ".join(_notes(report, clients, base, results)))
    if (names := [report.arms[arm].name for arm in arms]) != labels:
        canvas.paragraph(f"Arms: {'; '.join(names)}.")
    canvas.paragraph(caption)
    return canvas.finished()


def charts(report: Report, caption: str) -> Iterator[Chart]:
    for base, arms in lineages(report):
        for clients in dict.fromkeys(group.clients for group in report.groups):
            if _series(report, clients, arms):
                wide, narrow = (
                    _draw(report, clients, base, arms, width, caption)
                    for width in (c.WIDE, c.NARROW)
                )
                yield Chart(with_clients(_TITLE, clients), wide, narrow)
