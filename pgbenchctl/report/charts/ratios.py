"""This module draws the chart of a group, with each test's ratio and interval for each arm."""

from collections.abc import Iterator
from dataclasses import replace

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report import changes
from pgbenchctl.report.charts import axes
from pgbenchctl.report.charts.canvas import (
    BAND,
    BLUE,
    CHARACTER,
    EDGE,
    GREEN,
    GREY,
    GRID,
    INK,
    MUTED,
    NARROW,
    RED,
    WIDE,
    Canvas,
    Style,
    path_of,
    wrapped,
)
from pgbenchctl.report.charts.caption import caption
from pgbenchctl.report.charts.panels import Panel, panels, subtitle
from pgbenchctl.report.document import Block, Cell, Chart, Heading, Paragraph
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import chart_title, ratio_text
from pgbenchctl.wording import listed, percent

_VERDICTS = {
    Verdict.SLOWER: Style(RED, "down"),
    Verdict.FASTER: Style(BLUE, "up"),
    Verdict.EQUIVALENT: Style(GREEN, "circle"),
    Verdict.INCONCLUSIVE: Style(GREY, "diamond"),
}
_LONGEST_NAME = 36
_MOST_CHARTS_UNFOLDED = 6


def _style(result: Result) -> Style:
    style = _VERDICTS[result.verdict or Verdict.INCONCLUSIVE]
    return replace(
        style, colour=GREY if result.is_small else style.colour, hollow=not result.interval
    )


def _short_tags(report: Report, panel: Panel) -> list[str]:
    """Return names for arms whose own are too long: their versions, or else their numbers."""
    versions = [report.arms[arm].version or "" for arm in (panel.base, *panel.arms)]
    if len(set(versions)) == len(versions) and all(0 < len(version) <= 8 for version in versions):
        return versions[1:]
    return [f"#{arm + 1}" for arm in panel.arms]


