"""What a command line above a run's output says. Only chosen options leave this module."""

import re
from collections.abc import Iterable

from pgbenchctl.importers.lines import without_secrets

LINES_KEPT = 40
# What tells a command from a sentence that names the program.
_CALLS = {
    "pgbench": re.compile(r"(^| )--?[a-zA-Z]"),
    "sysbench": re.compile(r"^(?=(.* )?run\b)(.* )?--[a-z]", re.IGNORECASE),
}
_STOCK_SCRIPTS = re.compile(
    r"(?<![a-z])(point.select|read.only|read.write|write.only|update.index|update.non.?index"
    r"|random.points|random.ranges|bulk.insert|insert|delete)(?![a-z])",
    re.IGNORECASE,
)


class Command:
    def __init__(self, program: str, lines: Iterable[str]) -> None:
        """Of the lines before a run, the last that starts the program and those after it."""
        self._before = without_secrets(" ".join(lines))
        starts = list(re.finditer(rf"(?<![\w.=-]){program}(?:\.exe)? (?=\S)", self._before))
        calls = (self._before[start.end() :] for start in reversed(starts))
        self._text = next((" " + call for call in calls if _CALLS[program].search(call)), "")

    def __bool__(self) -> bool:
        return bool(self._text)

    def option(self, *flags: str, default: str | None = None) -> str | None:
        """`on` for a bare flag, and nothing for a shell variable or without a command."""
        for flag in flags:
            # A hyphen may be typed as an underscore, and mail may break the line after one.
            name = flag[:2] + flag[2:].replace("-", "[-_] ?")
            value = r"(?:=| (?!-|run\b|oltp|\S*\.lua)|(?= |$))" if flag[1] == "-" else " ?"
            if values := re.findall(rf" {name}{value}(\S*)", self._text):
                text: str = values[-1].strip("'\"") or "on"
                return text.lower() if re.fullmatch(r"[\w.:/-]{1,80}", text) else None
        return default if self else None

    def values(self, short: str, long: str) -> list[str]:
        """Of an option that may be repeated."""
        found = re.findall(rf" (?:{short} ?|{long}[= ])(\S+)", self._text)
        return [each.strip("'\"") for each in found]

    def libpq_host(self) -> str | None:
        """From a URI, a connection string or PGHOST."""
        pattern = r"(?:postgres(?:ql)?://(?:\S*@)?|(?<![\w-])(?:PG)?host=['\"]?)(\w[\w.-]{0,80})"
        found = re.findall(pattern, self._before, re.IGNORECASE) if self else []
        return found[-1].lower() if found else None

    def has_word(self, word: str) -> bool:
        return word in self._text.split()

    def sysbench_script(self) -> str | None:
        pattern = r"[ /](?:([\w-]{1,80})\.lua|(oltp_\w{1,80}|select_random_\w{1,80}|bulk_insert))\b"
        if found := re.findall(pattern, self._text or " " + self._before, re.IGNORECASE):
            return "".join(found[-1]).lower()
        return None


def stock_script_in(file_name: str) -> str | None:
    """sysbench does not print which script it ran, but people name their files after it."""
    found = _STOCK_SCRIPTS.search(file_name)
    name = re.sub(r"[^a-z]", "_", found[1].lower()) if found else None
    if not name or name == "bulk_insert":
        return name
    return ("select_" if "random" in name else "oltp_") + name.replace("nonindex", "non_index")
