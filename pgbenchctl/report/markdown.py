"""Markdown, for an issue or a pull request."""

import re

from pgbenchctl.analysis.model import Report
from pgbenchctl.report import content
from pgbenchctl.report.content import Line

# An underscore inside a word is no markup, and test and setting names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])")


def _text(raw: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], " ".join(raw.split()))


def _row(line: Line, name: str) -> str:
    verdict = f"{line.verdict} `{line.marker}`" if line.marker else line.verdict
    return f"| {' | '.join([name, line.value, line.ratio, line.interval, verdict])} |"


def render(report: Report) -> str:
    lines = [f"## {_text(content.heading(report))}", ""]
    lines += [f"- **{label}:** {_text(text)}" for label, text in content.setup(report)]
    for table in content.tables(report):
        header = Line("", "Base" if report.pairs() else "Rate", "Ratio", "Interval", "Verdict")
        lines += [
            "",
            f"### {_text(table.title)}",
            "",
            _row(header, "Test"),
            "|---|--:|--:|--:|---|",
        ]
        for section in table.sections:
            lines.append(_row(Line(""), f"**{_text(section.title)}**"))
            lines += [_row(line, _text(line.name)) for line in section.lines]
            if section.mean:
                lines.append(_row(section.mean, f"*{section.mean.name}*"))
    lines += ["", _text(content.legend(report))]
    if notes := list(content.notes(report)):
        lines += ["", "### Notes", "", *(f"- {_text(note)}" for note in notes)]
    return "\n".join([*lines, "", f"> {_text(report.summary)}", ""])
