"""This module reads the setups before they run, to refuse mistakes and to note what they hold.

The controller reads as much as it can at once, and the runner then reads all of them.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.psql import statements
from pgbenchctl.psql.databases import Databases
from pgbenchctl.psql.mistakes import Mistakes
from pgbenchctl.psql.pieces import Effort, Piece, pieces

INCLUDES = ("i", "ir", "include", "include_relative")
_DEEPEST_INCLUDE = 50
# This returns the lines of the data file with this name, if there is one.
OpenData = Callable[[str], Iterable[bytes] | None]
# This is shown each piece, with the name of its file.
Observer = Callable[[Piece, str], None]


def lines_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from file


class Survey:
    def __init__(
        self,
        variables: dict[str, str],
        open_data: OpenData,
        effort: Effort | None = None,
        observer: Observer | None = None,
    ) -> None:
        self._variables = variables
        self._open_data = open_data
        self._effort = effort
        self._observer = observer
        self.databases = Databases(dict(variables))
        # These are the data files that are run as SQL.
        self.included: set[str] = set()

    def _include(self, piece: Piece, mistakes: Mistakes, chain: tuple[str, ...]) -> None:
        named = "".join(statements.arguments(piece)[:1])
        if named.startswith(":"):
            named = self.databases.variables.get(named[1:], named)
        name = re.sub(r"^\./", "", named)
        if name in chain[1:] or len(chain) > _DEEPEST_INCLUDE:
            if piece.conditional:
                return
            raise InputError(
                f"{chain[-1]}, line {piece.line}: {name} includes itself", "remove the line"
            )
        lines = self._open_data(name)
        if lines is None:
            # A file that we cannot see may set any variable.
            mistakes.variables.open_prefixes.add("")
            return
        self.included.add(name)
        self._read(lines, mistakes, (*chain, name), piece.conditional)

    def _read(
        self, lines: Iterable[bytes], mistakes: Mistakes, chain: tuple[str, ...], conditional: bool
    ) -> None:
        """Read the last file of a chain, in which each includes the next."""
        for piece in pieces(lines, self._effort):
            piece.conditional |= conditional
            mistakes.read(piece, chain[-1])
            self.databases.read(piece, chain[-1])
            if self._observer:
                self._observer(piece, chain[-1])
            if piece.command in INCLUDES:
                self._include(piece, mistakes, chain)
        mistakes.end_file()

    def read(self, name: str, lines: Iterable[bytes]) -> None:
        """Read the next setup, or refuse it."""
        mistakes = Mistakes(self._variables)
        self.databases.start_session()
        self._read(lines, mistakes, (name,), conditional=False)
        mistakes.end_session()