class _Drawing:
    def __init__(self, context: Context, panel: Panel, width: int) -> None:
        report, self._anchors = context.report, [context.anchor(row) for row in panel.tests]
        self._is_time = [row.is_read_as_time for row in panel.tests]
        self._report, self._panel, self._axis = report, panel, panel.axis
        self._rows, self._wide = panel.rows(), width > NARROW
        title = chart_title(report, panel.title[:1].upper() + panel.title[1:])
        self._canvas = Canvas(width, title, subtitle(report, panel.arms, panel.base))
        names = [report.arms[arm].name for arm in panel.arms]
        several = len(names) > 1
        self._tagged = several and max(map(len, names)) > (24 if self._wide else 8)
        self._tags = names if several else [""]
        if self._tagged:
            self._tags = _short_tags(report, panel)
        longest = min(max(len(name) for name, _ in self._rows), _LONGEST_NAME)
        columns = (longest + 2 if self._wide else 0) + max(map(len, self._tags)) + int(several)
        self._left = EDGE + 4 + columns * CHARACTER
        # On a phone, the mark alone tells the verdict.
        self._right = width - EDGE - (140 if self._wide else 56)
        self._step = 16 if several or not self._wide else 22

    def _x(self, ratio: float) -> float:
        return self._left + self._axis.share(ratio) * (self._right - self._left)

    def _ticks(self) -> None:
        y, one = self._canvas.y + 9, self._x(1)
        self._canvas.text(one, y, "1", "middle", bold=True)
        for tick in self._tick_values():
            if abs(self._x(tick) - one) > 18:
                self._canvas.text(self._x(tick), y, f"{tick:g}", "middle", MUTED)
        self._canvas.y += 19

    def _tick_values(self) -> list[float]:
        return self._axis.ticks(8 if self._wide else 5)

    def _backdrop(self, top: float, bottom: float) -> None:
        canvas, margin = self._canvas, self._report.margin
        canvas.box((self._x(1 - margin), top), (self._x(1 + margin), bottom), BAND)
        lines = (f"M{self._x(tick):.1f} {top:.1f}V{bottom:.1f}" for tick in self._tick_values())
        canvas.stroke("".join(lines), GRID)
        canvas.line((self._x(1), top), (self._x(1), bottom), INK, 1.5)

    def _interval(self, interval: tuple[float, float], y: float, colour: str) -> None:
        low, high = interval
        path = path_of([(self._x(low), y), (self._x(high), y)])
        for end, inward in ((low, 5), (high, -5)):
            if not self._axis.holds(end):
                path += f"M{self._x(end) + inward:.1f} {y - 4:.1f}l{-inward} 4l{inward} 4"
            # Closer together, the ends would blur the mark's shape.
            elif self._x(high) - self._x(low) > 14:
                path += f"M{self._x(end):.1f} {y - 3.5:.1f}v7"
        self._canvas.stroke(path, colour, 1.6)

    def _result(self, result: Result, y: float, is_time: bool) -> None:
        canvas, x = self._canvas, self._right + 8
        if not result.ratio or result.verdict == Verdict.FAILED:
            failed = result.verdict == Verdict.FAILED
            text, colour = (
                ("\N{BALLOT X} failed", RED) if failed else (result.omission or "none", MUTED)
            )
            if result.answered_differently and self._wide:
                canvas.text(x, y, ratio_text(result.ratio))
                x += 45
            canvas.text(x, y, text, colour=colour, bold=failed)
            return
        style, outside = _style(result), self._panel.is_cut_off(result)
        if result.interval:
            low, high = result.interval
            if low < self._axis.high and high > self._axis.low:
                self._interval(result.interval, y, style.colour)
        if outside:
            style = replace(style, shape="right" if result.ratio > 1 else "left")
        canvas.marks([(self._x(result.ratio), y)], style)
        is_bold = result.is_notable or (outside and self._wide)
        canvas.text(x, y, ratio_text(result.ratio), bold=is_bold)
        if self._wide:
            verdict = changes.verdict_text(result) if result.interval else "no interval"
            if result.is_notable:
                verdict = changes.in_words(result.ratio, is_time)
            colour = style.colour if result.is_notable else MUTED
            canvas.text(x + 45, y, verdict, colour=colour, bold=result.is_notable)

    def _row(self, name: str, results: list[Result], is_mean: bool, is_time: bool) -> None:
        canvas = self._canvas
        canvas.line((EDGE, canvas.y), (canvas.width - EDGE, canvas.y), MUTED if is_mean else GRID)
        room = (_LONGEST_NAME + 1) * CHARACTER if self._wide else canvas.width - 2 * EDGE
        lines = wrapped(name, room, most_lines=2)
        pad = 3 if self._step < 20 else 0
        for number, line in enumerate(lines):
            canvas.text(EDGE, canvas.y + pad + self._step / 2 + 14 * number, line, bold=is_mean)
        text_height = self._step + 14 * (len(lines) - 1)
        # On a phone, the name stands above its results and not beside them.
        top = canvas.y if self._wide else canvas.y + text_height
        height = max(len(results) * self._step, text_height if self._wide else 0)
        canvas.y = top + height + 2 * pad
        self._backdrop(top if self._wide else top + pad, canvas.y)
        for number, (tag, result) in enumerate(zip(self._tags, results, strict=True)):
            y = top + pad + (number + 0.5) * self._step
            if tag:
                canvas.text(self._left - 7, y, tag, "end", MUTED)
            self._result(result, y, is_time)

    def _key(self) -> None:
        canvas, report = self._canvas, self._report
        drawn = [result for _, results in self._rows for result in results if axes.is_drawn(result)]
        seen = {result.verdict for result in drawn if result.interval and not result.is_small}
        entries: list[tuple[Style, str]] = [
            (style, name) for name, style in _VERDICTS.items() if name in seen
        ]
        small = {
            changes.verdict_text(result): _style(result) for result in drawn if result.is_small
        }
        entries += [(style, words) for words, style in small.items()]
        if not all(result.interval for result in drawn):
            entries.append((Style(GREY, "diamond", hollow=True), "no interval: may be noise"))
        if any(map(self._panel.is_cut_off, drawn)):
            entries.append((Style(GREY, "right"), "beyond the axis: see its figure"))
        canvas.legend(entries)
        if self._tagged:
            for tag, arm in zip(self._tags, self._panel.arms, strict=True):
                canvas.paragraph(f"{tag} is {report.arms[arm].name}", colour=INK)
        if self._panel.mean and self._panel.outliers():
            canvas.paragraph(f"The mean includes {listed(self._panel.outliers())}.")
        if self._panel.mean and self._panel.left_out():
            canvas.paragraph(f"The mean leaves out {listed(self._panel.left_out())}.")
        if any(map(changes.looks_decided, drawn)):
            canvas.paragraph(
                "Verdicts allow for the number of tests and for the warnings, so an interval can "
                "exclude 1 and be inconclusive."
            )
        if any(self._is_time) and self._wide:
            canvas.paragraph("A percentage is of the time, and a ratio is of the speed.")
        bars = " Bars are 95% intervals." if seen or small else ""
        canvas.paragraph(
            "The axis is logarithmic and does not start at 0. The base is at 1, in a band of "
            f"±{percent(report.margin)}.{bars}"
        )

    def draw(self, words: str) -> str:
        self._ticks()
        # The group's mean may follow the tests.
        tests, means = self._rows[: len(self._anchors)], self._rows[len(self._anchors) :]
        for row, anchor, is_time in zip(tests, self._anchors, self._is_time, strict=True):
            with self._canvas.linked(anchor):
                self._row(*row, is_mean=False, is_time=is_time)
        for row in means:
            self._row(*row, is_mean=True, is_time=all(self._is_time))
        self._ticks()
        self._canvas.y += 4
        self._key()
        self._canvas.paragraph(words)
        return self._canvas.finished()


def _badges(panel: Panel) -> Iterator[Cell]:
    for verdict in (Verdict.FAILED, Verdict.SLOWER, Verdict.FASTER):
        by_test = ([row.results[arm] for arm in panel.arms] for row in panel.tests)
        count = sum(
            any(changes.colour_of(own) == verdict for own in results) for results in by_test
        )
        if count:
            yield Cell(f"{count} {verdict}", colour=verdict)


def section(context: Context) -> Iterator[Block]:
    shown = list(panels(context.report))
    if len(shown) > 1:
        yield Paragraph("Each chart has its own axis. A test's row leads to its details.", "note")
    for panel in shown:
        words = caption(context, panel.tests)
        drawings = (_Drawing(context, panel, width).draw(words) for width in (WIDE, NARROW))
        chart = Chart(panel.title, *drawings)
        if len(shown) > _MOST_CHARTS_UNFOLDED:
            yield Heading(panel.title, [chart], "closed", list(_badges(panel)))
        else:
            yield chart
