"""Plain text that survives a mail program."""

import textwrap

from pgbenchctl.analysis.model import Report
from pgbenchctl.report import content
from pgbenchctl.report.content import Line, Table

WIDTH = 72
_LABEL_WIDTH = 10
# Beside longer names, such as those of sysbench42, there is no room for the base's rate.
_LONGEST_NAME_WITH_RATE = 25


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

    header = (
        Line("test", "base", "ratio", "interval", "verdict") if compared else Line("test", "rate")
    )
    lines = [*wrap(table.title), "=" * WIDTH, row(header)]
    for section in table.sections:
        lines += ["", *wrap(section.title, "-- ", "   "), *map(row, section.lines)]
        if section.mean:
            lines.append(row(Line(**{**vars(section.mean), "name": f"  {section.mean.name}"})))
    return lines


def render(report: Report) -> str:
    lines = [*wrap(content.heading(report)), ""]
    for label, text in content.setup(report):
        lines += wrap(text, f"{label}:".ljust(_LABEL_WIDTH), " " * _LABEL_WIDTH)
    for table in content.tables(report):
        lines += ["", *_table(table, bool(report.pairs()), report.client != "native")]
    lines += ["", *wrap(content.legend(report))]
    if notes := list(content.notes(report)):
        lines += ["", "Notes", *(line for note in notes for line in wrap(note, "- ", "  "))]
    return "\n".join([*lines, "", *wrap(report.summary), ""])
