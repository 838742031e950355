"""This module rewrites a setup so that it stays within the bench database, and runs on any version.

Every line keeps its number, so that psql's errors point into the user's file.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from random import Random

from pgbenchctl.psql import statements
from pgbenchctl.psql.databases import BENCH_DATABASE, Databases
from pgbenchctl.psql.pieces import Kind, Piece, encoded, pieces
from pgbenchctl.psql.statements import NAME, Alteration

# A setting of one of these roles is in force for the bench's own sessions.
OWN_ROLES = ("all", "current_role", "current_user", "session_user", "pgbenchctl")
_FLAGS = re.IGNORECASE | re.DOTALL
# file_fdw reads the bench host's own files.
FOREIGN_SERVER = re.compile(
    rf"create\s+server\s+(?:if\s+not\s+exists\s+)?({NAME})"
    r".*?\bforeign\s+data\s+wrapper\s+(?!\s|\"?file_fdw\b)",
    _FLAGS,
)
DBLINK = re.compile(r"create\s+extension\s+(if\s+not\s+exists\s+)?\"?dblink\b", _FLAGS)
# A wrapper with no handler cannot connect to anything. Errors show its name.
_CUT_OFF = '"cut off by pgbenchctl"'
_MAKE_WRAPPER = f"CREATE FOREIGN DATA WRAPPER {_CUT_OFF}"
_CUT_OFF_DBLINK = """
    DO $do$ DECLARE f oid; BEGIN
    FOR f IN SELECT oid FROM pg_proc WHERE probin LIKE '%dblink'
        AND proname IN ('dblink', 'dblink_exec', 'dblink_connect', 'dblink_connect_u') LOOP
        EXECUTE format('CREATE OR REPLACE FUNCTION %s RETURNS %s LANGUAGE plpgsql AS %L',
            f::regprocedure, pg_get_function_result(f),
            $$BEGIN RAISE object_not_in_prerequisite_state
              USING MESSAGE = 'dblink is cut off by pgbenchctl'; END$$);
    END LOOP; END $do$;"""
# These belong to the cluster that was dumped. A subscription would call another one.
_OF_THE_OLD_CLUSTER = re.compile(
    r"(create|alter|drop|comment\s+on)\s+subscription\b|drop\s+role\b"
    r"|(create|alter|drop|comment\s+on|(grant|revoke)\s+\w+\s+on)\s+tablespace\b"
    r"|update\s+pg_catalog\.pg_database\b",
    _FLAGS,
)
_NEW_TABLESPACE = re.compile(r"create\s+tablespace\b", _FLAGS)
_DEFAULT_TABLESPACE = re.compile(r"set\s+default_tablespace\b", _FLAGS)
_NEW_ROLE = re.compile(rf"create\s+role\s+{NAME}\s*;", _FLAGS)
_GRANTOR = re.compile(rf"(grant\b.*?)\sgranted\s+by\s+{NAME}\s*;", _FLAGS)
_REFRESH = re.compile(r"refresh\s+materialized\s+view\b", _FLAGS)
# psql reads the setup from its standard input, which a shell command must not consume.
_NO_INPUT = "exec </dev/null;"
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"[^"]*"|`([^`]*)`""")
_OWNER = re.compile(rf"\sowner(?:\s+to\s+|\s*=\s*|\s+)({NAME})", _FLAGS)
_FOR_ANY_VERSION = {
    # From 17 on, every dump starts with this, and older servers refuse it.
    "SET transaction_timeout = 0;": "",
    "CREATE SCHEMA public;": "CREATE SCHEMA IF NOT EXISTS public;",
}


def _ignoring(condition: str, statement: str) -> str:
    body = f"{statement.rstrip(';')}; EXCEPTION WHEN {condition} THEN NULL;"
    return f"DO $pgbenchctl$ BEGIN {body} END $pgbenchctl$;"


