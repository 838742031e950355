"""This module reads and writes the syntax of postgresql.conf."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.textfile import LARGEST_BYTES, read_text

NAME = r"[A-Za-z_][A-Za-z0-9_$]*(?:\.[A-Za-z_][A-Za-z0-9_$]*)*"
_QUOTED = r"'(?:[^'\\]|\\.|'')*'"
_LINE = re.compile(rf"({NAME})(?:\s*=\s*|\s+|(?='))({_QUOTED}|[\w.:/+-]+)\s*(?:#.*)?")
_ESCAPE = re.compile(r"''|\\([0-7]{1,3}|.)")
_LETTERS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
INCLUDES = ("include", "include_if_exists", "include_dir")
_MOST_FILES, MOST_LINES, _DEEPEST = 500, 50_000, 50


@dataclass(frozen=True)
class Setting:
    value: str
    # This is the flag, or the file and line, that set it.
    origin: str


def values_of(settings: dict[str, Setting]) -> dict[str, str]:
    return {name: setting.value for name, setting in settings.items()}


def _unescape(found: re.Match[str]) -> str:
    if found[1] is None:
        return "'"
    return chr(int(found[1], 8)) if found[1][0] in "01234567" else _LETTERS.get(found[1], found[1])


def unquote(value: str) -> str:
    return _ESCAPE.sub(_unescape, value[1:-1]) if re.fullmatch(_QUOTED, value) else value


def quote(value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace("'", "''")
    return "'" + escaped.replace("\n", "\\n").replace("\r", "\\r") + "'"


def _syntax_error(origin: str, line: str) -> InputError:
    # Only the name is quoted back: the rest of the line may be a password.
    name = re.match(NAME, line)
    which = f"the line that sets {name[0]}" if name else "this line"
    return InputError(
        f"{origin}: cannot read {which}",
        "write name = value, with straight single quotes around a value that has spaces or commas",
    )


@dataclass
class ConfFile:
    """A ConfFile gathers the settings of a file, and of all that it includes."""

    # The names are in lower case. As in PostgreSQL, the last line that sets a name wins.
    settings: dict[str, Setting] = field(default_factory=dict)
    missing_includes: list[str] = field(default_factory=list)
    # A file that is included twice is listed twice, and its text counts twice.
    files: list[Path] = field(default_factory=list)
    lines: int = 0
    characters: int = 0

    def count(self, path: Path, text: str) -> None:
        """Note a file that was read. A few that include each other often could take hours."""
        self.files.append(path)
        self.lines += text.count("\n")
        self.characters += len(text)
        if (
            len(self.files) > _MOST_FILES
            or self.lines > MOST_LINES
            or self.characters > LARGEST_BYTES
        ):
            raise InputError(
                f"{self.files[0]} is too large for a config: with its includes, it has more "
                f"than {_MOST_FILES} files, {MOST_LINES:,} lines or 4 MB",
                "check that it is the right file, and that it includes each file only once",
            )

    def add_file(self, path: Path, including: tuple[Path, ...] = ()) -> None:
        """Add a file's settings. `including` has the files whose includes led to this one."""
        if path.resolve() in including:
            raise InputError(f"{path} includes itself", "remove the include that closes the circle")
        if len(including) > _DEEPEST:
            raise InputError(f"{self.files[0]}: its includes are nested more than {_DEEPEST} deep")
        text = read_text(path)
        self.count(path, text)
        self.add(path, text, including)

    def add(self, path: Path, text: str, including: tuple[Path, ...] = ()) -> None:
        for number, raw in enumerate(text.split("\n"), start=1):
            line, origin = raw.strip(), f"{path}, line {number}"
            if not line or line.startswith("#"):
                continue
            found = _LINE.fullmatch(line)
            if not found:
                raise _syntax_error(origin, line)
            name, value = found[1].lower(), unquote(found[2])
            if name not in INCLUDES:
                self.settings[name] = Setting(value, origin)
                continue
            target = path.parent / value
            if not target.exists():
                if name == "include":
                    raise InputError(
                        f"{origin}: the included file {target} does not exist",
                        "copy it there, or remove the line",
                    )
                # A copied config often lacks its conf.d, which on Debian is usually empty.
                self.missing_includes.append(f"{value} ({origin})")
                continue
            files = sorted(target.glob("[!.]*.conf")) if name == "include_dir" else [target]
            for file in files:
                self.add_file(file, (*including, path.resolve()))
