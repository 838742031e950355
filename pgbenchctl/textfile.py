"""This module reads text as people save it: in UTF-8, UTF-16 or Windows-1252, with any line end."""

import gzip
import io
import os
import select
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

from pgbenchctl.model.errors import InputError

LARGEST_BYTES = 4 * 2**20
# The shell's <(command) and | have these names. Their command is running, and may take its time.
_SHELL_PIPES = ("/dev/fd/", "/proc/self/fd/", "/dev/stdin")
_PATIENCE_SECONDS = 0.5
# So much of a large file tells its encoding and its format.
_STREAM_START_BYTES = 2**18
GZIP_MAGIC = b"\x1f\x8b"
# Mail programs, web pages and word processors put these in place of plain spaces.
PLAIN_SPACES = {0xA0: " ", 0x202F: " ", 0x200B: None, 0xFEFF: None, 0x1A: None}
# A terminal's colour codes, or the Ctrl-Z that ends a DOS file, would make text look binary.
_CONTROLS_AS_SPACES = bytes.maketrans(bytes(range(1, 32)), b" " * 31)


class Encoding(StrEnum):
    """An Encoding is one that we accept. Its value is the name of Python's codec."""

    UTF_8 = "utf-8"
    UTF_8_WITH_BOM = "utf-8-sig"
    UTF_16_WITH_BOM = "utf-16"
    UTF_16_LE = "utf-16-le"
    UTF_16_BE = "utf-16-be"
    WINDOWS_1252 = "cp1252"


UTF_16 = (Encoding.UTF_16_WITH_BOM, Encoding.UTF_16_LE, Encoding.UTF_16_BE)
_ENCODING_BY_NAME = {"ascii": Encoding.UTF_8} | {encoding.value: encoding for encoding in Encoding}


def detect_encoding(content: bytes) -> Encoding | None:
    """Return the encoding of a file's content, or None if it is not text."""
    # Most commands read no text file, and need not wait for this import.
    import chardet

    name = chardet.detect(
        content.translate(_CONTROLS_AS_SPACES),
        include_encodings=_ENCODING_BY_NAME,
        max_bytes=len(content) + 1,
        compat_names=False,
    )["encoding"]
    return _ENCODING_BY_NAME[name] if name else None


def decode_text(content: bytes) -> str | None:
    """Return a file's content as text with Unix line ends, or None if it is not text."""
    encoding = detect_encoding(content)
    if encoding is None:
        return None
    text = content.decode(encoding, errors="replace").removeprefix("\ufeff").removesuffix("\x1a")
    return None if "\0" in text else text.replace("\r\n", "\n").replace("\r", "\n")


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY)


def _read_unless_silent(path: Path, size: int) -> bytes:
    """Return a file's first bytes, or refuse a named pipe or a device that sends nothing."""
    content = bytearray()
    with open(path, "rb", buffering=0, opener=_open_without_waiting) as file:
        is_awaited = str(path).startswith(_SHELL_PIPES) and not file.isatty()
        while len(content) < size:
            if not select.select([file], [], [], None if is_awaited else _PATIENCE_SECONDS)[0]:
                raise InputError(
                    f"cannot read {path}: it is a pipe or a device, and nothing comes from it",
                    "give a file, or the output of a command as <(COMMAND)",
                )
            if not (more := file.read(size - len(content))):
                break
            content += more
    return bytes(content)


def read_start(path: Path, size: int) -> bytes:
    """Return a file's first bytes, or refuse the file if it cannot be read."""
    try:
        return _read_unless_silent(path, size)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_text(path: Path, *, plain_spaces: bool = True, most_bytes: int = LARGEST_BYTES) -> str:
    """Return the text of a small file, such as a config or a script."""
    content = read_start(path, most_bytes + 1)
    text = decode_text(content) if len(content) <= most_bytes else None
    if text is None:
        raise InputError(f"{path} is not a text file of at most {most_bytes // 2**20} MB")
    return text.translate(PLAIN_SPACES) if plain_spaces else text


def _unpacked(path: Path) -> gzip.GzipFile | BinaryIO:
    if not path.is_file() and path.exists():
        raise InputError(
            f"{path} is not a file", "save it as one, so that a repeat can read it too"
        )
    return gzip.open(path) if read_start(path, len(GZIP_MAGIC)) == GZIP_MAGIC else path.open("rb")


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {reason}") from None


def unpacked_start(path: Path, size: int) -> bytes:
    """Return the first bytes of a file, which may be gzipped."""
    with _refusing_damage(path), _unpacked(path) as file:
        return file.read(size)


def _whole_lines_of_start(path: Path) -> bytes:
    """Return a file's start, which must not end within a character."""
    start = unpacked_start(path, _STREAM_START_BYTES)
    end = start.rfind(b"\n") + 1 if len(start) == _STREAM_START_BYTES else 0
    # UTF-16 has two bytes for a line's end.
    return start[: end + end % 2] if end and b"\0" in start else start[: end or None]


def start_of_text(path: Path) -> str | None:
    """Return the start of a file of any size, or None if it is not text."""
    return decode_text(_whole_lines_of_start(path))


def stream_lines(path: Path, longest: int) -> Iterator[str]:
    """Yield the lines of a text file of any size. A longer line is yielded in parts."""
    encoding = detect_encoding(_whole_lines_of_start(path))
    with _refusing_damage(path), io.TextIOWrapper(_unpacked(path), encoding, "replace") as file:
        while line := file.readline(longest):
            yield line
