"""This module reads patches as people save them: compressed, with CRLF, in UTF-16, or as mail."""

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

from pgbenchctl.model.errors import InputError
from pgbenchctl.textfile import GZIP_MAGIC, UTF_16, detect_encoding, read_start

_LARGEST_BYTES = 64 * 2**20
_OPENER_BY_MAGIC: dict[bytes, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    GZIP_MAGIC: gzip.open,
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
_NUMBER_IN_SERIES = re.compile(r"(?:v\d+-)?(\d{4})\b")


@dataclass(frozen=True)
class Patch:
    """A Patch is equal to any other with the same content, whatever their names."""

    content: bytes
    file_name: str = field(compare=False)
    label: str = field(compare=False, default="")


def _unpack(content: bytes, path: Path) -> bytes:
    """Return the content of a file or an attachment, uncompressed and fit for `patch`."""
    try:
        for magic, opener in _OPENER_BY_MAGIC.items():
            if content.startswith(magic):
                content = opener(io.BytesIO(content)).read(_LARGEST_BYTES + 1)
                break
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {error}", "save or download it again") from None
    if len(content) > _LARGEST_BYTES:
        raise InputError(f"{path} is not a patch of at most 64 MB")
    return _repair(content)


def _repair(content: bytes) -> bytes:
    """Undo what editors and web pages do to a patch."""
    # `patch` cannot read UTF-16. Any other bytes must stay, to match the files that they patch.
    encoding = detect_encoding(content)
    if encoding in UTF_16:
        content = content.decode(encoding, errors="replace").encode()
    content = content.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    if b"\n" not in content:
        content = content.replace(b"\r", b"\n")
    # Only the diff's headers tell, because a CR on other lines may belong to the patched file.
    if re.search(rb"^(\+\+\+ |diff --git |\*{15}).*\r$", content, re.MULTILINE):
        content = content.replace(b"\r\n", b"\n")
    # No line of a hunk starts with a no-break space, unless a web page put it there.
    if re.search(rb"^\xc2\xa0", content, re.MULTILINE):
        content = content.replace(b"\xc2\xa0", b" ")
    return content if content.endswith(b"\n") else content + b"\n"


def _patches_in_mail(mail: bytes, path: Path) -> list[Patch] | None:
    """Return the diffs in one mail or plain file, or None if it is a cover letter."""
    headers = re.split(rb"\r?\n\r?\n", mail, maxsplit=1)[0]
    parts = [Patch(mail, path.name)]
    if _ENCODED_MAIL.search(headers):
        parts = [
            Patch(_unpack(payload, path), Path(part.get_filename() or path.name).name)
            for part in email.message_from_bytes(mail).walk()
            if isinstance(payload := part.get_payload(decode=True), bytes)
        ]
    # A diff in a cover letter's text is against the series' last version. Attachments do count.
    if _COVER_LETTER.search(headers) and len(parts) == 1:
        return None
    return [part for part in parts if _DIFF.search(part.content)]


def _read_file(path: Path, *, must_be_a_patch: bool = True) -> list[Patch]:
    content = _unpack(read_start(path, _LARGEST_BYTES + 1), path)
    by_mail = [_patches_in_mail(mail, path) for mail in _NEXT_MAIL.split(content) if mail.strip()]
    if by_mail == [None] or "cover-letter" in path.name:
        return []
    patches = [patch for in_mail in by_mail for patch in in_mail or []]
    if not patches and must_be_a_patch:
        raise InputError(
            f"{path} is not a patch: there is no diff in it",
            "save the attachment itself, or make it with git format-patch or diff -u",
        )
    if len(by_mail) > 1 and patches:
        return [Patch(b"".join(patch.content for patch in patches), path.name)]
    return patches


def _natural_order(path: Path) -> list[str]:
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def _read_folder(folder: Path) -> list[Patch]:
    patches = []
    for file in sorted(folder.iterdir(), key=_natural_order):
        if not file.is_file() or file.name.startswith("."):
            continue
        if _PATCH_NAME.search(file.name):
            patches += _read_file(file)
        elif _SUFFIXES.search(file.name):
            patches += _read_file(file, must_be_a_patch=False)
    if not patches:
        raise InputError(f"{folder} holds no patch", "their names should end in .patch or .diff")
    return patches


def read_series(paths: list[Path]) -> list[Patch]:
    """Return the patches in these files and folders, labelled by number or else by name."""
    series = []
    for path in paths:
        series += _read_folder(path) if path.is_dir() else _read_file(path)
    if paths and not series:
        raise InputError(f"{paths[0]} is a cover letter, with no diff", "give the patches too")
    stems = [_SUFFIXES.sub("", " ".join(patch.file_name.split())) or "patch" for patch in series]
    numbers = [match[1] if (match := _NUMBER_IN_SERIES.match(stem)) else stem for stem in stems]
    uses = Counter(numbers)
    return [
        replace(patch, label=number if uses[number] == 1 else stem, file_name=f"{stem}.patch")
        for patch, stem, number in zip(series, stems, numbers, strict=True)
    ]
