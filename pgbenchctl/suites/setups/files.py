"""This module reads --setup and --data, and checks that a setup was given the files it names."""

import itertools
import re
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.suite.setups import Input
from pgbenchctl.psql.masking import ScriptError, mask
from pgbenchctl.suites.setups.model import InputFile
from pgbenchctl.textfile import (
    GZIP_MAGIC,
    LARGEST_BYTES,
    Encoding,
    decode_text,
    detect_encoding,
    read_start,
    unpacked_start,
)

# Compressed data is taken to be so many times as large when it is unpacked.
_GZIP_FACTOR = 5
# Rewriting more lines would hold the command up, so such a setup must give bare names.
_MOST_FILES_READ = 50_000
_DUMP_HEADER = re.compile(rb"PostgreSQL database (cluster )?dump")
_READS_A_FILE = re.compile(r"\\(copy|ir?|include\w*)\s", re.IGNORECASE)
_COMMAND = re.compile(r"\s*\\(\w+)(.*)")
_COPY_FROM = re.compile(r"^(?!\s*\()(.*?\bfrom\s+)('(?:[^']|'')*'|[^\s;']+)", re.IGNORECASE)
_INCLUDED = re.compile(r"^(\s+)('(?:[^']|'')*'|[^\s;']+)")
# These commands of psql read a file. Each pattern finds what precedes its name, and the name.
_READERS = {
    "copy": _COPY_FROM,
    **dict.fromkeys(("i", "ir", "include", "include_relative"), _INCLUDED),
}


def start_of(path: Path) -> tuple[bytes, int]:
    """Return the file's first bytes and its size, both as they are when it is unpacked."""
    start = unpacked_start(path, LARGEST_BYTES + 1)
    is_packed = read_start(path, len(GZIP_MAGIC)) == GZIP_MAGIC
    return start, path.stat().st_size * (_GZIP_FACTOR if is_packed else 1)


def _with_data_by_name(text: str, path: Path, data: list[str]) -> str:
    """Return the setup with bare names for its data files, which share a directory on the host."""
    if not 0 < len(_READS_A_FILE.findall(text)) < _MOST_FILES_READ:
        return text
    lines = text.split("\n")
    try:
        masked = mask(text)
    except ScriptError:
        # Rows after COPY FROM stdin may have quotes that never close.
        masked = text
    offsets = [0, *itertools.accumulate(len(line) + 1 for line in lines)]
    open_conditions = 0
    for index, line in enumerate(lines):
        command = _COMMAND.match(line)
        # The mask has spaces in place of comments.
        if not command or masked[offsets[index] + command.start(1)] == " ":
            continue
        name, rest = command[1].lower(), command[2]
        open_conditions += {"if": 1, "endif": -1}.get(name, 0)
        found = _READERS[name].match(rest) if name in _READERS else None
        if not found or found[2].lower() in ("stdin", "pstdin", "program") or found[2][0] == ":":
            continue
        named = found[2].strip("'").replace("''", "'")
        base = re.split(r"[/\\]", named)[-1]
        if base in data:
            quoted = "'" + base.replace("'", "''") + "'"
            lines[index] = f"\\{name}{found[1]}{quoted}{rest[found.end() :]}"
        elif not open_conditions:
            raise InputError(
                f"{path}, line {index + 1}: it reads {named}, which was not given",
                f"add --data {named}",
            )
    return "\n".join(lines)


def _setup(path: Path, file: str, data: list[str]) -> InputFile:
    """Return a setup, which is shipped under the name `file`. `data` has the data files' names."""
    if (path / "toc.dat").is_file():
        size = sum(part.stat().st_size for part in path.iterdir())
        return InputFile(Input(path.name, "archive", file), path, size * _GZIP_FACTOR, is_dump=True)
    start, size = start_of(path)
    if start.startswith((b"PGDMP", b"toc.dat\0")):
        if size != path.stat().st_size:
            raise InputError(f"{path} is a compressed archive", "gunzip it, and give the result")
        return InputFile(Input(path.name, "archive", file), path, size * _GZIP_FACTOR, is_dump=True)
    text = decode_text(start)
    if text is None or not text.strip():
        raise InputError(f"{path} is neither SQL nor an archive of pg_dump")
    # A file that states another encoding than UTF-8 is not ours to decode. Any such encoding
    # is detected as Windows-1252.
    states_encoding = re.search(rb"client_encoding|\\encoding", start)
    is_foreign = states_encoding and detect_encoding(start) is Encoding.WINDOWS_1252
    is_dump = bool(_DUMP_HEADER.search(start[:200]))
    if len(start) > LARGEST_BYTES or is_foreign or is_dump:
        return InputFile(Input(path.name, "sql", file), path, size, is_dump=is_dump)
    text = _with_data_by_name(text, path, data)
    return InputFile(Input(path.name, "sql", file), path, len(text), text)


def read_inputs(setups: list[Path], data: list[Path]) -> list[InputFile]:
    names = [path.name for path in data]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two data files are named {twice[0]}", "rename one")
    files = [_setup(path, f"setup-{number}", names) for number, path in enumerate(setups, start=1)]
    for number, path in enumerate(data, start=1):
        _, size = start_of(path)
        files.append(InputFile(Input(path.name, "data", f"data-{number}"), path, size))
    return files
