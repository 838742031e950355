"""This module draws the groups' means across versions."""

from collections.abc import Iterator
from dataclasses import replace

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.versions import version_order
from pgbenchctl.report.charts import axes, panels
from pgbenchctl.report.charts.canvas import (
    CHARACTER,
    NARROW,
    WIDE,
    Canvas,
    path_of,
    shortened,
    style_of,
)
from pgbenchctl.report.charts.caption import caption
from pgbenchctl.report.charts.frame import Frame
from pgbenchctl.report.document import Chart
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import chart_title, ratio_text
from pgbenchctl.wording import listed, with_clients

_TITLE = "Across versions"
_FEWEST_VERSIONS = 3
_Series = list[tuple[str, list[Result]]]


def lineages(report: Report) -> Iterator[tuple[int, list[int]]]:
    """Yield a base, and arms in the order of their versions. No two of them have one version."""
    for base, others in report.families().items():
        arms = {arm: report.arms[arm] for arm in (base, *others) if report.arms[arm].version}
        alike: dict[object, list[int]] = {}
        repeated = len({arm.version for arm in arms.values()}) < len(arms)
        for number, arm in arms.items():
            kind = arm.config, arm.build_name, arm.name.replace(arm.server or "", "", 1)
            alike.setdefault(kind if repeated else None, []).append(number)
        for found in alike.values():
            if len({arms[number].version for number in found}) == len(found) >= _FEWEST_VERSIONS:
                yield (
                    base,
                    sorted(found, key=lambda number: version_order(arms[number].version or "")),
                )


def _series(report: Report, clients: int | None, arms: list[int]) -> _Series:
    found: _Series = []
    for group in (group for group in report.groups if group.clients == clients):
        tests = [(row.name, row.results) for row in report.members(group) if not row.statement]
        found += [(group.title, group.results)] if group.results and len(tests) > 1 else tests
    own = [(name, [results[arm] for arm in arms]) for name, results in found]
    return [(name, results) for name, results in own if any(map(axes.is_drawn, results))]


def _plot(frame: Frame, xs: list[float], results: list[Result], number: int) -> None:
    canvas, style = frame.canvas, style_of(number + 1)
    ratios = [axes.drawn_ratio(result) if result.base else 1 for result in results]
    points = ((x, frame.y(ratio)) if ratio else None for x, ratio in zip(xs, ratios, strict=True))
    canvas.stroke(path_of(points), style.colour, 1.6)
    for x, ratio, result in zip(xs, ratios, results, strict=True):
        if not (ratio and result.base):
            continue
        own = replace(style, hollow=not result.interval)
        if result.interval:
            low, high = map(frame.y, result.interval)
            canvas.line((x, low), (x, high), style.colour)
        if not frame.axis.holds(ratio):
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
    report: Report, clients: int | None, base: int, arms: list[int], width: int, words: str
) -> str:
    title, series = with_clients(_TITLE, clients), _series(report, clients, arms)
    compared = [arm for arm in arms if arm != base]
    canvas = Canvas(width, chart_title(report, title), panels.subtitle(report, compared, base))
    results = [result for _, own in series for result in own if result.base]
    axis = axes.for_ratios(results, report.margin)
    frame = Frame(canvas, axis, 260 if width > NARROW else 200, 7, of_ratios=True)
    frame.mark_base()
    slot = (frame.right - frame.left) / len(arms)
    xs = [frame.left + (number + 0.5) * slot for number in range(len(arms))]
    labels = [shortened(report.arms[arm].version or "", 12) for arm in arms]
    tiers = 1 + int(max(map(len, labels)) * CHARACTER * 1.1 / slot)
    for number, (x, label) in enumerate(zip(xs, labels, strict=True)):
        y = frame.bottom + 12 + 14 * (number % tiers)
        canvas.text(x, y, label, "middle", bold=arms[number] == base)
    canvas.y += 14 + 14 * tiers
    for number, (_, own) in enumerate(series):
        # The lines are set side by side, so that one interval does not hide another.
        shift = (number - (len(series) - 1) / 2) * min(6, slot / 2 / len(series))
        _plot(frame, [x + shift for x in xs], own, number)
    canvas.legend([(style_of(number), name) for number, (name, _) in enumerate(series, start=1)])
    canvas.paragraph(" ".join(_notes(report, clients, base, results)))
    if (names := [report.arms[arm].name for arm in arms]) != labels:
        canvas.paragraph(f"Servers: {'; '.join(names)}.")
    canvas.paragraph(words)
    return canvas.finished()


def section(context: Context) -> Iterator[Chart]:
    report = context.report
    for base, arms in lineages(report):
        for clients in dict.fromkeys(group.clients for group in report.groups):
            if _series(report, clients, arms):
                words = caption(context, [row for row in report.tests if row.clients == clients])
                widths = WIDE, NARROW
                drawings = (_draw(report, clients, base, arms, width, words) for width in widths)
                yield Chart(with_clients(_TITLE, clients), *drawings)
