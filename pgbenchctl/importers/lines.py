"""A saved file as a stream of lines, without what mail, terminals and loggers add to them."""

import gzip
import io
import quopri
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.textfile import GZIP_MAGIC, PLAIN_SPACES, detect_encoding

LARGEST_GB = 16
_LONGEST_LINE = 2**16
_HEAD_BYTES = 2**13
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# The last is what a no-break space becomes in a file that is not UTF-8.
_SPACES = PLAIN_SPACES | {0xFFFD: " "}
_ESCAPED = {"&lt;": "<", "&gt;": ">", "&nbsp;": " ", "&amp;": "&", "\\_": "_", "**": "", "`": ""}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPED)))
# Words that open a line of either tool, so that whatever stands before them is a prefix.
_OPENING = re.compile(
    r"transaction type:|scaling factor:|query mode:|number of (?:clients|threads):|pgbench \(\d"
    r"|sysbench \d\.\d|(?:sql|oltp test) statistics:"
)
_SECRET = re.compile(
    r"(password\s*=\s*|-password\s+|password\s+(?='))(?!--)('[^']*'|\"[^\"]*\"|\S+)"
    r"|(://[^\s:@/]*:)\S*(?=@)",
    re.IGNORECASE,
)


def printable(text: object) -> str:
    return "".join(c if c.isprintable() else "?" for c in str(text))


def without_secrets(text: str) -> str:
    return _SECRET.sub(lambda found: f"{found[1] or found[3]}...", text)


def quotable(text: str, longest: int = 200) -> str:
    """A piece of a file, fit to be shown."""
    line = printable(" ".join(without_secrets(text).split()))
    return line if len(line) <= longest else line[: longest - 3] + "..."


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{printable(path)} is not text: it has NUL bytes",
        "unpack it first; only gzip is read as it is",
    )


def _decoded(path: Path) -> Iterator[str]:
    with ExitStack() as stack:
        file: io.BufferedReader[io.FileIO | gzip.GzipFile]
        file = stack.enter_context(io.BufferedReader(io.FileIO(path), _HEAD_BYTES))
        if file.peek().startswith(GZIP_MAGIC):
            file = io.BufferedReader(gzip.GzipFile(fileobj=file), _HEAD_BYTES)
        # The head must end with a line, because half a character would not look like UTF-8.
        head = file.peek()
        encoding = detect_encoding(head[: head.rfind(b"\n") + 1] or head)
        if encoding is None:
            raise _not_text(path)
        text = stack.enter_context(io.TextIOWrapper(file, encoding, "replace"))
        size = 0
        while line := text.readline(_LONGEST_LINE):
            if size < _LONGEST_LINE and "\0" in line:
                raise _not_text(path)
            size += len(line)
            if size > LARGEST_GB * 2**30:
                raise InputError(
                    f"{printable(path)} has more than {LARGEST_GB} GB of text",
                    "give pgbench's summary, or a log made with --aggregate-interval",
                )
            yield line


def _unquoted(lines: Iterable[str]) -> Iterator[str]:
    """A mail that was saved as it was sent, in quoted-printable, shows by its equals signs."""
    encoded, begun = False, ""
    for line in lines:
        encoded = encoded or "=3D" in line
        if not encoded:
            yield line
        elif line.endswith("=\n") and len(begun) < _LONGEST_LINE:
            begun += line[:-2]
        else:
            yield quopri.decodestring((begun + line).encode()).decode(errors="replace")
            begun = ""
    yield begun


def read_lines(path: Path) -> Iterator[str]:
    """Those that are not blank, without quote marks and outer spaces."""
    try:
        for raw in _unquoted(_decoded(path)):
            line = raw if raw.isascii() and "\x1a" not in raw else raw.translate(_SPACES)
            line = _COLOUR.sub("", line) if "\x1b" in line else line
            if line := line.lstrip("> \t").strip():
                yield line
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{printable(path)} is a damaged gzip file", "copy it again") from None
    except OSError as error:
        hint = "give files or folders that exist, and that you may read"
        raise InputError(f"cannot read {printable(path)}: {error.strerror}", hint) from None


def _prefix_pattern(prefix: str) -> re.Pattern[str]:
    """Its numbers are times or line counts, and change from line to line."""
    # GitLab adds a letter for standard output or error.
    number = r"\d+(?:[OE]\b\+?)?"
    words = (number.join(map(re.escape, re.split(number, word))) for word in prefix.split())
    return re.compile(r"\s*".join(words) + (r"(?: |$)" if prefix.endswith(" ") else ""))


def unprefixed(lines: Iterable[str]) -> Iterator[str]:
    """Also without markup, and with single spaces."""
    prefix = None
    for raw in lines:
        line = " ".join(_ESCAPE.sub(lambda found: _ESCAPED[found[0]], raw).split())
        if opening := _OPENING.search(line.lower()):
            prefix = _prefix_pattern(line[: opening.start()]) if opening.start() else None
        if prefix and (found := prefix.match(line)):
            line = line[found.end() :]
            if found[0].rstrip().endswith('"'):
                # Each line is a string of JSON, as Ansible prints them.
                line = line.removesuffix(",").removesuffix('"')
                line = re.sub(r'\\(["\\])', r"\1", line).replace("\\t", " ").strip()
        if line := line.lstrip("> "):
            yield line
