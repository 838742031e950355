"""This module streams a saved file's lines, without what mail, terminals and loggers add."""

import gzip
import io
import os
import quopri
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from pgbenchctl.importers.screening import ScreenedStream
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.units import GB
from pgbenchctl.textfile import GZIP_MAGIC, PLAIN_SPACES, detect_encoding
from pgbenchctl.wording import printable

LARGEST_GB = 16
_LONGEST_LINE = 2**16
# The encoding is detected in this much of a file's start.
_HEAD_BYTES = 2**13
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# A no-break space of Windows-1252 is read as U+FFFD if the head was plain ASCII.
_SPACES = PLAIN_SPACES | {0xFFFD: " "}
_UNESCAPED = {"&lt;": "<", "&gt;": ">", "&nbsp;": " ", "&amp;": "&", "\\_": "_", "**": "", "`": ""}
_MARKUP = re.compile("|".join(map(re.escape, _UNESCAPED)))
# These words open a line of either tool, so whatever stands before them is a prefix.
_OPENING = re.compile(
    r"transaction type:|scaling factor:|query mode:|number of (?:clients|threads):|pgbench \(\d"
    r"|sysbench \d\.\d|(?:sql|oltp test) statistics:"
)
_SECRET = re.compile(
    r"(password\s*=\s*|-password\s+|password\s+(?='))(?!--)('[^']*'|\"[^\"]*\"|\S+)"
    r"|(://[^\s:@/]*:)\S*(?=@)",
    re.IGNORECASE,
)


def without_secrets(text: str) -> str:
    return _SECRET.sub(lambda match: f"{match[1] or match[3]}...", text)


def quotable(text: str, longest: int = 200) -> str:
    """Return a piece of a file as one short line without passwords, which a report may show."""
    line = printable(" ".join(without_secrets(text).split()))
    return line if len(line) <= longest else line[: longest - 3] + "..."


def _decoded_lines(path: Path) -> Iterator[str]:
    not_text = InputError(
        f"{printable(path)} is not text: it has NUL bytes",
        "unpack it first; only gzip is read as it is",
    )
    too_large = InputError(
        f"{printable(path)} has more than {LARGEST_GB} GB of text",
        "give pgbench's summary, or a log made with --aggregate-interval",
    )
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_size > LARGEST_GB * GB:
            raise too_large
        unpacked = gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP_MAGIC) else file
        stream = io.BufferedReader(unpacked, _HEAD_BYTES)
        # The head is cut at a line's end, because half a character would not look like UTF-8.
        head = stream.peek()
        encoding = detect_encoding(head[: head.rfind(b"\n") + 1] or head)
        if encoding is None:
            raise not_text
        screened = io.BufferedReader(ScreenedStream(stream, printable(path)))
        with io.TextIOWrapper(screened, encoding, "replace") as text:
            size = 0
            while line := text.readline(_LONGEST_LINE):
                if size < _LONGEST_LINE and "\0" in line:
                    raise not_text
                size += len(line)
                if size > LARGEST_GB * GB:
                    raise too_large
                yield line


def _without_mail_encoding(lines: Iterable[str]) -> Iterator[str]:
    """Undo a mail's quoted-printable encoding, which shows in its equals signs."""
    is_encoded, unfinished = False, ""
    for line in lines:
        is_encoded = is_encoded or "=3D" in line
        if not is_encoded:
            yield line
        elif line.endswith("=\n") and len(unfinished) < _LONGEST_LINE:
            unfinished += line[:-2]
        else:
            yield quopri.decodestring((unfinished + line).encode()).decode(errors="replace")
            unfinished = ""
    yield unfinished


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines that are not blank, without colours, quote marks and outer spaces."""
    try:
        for line in _without_mail_encoding(_decoded_lines(path)):
            # Most lines need neither change, and a log can have millions of them.
            if not line.isascii() or "\x1a" in line:
                line = line.translate(_SPACES)
            if "\x1b" in line:
                line = _COLOUR.sub("", line)
            if line := line.lstrip("> \t").strip():
                yield line
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{printable(path)} is a damaged gzip file", "copy it again") from None
    except OSError as error:
        hint = "give files or folders that exist, and that you may read"
        raise InputError(f"cannot read {printable(path)}: {error.strerror}", hint) from None


def _prefix_pattern(prefix: str) -> re.Pattern[str]:
    """Return a pattern for the prefix with any numbers, since times and line counts change."""
    # GitLab adds a letter for standard output or error.
    number = r"\d+(?:[OE]\b\+?)?"
    words = (number.join(map(re.escape, re.split(number, word))) for word in prefix.split())
    return re.compile(r"\s*".join(words) + (r"(?: |$)" if prefix.endswith(" ") else ""))


def plain_lines(lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines with single spaces, and without markup or a logger's prefix."""
    prefix = None
    for marked_up in lines:
        line = " ".join(_MARKUP.sub(lambda match: _UNESCAPED[match[0]], marked_up).split())
        if opening := _OPENING.search(line.lower()):
            prefix = _prefix_pattern(line[: opening.start()]) if opening.start() else None
        if prefix and (match := prefix.match(line)):
            line = line[match.end() :]
            if match[0].rstrip().endswith('"'):
                # Each line is a string of JSON, as Ansible prints them.
                line = line.removesuffix(",").removesuffix('"')
                line = re.sub(r'\\(["\\])', r"\1", line).replace("\\t", " ").strip()
        if line := line.lstrip("> "):
            yield line
