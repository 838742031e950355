"""The sheet of ratios, and a native chart for each group."""

import math

from xlsxwriter.utility import xl_range_abs

from pgbenchctl.analysis.model import GroupRow, Report, TestRow
from pgbenchctl.report.charts import axes, panels
from pgbenchctl.report.charts.panels import Panel
from pgbenchctl.report.content import ratio_text
from pgbenchctl.report.xlsx.sheet import Sheet

_LABELS = ("test", "group", "clients")
_PER_ARM = ("95% low", "95% high", "verdict")
_FILLS = {"slower": "#FDEADF", "failed": "#FDEADF", "faster": "#E0EFF9"}
# Light and dark take turns, so that neighbours differ without colour.
_COLOURS = ("#4A9AD0", "#F8D080", "#2A9070", "#C0E2F8", "#D0601A", "#DDE2E8", "#7A8490", "#F0C5DD")
_AUXILIARY = {"num_format": "0.000", "font_color": "#6B7480"}
_CHART_ROWS = 30
_MOST_SERIES = 255


class Ratios:
    def __init__(self, sheet: Sheet, report: Report) -> None:
        self._sheet, self._report = sheet, report
        self._arms = [index for index, _ in report.pairs()]
        # By the identity of a test or group.
        self._rows: dict[int, int] = {}

    def _column(self, arm: int) -> int:
        return len(_LABELS) + self._arms.index(arm) * (1 + len(_PER_ARM))

    def _bar_column(self, arm: int) -> int:
        """Error bars need distances, which stand to the right of all else."""
        return len(_LABELS) + len(self._arms) * (1 + len(_PER_ARM)) + 2 * self._arms.index(arm)

    def _add(self, name: str, group: GroupRow, row: TestRow | GroupRow) -> None:
        sheet, at, bold = self._sheet, self._sheet.row, row is group
        self._rows[id(row)] = at
        sheet.add([name, group.name, group.clients], bold=bold)
        for arm in self._arms:
            result, column = row.results[arm], self._column(arm)
            ratio = result.ratio if axes.is_drawn(result) else None
            interval = result.interval if ratio else None
            for offset, value in enumerate((ratio, *(interval or ()))):
                sheet.put(at, column + offset, value, num_format="0.000", bold=bold)
            fill = {"bg_color": _FILLS[result.verdict]} if result.verdict in _FILLS else {}
            sheet.put(at, column + 3, result.verdict, indent=1, **fill)
            if ratio and interval:
                for offset, distance in enumerate((ratio - interval[0], interval[1] - ratio)):
                    sheet.put(at, self._bar_column(arm) + offset, distance, **_AUXILIARY)

    def write(self) -> None:
        report, header = self._report, list(_LABELS)
        for index, base in report.pairs():
            name = f"{report.arms[index].name} / {report.arms[base].name}"
            header += [name + ", unpaired" * (not report.is_paired(index)), *_PER_ARM]
        for arm in self._arms:
            header += [f"{report.arms[arm].name}: bar {side}" for side in ("below", "above")]
        self._sheet.header(header)
        for group in report.groups:
            tests = panels.members(report, group)
            for row in tests:
                self._add(row.statement or row.name, group, row)
            if group.results and len(tests) > 1:
                self._add(panels.MEAN, group, group)

    def _title(self, panel: Panel) -> str:
        report = self._report
        title = f"{panel.title}: speed relative to {report.arms[panel.base].name}"
        cells = [(name, each) for name, results in panel.rows() for each in results]
        drawn = [(name, each) for name, each in cells if axes.is_drawn(each)]
        cut: dict[str, list[str]] = {}
        for name, each in drawn:
            if each.ratio and not panel.axis.holds(each.ratio):
                cut.setdefault(name[:40], []).append(ratio_text(each.ratio))
        notes = [f"Cut off: {name} at {', '.join(found)}." for name, found in cut.items()]
        if failed := dict.fromkeys(name[:40] for name, each in cells if each.verdict == "failed"):
            notes.append(f"Failed: {', '.join(failed)}.")
        if not all(each.interval for _, each in drawn):
            notes.append("A column with no error bar has no interval, and may be noise.")
        return f"{'PROVISIONAL: ' * report.provisional}{title}. {' '.join(notes)}".strip()

    def chart(self, target: Sheet, panel: Panel) -> None:
        first, last = self._rows[id(panel.tests[0])], self._rows[id(panel.mean or panel.tests[-1])]

        def cells(column: int) -> list[str | int]:
            return [self._sheet.name, first, column, last, column]

        def formula(column: int) -> str:
            return f"='{self._sheet.name}'!{xl_range_abs(first, column, last, column)}"

        chart = target.book.add_chart({"type": "column"})
        for number, arm in enumerate(panel.arms[:_MOST_SERIES]):
            series = {
                "name": [self._sheet.name, 0, self._column(arm)],
                "categories": cells(0),
                "values": cells(self._column(arm)),
                "fill": {"color": _COLOURS[number % len(_COLOURS)]},
                "border": {"color": "#333B45", "width": 0.25},
                "gap": 80,
            }
            if any(results[number].interval for _, results in panel.rows()):
                below = self._bar_column(arm)
                bars = {"minus_values": formula(below), "plus_values": formula(below + 1)}
                series["y_error_bars"] = {"type": "custom", "line": {"color": "#000000"}, **bars}
            chart.add_series(series)
        # By way of a cell: given directly, a title that looks like a reference becomes one.
        target.put(target.row, 0, self._title(panel), font_color="#6B7480")
        chart.set_title({"name": [target.name, target.row, 0], "name_font": {"size": 11}})
        step = axes.round_step((panel.axis.high - panel.axis.low) / 8)
        low = math.floor(panel.axis.low / step) * step or panel.axis.low
        chart.set_y_axis(
            {
                "name": "above 1 is faster; the axis does not start at 0",
                "name_font": {"size": 9, "bold": False},
                "min": round(low, 9) or low,
                "max": round(math.ceil(panel.axis.high / step) * step, 9),
                "major_unit": step,
                "crossing": 1,
                "num_format": "0.00" if step >= 0.01 else "0.000",
                "major_gridlines": {"visible": True, "line": {"color": "#DDE2E8"}},
            }
        )
        chart.set_x_axis({"label_position": "low", "line": {"color": "#000000", "width": 1.5}})
        chart.set_legend({"position": "bottom"})
        chart.set_size({"width": 960, "height": 20 * (_CHART_ROWS - 2)})
        target.cells.insert_chart(target.row + 1, 0, chart)
        target.row += _CHART_ROWS
