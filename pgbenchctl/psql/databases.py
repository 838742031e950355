"""This module finds which of the databases that setups name has the data, and how it was made.

A bench server has one database. All setups are loaded into it, whatever they call it.
"""

import re
from dataclasses import dataclass, field

from pgbenchctl.model.errors import InputError
from pgbenchctl.psql import statements
from pgbenchctl.psql.pieces import Kind, Piece
from pgbenchctl.psql.statements import Alteration

BENCH_DATABASE = "postgres"
_BUILT_IN = (BENCH_DATABASE, "template1")
_FILLS = re.compile(
    r"create\s+((or\s+replace|unlogged|foreign|materialized)\s+)*(table|view)\b|\\?copy\b|insert\b",
    re.IGNORECASE,
)
_OPENS_CONNECTIONS = re.compile(r"create\s+extension\b.*(dblink|postgres_fdw)", re.IGNORECASE)


@dataclass(frozen=True)
class Creation:
    file: str
    # These are the options of CREATE DATABASE, by their names in lower case.
    options: dict[str, str]


@dataclass
class Databases:
    # A name may be spelled as a variable of psql. These are the values that we know.
    variables: dict[str, str]
    created: dict[str, Creation] = field(default_factory=dict)
    connected: list[str] = field(default_factory=list)
    # Each change of a database's or a role's setting comes with its file and line.
    alterations: list[tuple[Alteration, str]] = field(default_factory=list)
    # A setup that is no dump may mean to reach a second database of its own.
    _opens_connections: bool = False
    # The tables are in this database, unless they were made before any \connect.
    _filled: str | None = None
    # These three describe the current file.
    _current: str | None = None
    _filled_at_first: bool = False
    _created_here: set[str] = field(default_factory=set)

    def _resolved(self, name: str) -> str:
        return self.variables.get(name[1:], name) if name.startswith(":") else name

    def start_session(self) -> None:
        self._current, self._filled_at_first, self._created_here = None, False, set()

    def _connect(self, piece: Piece, origin: str) -> None:
        connection = statements.connection(piece)
        if connection.names_a_server and not piece.conditional:
            raise InputError(
                f"{origin}: \\{piece.command} names a host or a port, but a setup may not leave "
                "the bench server",
                f"give only the database, as in \\{piece.command} shop",
            )
        if connection.database:
            self._current = self._resolved(connection.database)
            self.connected.append(self._current)

    def _fill(self, origin: str) -> None:
        if not self._current:
            self._filled_at_first = True
            return
        other = self._filled
        if self._filled_at_first and self._current in self._created_here:
            other = "the one that it starts in"
        if other not in (None, self._current):
            raise InputError(
                f"{origin}: the setup fills two databases, {other} and {self._current}, and a "
                "script runs in only one",
                "give only the database that the script needs, as `pg_dump --create NAME` dumps it",
            )
        self._filled = self._current

    def read(self, piece: Piece, file: str) -> None:
        origin = f"{file}, line {piece.line}"
        if piece.command in ("c", "connect"):
            self._connect(piece, origin)
        elif piece.command == "set" and len(words := statements.arguments(piece)) == 2:
            self.variables[words[0]] = self._resolved(words[1])
        elif _FILLS.match(piece.masked) and not piece.conditional:
            self._fill(origin)
        elif piece.kind is not Kind.SQL:
            return
        elif found := statements.CREATION.match(piece.masked):
            name = self._resolved(statements.value_of(found["database"]))
            options = statements.creation_options(piece, found.end())
            resolved = {key: self._resolved(value) for key, value in options.items()}
            self.created[name] = Creation(file, resolved)
            self._created_here.add(name)
        elif not piece.conditional and (alteration := statements.alteration(piece)):
            self.alterations.append((alteration, origin))
        elif _OPENS_CONNECTIONS.match(piece.masked) and not piece.from_dump:
            self._opens_connections = True

    @property
    def home(self) -> str:
        """This is the setups' name for the database that the scripts run in."""
        own = [name for name in self.connected if name not in _BUILT_IN]
        own = [name for name in own if name in self.created] or own
        if not own and len(self.created) == 1 and not self._opens_connections:
            own = list(self.created)
        return self._filled or (own[-1] if own else BENCH_DATABASE)

    def is_home(self, name: str) -> bool:
        """Return whether this is the home. So is a name that the setups do not otherwise use."""
        name = self._resolved(name)
        return name == self.home or name not in (*self.created, *self.connected, *_BUILT_IN)

    def is_really_made(self, name: str) -> bool:
        """Return whether this is a second database, which a setup may reach through dblink."""
        name = self._resolved(name)
        return self._opens_connections and name in self.created and name not in self.connected
