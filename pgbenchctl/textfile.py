"""This module reads text as people save it: in UTF-8, UTF-16 or Windows-1252, with any line end."""

from enum import StrEnum
from pathlib import Path

from pgbenchctl.model.errors import InputError

LARGEST_BYTES = 4 * 2**20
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


def read_start(path: Path, size: int) -> bytes:
    """Return a file's first bytes, or refuse the file if it cannot be read."""
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_text(path: Path, *, plain_spaces: bool = True) -> str:
    """Return the text of a small file, such as a config or a script."""
    content = read_start(path, LARGEST_BYTES + 1)
    text = decode_text(content)
    if text is None or len(content) > LARGEST_BYTES:
        raise InputError(f"{path} is not a text file of at most 4 MB")
    return text.translate(PLAIN_SPACES) if plain_spaces else text
