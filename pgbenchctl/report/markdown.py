"""Markdown, for an issue or a pull request."""

import re

from pgbenchctl.analysis.model import Report
from pgbenchctl.engines.insert import tables
from pgbenchctl.report import content, hardware, prose, why
from pgbenchctl.report.content import Line

# An underscore inside a word is no markup, and test and setting names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])")


def _text(raw: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], " ".join(raw.split()))


def _row(line: Line, name: str) -> str:
    verdict = f"{line.verdict} `{line.marker}`" if line.marker else line.verdict
    return f"| {' | '.join([name, line.value, line.ratio, line.interval, verdict])} |"


def _hardware(report: Report) -> list[str]:
    lines = []
    for table in hardware.tables(report):
        lines += ["", f"### {table.title}", "", f"| Test | Arm | {' | '.join(hardware.COLUMNS)} |"]
        lines.append("|---|---|" + "--:|" * len(hardware.COLUMNS))
        for name, rows in table.sections.items():
            for index, (label, cells) in enumerate(rows):
                lines.append(f"| {' | '.join([_text(name) * (not index), _text(label), *cells])} |")
    return [*lines, "", _text(hardware.legend(report))]


def _insert_tables(report: Report) -> list[str]:
    lines = []
    for grid in tables.Tables(report, [arm.name for arm in report.arms], marked=True).all():
        header, *rows = (f"| {' | '.join(map(_text, row))} |" for row in (grid.header, *grid.rows))
        rule = "|" + "---|" * grid.labels + "--:|" * (len(grid.header) - grid.labels)
        lines += ["", f"### {grid.title}", "", header, rule, *rows]
        lines += ["", _text(grid.note).replace("+", "\\+", 1)] if grid.note else []
    return lines


def _why(report: Report) -> list[str]:
    lines = []
    for section in why.sections(report):
        lines += ["", f"### {why.TITLE}: {_text(section.title)}", ""]
        for heading, observations in section.lists():
            lines += [f"- **{_text(heading)}**", *(f"  - {_text(each)}" for each in observations)]
    return [*lines, "", why.CAVEAT] if lines else []


def _pool(report: Report, with_hardware: bool) -> str:
    lines = [f"## {_text(prose.heading(report))}", ""]
    lines += [f"- **{label}:** {_text(text)}" for label, text in prose.setup(report)]
    for table in content.tables(report):
        header = Line("", "Base" if table.compared else "Rate", "Ratio", "Interval", "Verdict")
        lines += [
            "",
            f"### {_text(table.title)}",
            "",
            _row(header, "Host" if table.by_host else "Test"),
            "|---|--:|--:|--:|---|",
        ]
        for section in table.sections:
            lines.append(_row(Line(""), f"**{_text(section.title)}**"))
            lines += [_row(line, _text(line.name)) for line in section.lines]
            if section.mean:
                lines.append(_row(section.mean, f"*{section.mean.name}*"))
    lines += ["", _text(prose.legend(report))]
    lines += _insert_tables(report)
    lines += _hardware(report) if with_hardware else []
    lines += _why(report)
    if notes := list(prose.notes(report)):
        lines += ["", "### Notes", "", *(f"- {_text(note)}" for note in notes)]
    return "\n".join([*lines, "", f"> {_text(report.summary)}", ""])


def render(report: Report, with_hardware: bool) -> str:
    return "\n".join(_pool(pool, with_hardware) for pool in report.pools())
