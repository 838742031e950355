"""This module reads the command line that stands above a run's output.

A command line can hold passwords, so only chosen options leave this module.
"""

import re
from collections.abc import Iterable

from pgbenchctl.importers.lines import without_secrets
from pgbenchctl.model.saved import Tool

# The command is looked for in this many lines above a run.
LINES_KEPT = 40
# These arguments tell a command from a sentence that only names the program.
_ARGUMENTS = {
    Tool.PGBENCH: re.compile(r"(^| )--?[a-zA-Z]"),
    Tool.SYSBENCH: re.compile(r"^(?=(.* )?run\b)(.* )?--[a-z]", re.IGNORECASE),
}


class Command:
    """A Command is the last call of a tool in the lines above a run. Without one it is false."""

    def __init__(self, tool: Tool, lines: Iterable[str]) -> None:
        self._above = without_secrets(" ".join(lines))
        starts = list(re.finditer(rf"(?<![\w.=-]){tool}(?:\.exe)? (?=\S)", self._above))
        calls = (self._above[start.end() :] for start in reversed(starts))
        self._arguments = next((" " + call for call in calls if _ARGUMENTS[tool].search(call)), "")

    def __bool__(self) -> bool:
        return bool(self._arguments)

    def option(self, *flags: str, default: str | None = None) -> str | None:
        """Return the option's value, which is `on` for a bare flag.

        Return None if it cannot be known: there is no command, or the value is a shell variable.
        """
        for flag in flags:
            # A hyphen may be typed as an underscore, and mail may break the line after one.
            name = flag[:2] + flag[2:].replace("-", "[-_] ?")
            separator = r"(?:=| (?!-|run\b|oltp|\S*\.lua)|(?= |$))" if flag[1] == "-" else " ?"
            if values := re.findall(rf" {name}{separator}(\S*)", self._arguments):
                value: str = values[-1].strip("'\"") or "on"
                return value.lower() if re.fullmatch(r"[\w.:/-]{1,80}", value) else None
        return default if self else None

    def count(self, *flags: str) -> int | None:
        value = self.option(*flags) or ""
        return int(value) if value.isdecimal() else None

    def values(self, short: str, long: str) -> list[str]:
        """Return all the values of an option that may be repeated."""
        values = re.findall(rf" (?:{short} ?|{long}[= ])(\S+)", self._arguments)
        return [value.strip("'\"") for value in values]

    def has_word(self, word: str) -> bool:
        return word in self._arguments.split()

    def libpq_host(self) -> str | None:
        """Return the host that a URI, a connection string or PGHOST names."""
        pattern = r"(?:postgres(?:ql)?://(?:\S*@)?|(?<![\w-])(?:PG)?host=['\"]?)(\w[\w.-]{0,80})"
        hosts = re.findall(pattern, self._above, re.IGNORECASE) if self else []
        return hosts[-1].lower() if hosts else None

    def sysbench_script(self) -> str | None:
        """Return the script that the command names, or without a command, the lines above."""
        pattern = r"[ /](?:([\w-]{1,80})\.lua|(oltp_\w{1,80}|select_random_\w{1,80}|bulk_insert))\b"
        scripts = re.findall(pattern, self._arguments or " " + self._above, re.IGNORECASE)
        return "".join(scripts[-1]).lower() if scripts else None
