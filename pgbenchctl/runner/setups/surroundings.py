"""This module tells whether a setup may depend on more than its files, or act beyond its cluster.

Such a setup is run anew for each sweep, and on one arm at a time. A false alarm costs only time.
"""

import re
from collections.abc import Collection

from pgbenchctl.psql import statements
from pgbenchctl.psql.pieces import Kind, Piece
from pgbenchctl.psql.survey import INCLUDES

_FLAGS = re.IGNORECASE | re.DOTALL
_HARMLESS_COMMANDS = (
    *("if", "elif", "else", "endif", "set", "unset", "gset", "gexec", "echo", "qecho", "warn"),
    *("timing", "pset", "encoding", "c", "connect", "restrict", "unrestrict", "q", "quit"),
)
_COPIED_FILE = re.compile(r".*\bfrom\s+'?(?:\./)?([^\s']+)", _FLAGS)
# The text is searched with its strings, since those of a DO block or a function are run too.
_CLOCK = re.compile(
    r"\b(now|today|tomorrow|yesterday|timeofday|localtime|localtimestamp|uuidv7"
    r"|current_(date|time|timestamp)|(clock|statement|transaction)_timestamp)\b|\bage\s*\(",
    _FLAGS,
)
_OTHER_PLACES = re.compile(
    r"\bcopy\b[^;]*?\b(from|to)\b(?!\s+stdin\b)|\bload\s+[':]|\bcreate\s+(tablespace|subscription)\b"
    r"|\b(pg_read_\w+|pg_ls_\w+|pg_stat_file|lo_import|lo_export|dblink\w*|\w+_fdw)\b"
    r"|\blanguage\s+'?(c|pl\w+u)\b",
    _FLAGS,
)


def reaches_out(piece: Piece, data_files: Collection[str]) -> bool:
    """Tell if this piece of a setup may read the clock, or use a file that was not shipped."""
    if piece.kind is Kind.SQL:
        # A dump only defines what would read the clock.
        reads_the_clock = not piece.from_dump and _CLOCK.search(piece.text)
        is_data = piece.from_dump and piece.masked.startswith("INSERT ")
        return bool(reads_the_clock or (not is_data and _OTHER_PLACES.search(piece.text)))
    if piece.kind is not Kind.COMMAND:
        return False
    if "`" in piece.text:
        return True
    if piece.command in INCLUDES:
        return "".join(statements.arguments(piece)[:1]).removeprefix("./") not in data_files
    if (piece.command or "").lower() == "copy":
        copied = _COPIED_FILE.match(piece.text)
        return not (piece.has_inline_rows or (copied and copied[1] in data_files))
    return piece.command not in _HARMLESS_COMMANDS
