"""Reads patches as people save them: compressed, with CRLF, as UTF-16, or still inside the mail."""

import bz2
import codecs
import email
import gzip
import io
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from pgbenchctl.model.errors import InputError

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
_NEXT_MAIL = re.compile(rb"^(?=From \S+ .* \d{4}\r?$)", re.MULTILINE)
_COVER_LETTER = re.compile(rb"^Subject: .*\[.*\b0+/\d+\]", re.MULTILINE)
_SUFFIXES = re.compile(r"(\.(patch|diff|txt|eml|mbox|nocfbot|gz|bz2|xz))+$", re.I)
_PATCH_NAME = re.compile(r"\.(patch|diff)(\.|$)", re.I)


@dataclass(frozen=True)
class Patch:
    content: bytes
    file_name: str = field(compare=False)
    label: str = field(compare=False, default="")


def _unpacked(file: IO[bytes], path: Path) -> bytes:
    start = file.read(8)
    file.seek(0)
    openers = [how for magic, how in _COMPRESSED.items() if start.startswith(magic)]
    try:
        content: bytes = (openers[0](file) if openers else file).read(_LARGEST_BYTES + 1)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {error}", "save or download it again") from None
    if len(content) > _LARGEST_BYTES:
        raise InputError(f"{path} is not a patch of at most 64 MB")
    return _plain(content)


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


def _parts(mail: bytes, path: Path) -> list[Patch] | None:
    """The diffs in one mail, or in a file that is no mail. None for a cover letter."""
    headers = re.split(rb"\r?\n\r?\n", mail, maxsplit=1)[0]
    parts = [Patch(mail, path.name)]
    if _ENCODED_MAIL.search(headers):
        parts = [
            Patch(_unpacked(io.BytesIO(payload), path), Path(part.get_filename() or path.name).name)
            for part in email.message_from_bytes(mail).walk()
            if isinstance(payload := part.get_payload(decode=True), bytes)
        ]
    # Its diff, if it has one, is against the series' last version. Attachments are patches.
    if _COVER_LETTER.search(headers) and len(parts) == 1:
        return None
    return [part for part in parts if _DIFF.search(part.content)]


def _read_file(path: Path, *, must_be_a_patch: bool = True) -> list[Patch]:
    try:
        # Read whole first, because it may be a pipe.
        with path.open("rb") as file:
            content = _unpacked(io.BytesIO(file.read(_LARGEST_BYTES + 1)), path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    mails = [_parts(mail, path) for mail in _NEXT_MAIL.split(content) if mail.strip()]
    if mails == [None] or "cover-letter" in path.name:
        return []
    found = [patch for mail in mails for patch in mail or []]
    if not found and must_be_a_patch:
        raise InputError(
            f"{path} is not a patch: there is no diff in it",
            "save the attachment itself, or make it with git format-patch or diff -u",
        )
    if len(mails) > 1 and found:
        return [Patch(b"".join(patch.content for patch in found), path.name)]
    return found


def _in_natural_order(path: Path) -> list[str]:
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def _read(path: Path) -> list[Patch]:
    if not path.is_dir():
        return _read_file(path)
    found = [
        patch
        for file in sorted(path.iterdir(), key=_in_natural_order)
        if file.is_file() and not file.name.startswith(".")
        if (named := _PATCH_NAME.search(file.name)) or _SUFFIXES.search(file.name)
        for patch in _read_file(file, must_be_a_patch=bool(named))
    ]
    if not found:
        raise InputError(f"{path} holds no patch", "their names should end in .patch or .diff")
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
