"""Reads patches as people save them: compressed, with CRLF, as UTF-16, or still inside the mail."""

import bz2
import codecs
import email
import gzip
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pgbenchctl.errors import InputError

_LARGEST_BYTES = 64 * 2**20
_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DIFF = re.compile(
    rb"^(diff --git |--- .*\n\+\+\+ .*\n@@ |\*\*\* .*\n--- .*\n\*{15})", re.MULTILINE
)
_ENCODED_MAIL = re.compile(
    rb"^content-(transfer-encoding: *(quoted-printable|base64)|type: *multipart)", re.I | re.M
)
_SUFFIXES = re.compile(r"(\.(patch|diff|txt|eml|mbox|gz|bz2|xz))+$", re.I)


@dataclass(frozen=True)
class Patch:
    content: bytes
    file_name: str = field(compare=False)
    label: str = field(compare=False, default="")


def _unpacked(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            start = file.peek(8)
            openers = [how for magic, how in _COMPRESSED.items() if start.startswith(magic)]
            content: bytes = (openers[0](file) if openers else file).read(_LARGEST_BYTES + 1)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from None
    if len(content) > _LARGEST_BYTES:
        raise InputError(f"{path} is not a patch of at most 64 MB")
    return content


def _plain(content: bytes) -> bytes:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", errors="replace").encode()
    content = content.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    if b"\n" not in content:
        content = content.replace(b"\r", b"\n")
    # By the diff's own lines: a CR on the others alone belongs to the file that is patched.
    if re.search(rb"^(\+\+\+ |diff --git |\*{15}).*\r$", content, re.MULTILINE):
        content = content.replace(b"\r\n", b"\n")
    # No line of a hunk starts with a no-break space, unless a web page put it there.
    if re.search(rb"^\xc2\xa0", content, re.MULTILINE):
        content = content.replace(b"\xc2\xa0", b" ")
    return content if content.endswith(b"\n") else content + b"\n"


def _read_file(path: Path) -> list[Patch]:
    content = _plain(_unpacked(path))
    parts = [(path.name, content)]
    if _ENCODED_MAIL.search(re.split(rb"\r?\n\r?\n", content, maxsplit=1)[0]):
        parts = []
        for part in email.message_from_bytes(content).walk():
            if isinstance(payload := part.get_payload(decode=True), bytes):
                payload = gzip.decompress(payload) if payload[:2] == b"\x1f\x8b" else payload
                parts.append((Path(part.get_filename() or path.name).name, _plain(payload)))
    return [Patch(text, name) for name, text in parts if _DIFF.search(text)]


def _in_natural_order(path: Path) -> list[str]:
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def _read(path: Path) -> list[Patch]:
    if path.is_dir():
        files = [each for each in path.iterdir() if _SUFFIXES.search(each.name) and each.is_file()]
        ordered = sorted((f for f in files if not f.name.startswith(".")), key=_in_natural_order)
        if found := [patch for file in ordered for patch in _read_file(file)]:
            return found
        raise InputError(f"{path} holds no patch", "their names should end in .patch or .diff")
    found = _read_file(path)
    if not found and "cover-letter" not in path.name:
        raise InputError(
            f"{path} is not a patch: there is no diff in it",
            "save the attachment itself, or make it with git format-patch or diff -u",
        )
    return found


def read_series(paths: list[Path]) -> list[Patch]:
    """Each is labelled by its number in the series, or else by its name."""
    series = [patch for path in paths for patch in _read(path)]
    if paths and not series:
        raise InputError(f"{paths[0]} is a cover letter, with no diff", "give the patches too")
    stems = [_SUFFIXES.sub("", " ".join(patch.file_name.split())) or "patch" for patch in series]
    numbers = [found[1] if (found := re.match(r"(?:v\d+-)?(\d{4})\b", s)) else s for s in stems]
    taken = Counter(numbers)
    return [
        replace(patch, label=number if taken[number] == 1 else stem, file_name=f"{stem}.patch")
        for patch, stem, number in zip(series, stems, numbers, strict=True)
    ]
