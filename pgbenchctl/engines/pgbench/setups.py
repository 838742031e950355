"""Reads --setup and --data: what kind each file is, and whether the files it names were given."""

import gzip
import itertools
import re
import zlib
from pathlib import Path

from pgbenchctl.engines.pgbench.driver.script import ScriptError, mask
from pgbenchctl.engines.spec import InputFile
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.suite.scripts import Input
from pgbenchctl.textfile import LARGEST_BYTES, decode_text

_GZIP_FACTOR = 5
_COMMAND = re.compile(r"\s*\\(\w+)(.*)")
_COPY_FROM = re.compile(r"^(?!\s*\()(.*?\bfrom\s+)('(?:[^']|'')*'|[^\s;']+)", re.IGNORECASE)
_INCLUDED = re.compile(r"^(\s+)('(?:[^']|'')*'|[^\s;']+)")
_READERS = {
    "copy": _COPY_FROM,
    **dict.fromkeys(("i", "ir", "include", "include_relative"), _INCLUDED),
}


def _start(path: Path) -> tuple[bytes, int]:
    """The file's first bytes, unpacked, and its unpacked size."""
    try:
        if not path.is_file() and path.exists():
            raise InputError(f"{path} is not a file")
        with path.open("rb") as file:
            if file.peek(2)[:2] == b"\x1f\x8b":
                return gzip.open(file).read(LARGEST_BYTES + 1), path.stat().st_size * _GZIP_FACTOR
            return file.read(LARGEST_BYTES + 1), path.stat().st_size
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from None


def _with_data_by_name(text: str, path: Path, data: list[str]) -> str:
    """On the host all data files are in one directory, wherever the script looked for them."""
    lines = text.split("\n")
    try:
        masked = mask(text)
    except ScriptError:
        # Rows after COPY FROM stdin may have quotes that never close.
        masked = text
    conditional, offsets = 0, itertools.accumulate((len(line) + 1 for line in lines), initial=0)
    for index, (line, offset) in enumerate(zip(list(lines), list(offsets), strict=False)):
        command = _COMMAND.match(line)
        if not command or masked[offset + command.start(1)] == " ":
            continue
        name, rest = command[1].lower(), command[2]
        conditional += (name == "if") - (name == "endif")
        found = _READERS[name].match(rest) if name in _READERS else None
        if not found or found[2].lower() in ("stdin", "pstdin", "program") or found[2][0] == ":":
            continue
        named = found[2].strip("'").replace("''", "'")
        base = re.split(r"[/\\]", named)[-1]
        if base in data:
            quoted = "'" + base.replace("'", "''") + "'"
            lines[index] = f"\\{name}{found[1]}{quoted}{rest[found.end() :]}"
        elif not conditional:
            raise InputError(
                f"{path}, line {index + 1}: it reads {named}, which was not given",
                f"add --data {named}",
            )
    return "\n".join(lines)


def _setup(path: Path, file: str, data: list[str]) -> InputFile:
    if (path / "toc.dat").is_file():
        size = sum(each.stat().st_size for each in path.iterdir())
        return InputFile(Input(path.name, "archive", file), path, size * _GZIP_FACTOR)
    start, size = _start(path)
    if start.startswith((b"PGDMP", b"toc.dat\0")):
        if size != path.stat().st_size:
            raise InputError(f"{path} is a compressed archive", "gunzip it, and give the result")
        return InputFile(Input(path.name, "archive", file), path, size * _GZIP_FACTOR)
    text = decode_text(start)
    if text is None or not text.strip():
        raise InputError(f"{path} is neither SQL nor an archive of pg_dump")
    if found := re.search(r"^\s*\\c(onnect)?\s", text, re.MULTILINE):
        raise InputError(
            f"{path}, line {text.count(chr(10), 0, found.end() - 1) + 1}: it connects to another "
            "database, where the script would not find the data",
            "remove the line; dump one database, without --create",
        )
    # A file that states another encoding than UTF-8 is not ours to decode.
    encoded = re.search(rb"client_encoding|\\encoding", start) and "\ufffd" in start.decode(
        errors="replace"
    )
    if len(start) > LARGEST_BYTES or encoded or b"PostgreSQL database dump" in start[:200]:
        return InputFile(Input(path.name, "sql", file), path, size)
    text = _with_data_by_name(text, path, data)
    return InputFile(Input(path.name, "sql", file), path, len(text), text)


def read_inputs(setups: list[Path], data: list[Path]) -> list[InputFile]:
    names = [path.name for path in data]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two data files are named {twice[0]}", "rename one")
    return [
        *(_setup(path, f"setup-{n}", names) for n, path in enumerate(setups, start=1)),
        *(
            InputFile(Input(path.name, "data", f"data-{n}"), path, _start(path)[1])
            for n, path in enumerate(data, start=1)
        ),
    ]
