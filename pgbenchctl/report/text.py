"""Plain text that survives a mail program."""

import textwrap
from collections.abc import Sequence

from pgbenchctl.analysis.model import Report
from pgbenchctl.engines.insert import tables
from pgbenchctl.report import content, hardware, prose, why
from pgbenchctl.report.content import Line, Table
from pgbenchctl.report.grids import in_columns

WIDTH = 72
_LABEL_WIDTH = 10
# Beside longer names, such as those of sysbench42, there is no room for the base's rate.
_LONGEST_NAME_WITH_RATE = 25
_LONGEST_NAME = 34
# Beside figures, arms with longer names go by their numbers.
_LONGEST_TAG = 8


def wrap(text: str, first: str = "", rest: str = "") -> list[str]:
    return textwrap.wrap(
        text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _table(table: Table, compared: bool, own_lines: bool) -> list[str]:
    """`own_lines`: a long name, such as a statement's, stands on a line above its figures."""
    longest = max(len(line.name) for section in table.sections for line in section.lines)
    if own_lines:
        longest = min(longest, _LONGEST_NAME_WITH_RATE)
    with_rate = longest <= _LONGEST_NAME_WITH_RATE or not compared
    width = max(longest, _LONGEST_NAME_WITH_RATE)

    def row(line: Line) -> str:
        rate = f"{line.value:>7}  " if with_rate else ""
        cells = f"{line.ratio:>5} {line.interval:>12}  {line.verdict:<12} {line.marker}"
        figures = f"{rate}{cells if compared else line.verdict}"
        if len(line.name) > width:
            name = line.name if len(line.name) <= WIDTH else line.name[: WIDTH - 3] + "..."
            return f"{name}\n{'':<{width}} {figures}".rstrip()
        return f"{line.name:<{width}} {figures}".rstrip()

    header = Line("host" if table.by_host else "test", "rate")
    if compared:
        judged = not table.by_host
        header = Line(header.name, "base" * judged, "ratio", "interval", "verdict" * judged)
    lines = [*wrap(table.title), "=" * WIDTH, row(header)]
    for section in table.sections:
        lines += ["", *wrap(section.title, "-- ", "   "), *map(row, section.lines)]
        if section.mean:
            lines.append(row(Line(**{**vars(section.mean), "name": f"  {section.mean.name}"})))
    return lines


def _hardware(report: Report) -> list[str]:
    def row(label: str, cells: Sequence[str]) -> str:
        figures = "".join(f" {cell:>8}" for cell in cells)
        width = WIDTH - 9 * len(cells)
        head = label if len(label) <= width else "\n".join([*wrap(label, "", "  "), " " * width])
        return f"{head:<{width}}{figures}"

    lines = []
    for table in hardware.tables(report):
        lines += ["", table.title, "=" * WIDTH, row("test and arm", hardware.COLUMNS)]
        for name, rows in table.sections.items():
            lines += ["", *wrap(name, "-- ", "   "), *(row(*each) for each in rows)]
    return [*lines, "", *wrap(hardware.legend(report))]


def _insert_tables(report: Report) -> list[str]:
    tags = [arm.name for arm in report.arms]
    if max(map(len, tags)) > _LONGEST_TAG:
        tags = [str(number) for number, _ in enumerate(tags, start=1)]
    lines = []
    for grid in tables.Tables(report, tags, marked=True).all():
        lines += ["", grid.title, "=" * WIDTH, *in_columns(grid, WIDTH)]
        lines += ["", *wrap(grid.note)] if grid.note else []
    return lines


def _why(report: Report) -> list[str]:
    lines = []
    for section in why.sections(report):
        lines += ["", *wrap(f"{why.TITLE}: {section.title}"), "=" * WIDTH]
        for number, (heading, observations) in enumerate(section.lists()):
            lines += [""] * bool(number) + wrap(heading, "-- ", "   ")
            lines += [line for each in observations for line in wrap(each, "   - ", "     ")]
    return [*lines, "", *wrap(why.CAVEAT)] if lines else []


def _pool(report: Report, with_hardware: bool) -> str:
    lines = [*wrap(prose.heading(report)), ""]
    for label, text in prose.setup(report):
        lines += wrap(text, f"{label}:".ljust(_LABEL_WIDTH), " " * _LABEL_WIDTH)
    for table in content.tables(report):
        own_lines = report.client.startswith("pgbench") or table.by_host
        if report.inputs:
            names = (line.name for section in table.sections for line in section.lines)
            own_lines |= max(map(len, names)) > _LONGEST_NAME
        lines += ["", *_table(table, table.compared, own_lines)]
    lines += ["", *wrap(prose.legend(report))]
    lines += _insert_tables(report)
    lines += _hardware(report) if with_hardware else []
    lines += _why(report)
    if notes := list(prose.notes(report)):
        lines += ["", "Notes", *(line for note in notes for line in wrap(note, "- ", "  "))]
    return "\n".join([*lines, "", *wrap(report.summary), ""])


def render(report: Report, with_hardware: bool) -> str:
    return "\n\n".join(_pool(pool, with_hardware) for pool in report.pools())
