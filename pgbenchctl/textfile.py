"""Reads a text file as people save it: any line ends, with a BOM, UTF-16, or Windows-1252."""

import codecs
from pathlib import Path

from pgbenchctl.model.errors import InputError

LARGEST_BYTES = 4 * 2**20
# What mail programs, web pages and word processors put in place of plain spaces.
_SPACES = {0xA0: " ", 0x202F: " ", 0x200B: None, 0xFEFF: None, 0x1A: None}


def _decode(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", errors="replace")
    if len(raw) > 1 and (raw[0] == 0) != (raw[1] == 0):
        return raw.decode("utf-16-le" if raw[0] else "utf-16-be", errors="replace")
    try:
        return raw.decode("utf-8")
    except UnicodeDecodeError:
        return raw.decode("cp1252", errors="replace")


def decoded(raw: bytes) -> str:
    text = _decode(raw).removeprefix("\ufeff").removesuffix("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, *, plain_spaces: bool = True) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(LARGEST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    text = decoded(raw)
    if len(raw) > LARGEST_BYTES or "\0" in text:
        raise InputError(f"{path} is not a text file of at most 4 MB")
    return text.translate(_SPACES) if plain_spaces else text
