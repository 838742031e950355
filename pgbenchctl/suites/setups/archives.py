"""This module finds definitions in an archive of pg_dump, on a controller that has no pg_restore.

The custom, tar and directory formats all start with the same table of contents, which is never
compressed. A number there is a sign and four bytes, and a string is its length and its bytes.
"""

import re
from collections.abc import Iterator

_KINDS = (b"DATABASE", b"DATABASE PROPERTIES", b"EXTENSION", b"SERVER", b"TABLE")


def _string(content: bytes) -> bytes:
    return b"\0" + len(content).to_bytes(4, "little") + content


# An entry has its kind, then the number of its section, then the SQL that creates it.
_ENTRY = re.compile(
    b"(?:" + b"|".join(re.escape(_string(kind)) for kind in _KINDS) + rb")\x00.\x00{4}(.{4})",
    re.DOTALL,
)


def definitions(start: bytes) -> Iterator[bytes]:
    """Yield the lines of SQL for the database, extensions, foreign servers and tables."""
    yield b"-- PostgreSQL database dump\n"
    for found in _ENTRY.finditer(start):
        end = found.end() + int.from_bytes(found[1], "little")
        if end <= len(start):
            yield from start[found.end() : end].splitlines(keepends=True)