@dataclass
class Rewriter:
    databases: Databases
    # The controller has put these settings into the arms' configs, or left them out on purpose.
    settled: tuple[str, ...]
    seeds: Random
    # Dumps from August 2025 on have \restrict and \unrestrict, which an older psql refuses.
    knows_restrict: bool
    _has_cut_off: bool = False
    _had_tablespaces: bool = False

    def seeding(self) -> str:
        """Return the first statement of a session, by which random() is the same on every arm."""
        return f"SELECT setseed({self.seeds.random():.12f})"

    def _command(self, piece: Piece) -> str:
        if piece.command in ("c", "connect"):
            # A new session is still needed: it resets settings, and reads the database's own.
            return f"\\connect \\\\ {self.seeding()};"
        if piece.command in ("restrict", "unrestrict") and not self.knows_restrict:
            return ""
        if piece.command == "!":
            return f"\\! {_NO_INPUT} {piece.arguments}"
        return _QUOTED.sub(lambda one: f"`{_NO_INPUT} {one[1]}`" if one[1] else one[0], piece.text)

    def _alteration(self, piece: Piece, alteration: Alteration) -> str:
        database = alteration.database
        if not database and alteration.role not in OWN_ROLES:
            return piece.text
        if database and not self.databases.is_home(database):
            return piece.text if self.databases.is_really_made(database) else ""
        # The rest of the setup may rely on search_path. The loader takes it back afterwards.
        is_settled = alteration.name in self.settled and alteration.name != "search_path"
        if is_settled and not piece.conditional:
            return ""
        return f"ALTER DATABASE {BENCH_DATABASE} {piece.text[alteration.start :]}"

    def _about_a_database(self, piece: Piece, found: re.Match[str]) -> str:
        """Keep only the owner and privileges, which a setup needs if it uses SET ROLE."""
        name = statements.value_of(found["database"])
        if self.databases.is_really_made(name):
            return piece.text
        if not self.databases.is_home(name):
            return ""
        if piece.masked.lower().startswith(("grant", "revoke")):
            kept = (
                piece.text[: found.start("database")] + BENCH_DATABASE + piece.text[found.end() :]
            )
        elif owner := _OWNER.search(piece.masked, found.end()):
            kept = f"ALTER DATABASE {BENCH_DATABASE} OWNER TO {owner[1]};"
        else:
            return ""
        # The role may exist only where the setup was written. psql sees no variable within DO.
        return kept if ":" in kept else _ignoring("OTHERS", kept)

    def _cut_off(self, piece: Piece) -> str | None:
        """Return a dump's statement in a form that reaches no other server, if it needs one."""
        if found := FOREIGN_SERVER.match(piece.masked):
            self._has_cut_off = True
            server = f"CREATE SERVER {found[1]} FOREIGN DATA WRAPPER {_CUT_OFF};"
            return f"{_ignoring('duplicate_object', _MAKE_WRAPPER)} {server}"
        if DBLINK.match(piece.masked):
            self._has_cut_off = True
            return f"{piece.text} {' '.join(_CUT_OFF_DBLINK.split())}"
        if self._has_cut_off and _REFRESH.match(piece.masked):
            # The view stays unpopulated, so that reading it is an error and not an empty result.
            return _ignoring("object_not_in_prerequisite_state", piece.text)
        return None

    def _of_a_dump(self, piece: Piece) -> str:
        self._had_tablespaces |= bool(_NEW_TABLESPACE.match(piece.masked))
        if _OF_THE_OLD_CLUSTER.match(piece.masked):
            return ""
        if self._had_tablespaces and _DEFAULT_TABLESPACE.match(piece.masked):
            return ""
        if _NEW_ROLE.match(piece.masked):
            return _ignoring("duplicate_object", piece.text)
        if found := _GRANTOR.match(piece.masked):
            return piece.text[: found.end(1)] + ";"
        return self._cut_off(piece) or piece.text

    def _statement(self, piece: Piece) -> str:
        if alteration := statements.alteration(piece):
            return self._alteration(piece, alteration)
        if found := statements.ABOUT_A_DATABASE.match(piece.masked):
            return self._about_a_database(piece, found)
        if piece.text in _FOR_ANY_VERSION:
            return _FOR_ANY_VERSION[piece.text]
        return self._of_a_dump(piece) if piece.from_dump else piece.text

    def rewritten(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces(lines):
            text = piece.text
            if piece.kind is Kind.COMMAND:
                text = self._command(piece)
            elif piece.kind is Kind.SQL:
                text = self._statement(piece)
            yield encoded(text + "\n" * (piece.text.count("\n") - text.count("\n")))
