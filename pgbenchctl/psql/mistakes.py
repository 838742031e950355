"""This module refuses what would make a setup fail, hang or silently load less than it says."""

import re
from collections.abc import Iterable

from pgbenchctl.model.errors import InputError
from pgbenchctl.psql import statements, variables
from pgbenchctl.psql.pieces import Kind, Piece

# psql's own variables, such as DBNAME and ROW_COUNT, are all in capitals.
_OF_PSQL = re.compile(
    r"AUTOCOMMIT|COMP_KEYWORD_CASE|DBNAME|ECHO(_HIDDEN)?|ENCODING|ERROR|FETCH_COUNT|HIDE_\w+|HOST"
    r"|HIST(CONTROL|FILE|SIZE)|IGNOREEOF|LASTOID|LAST_ERROR_\w+|ON_ERROR_\w+|PIPELINE_\w+|PORT"
    r"|PROMPT\d|QUIET|ROW_COUNT|SERVER_VERSION_\w+|SERVICE\w*|SHELL_\w+|SHOW_\w+|SINGLE(LINE|STEP)"
    r"|SQLSTATE|USER|VERBOSITY|VERSION(_NAME|_NUM)?|WATCH_INTERVAL"
)
_WAITS_FOR_A_PERSON = {
    "prompt": "remove the line, and give the value with --define NAME=VALUE",
    "password": "remove the line: a bench server asks for no password",
    **dict.fromkeys(("e", "edit", "ef", "ev"), "remove the line"),
}
_ONLY_OF_PGBENCH = ("sleep", "shell", "setshell", "setrandom", "aset")
_DRAWS_A_VALUE = re.compile(r"\w+\s.*\brandom(_\w+)?\s*\(\s*[^\s)]")
_IS_A_SCRIPT = "this looks like a pgbench script: give it as --script; --setup takes SQL for psql"
_COUNTED_WATCH = re.compile(r"\b(c|count|m|min_rows)=")
_BEGINS = re.compile(r"(begin|start\s+transaction)\b", re.IGNORECASE)
_ENDS = re.compile(r"\b(commit|end|rollback|abort|prepare\s+transaction)\b", re.IGNORECASE)
_END_OF_ROWS = re.compile(r"^\\\.\s*\Z", re.MULTILINE)


class Mistakes:
    """Mistakes follows one session of psql: a setup, and the files that it includes."""

    def __init__(self, defined: Iterable[str]) -> None:
        self.variables = variables.Variables(set(defined))
        self._query = ""
        self._creates = False
        self._binds = False
        # Each of these is a mistake unless something later in the session makes it good.
        self._pending: dict[str, InputError] = {}
        # This is the refusal for a \quit, should any statement of its file come after it.
        self._quit: InputError | None = None

    def _command(self, piece: Piece, origin: str) -> None:
        name, words = piece.command or "", statements.arguments(piece)
        if name in ("set", "getenv") and words:
            self.variables.names.add(words[0])
            if _DRAWS_A_VALUE.match(piece.arguments):
                problem = f"{origin}: psql cannot draw a random value with \\set"
                self._pending.setdefault("script", InputError(problem, _IS_A_SCRIPT))
            if words == ["AUTOCOMMIT", "off"] and not piece.conditional:
                self._begin(origin)
        elif name == "bind":
            self._binds = True
        elif name == "gset":
            prefix = words[0] if words else ""
            if prefix.startswith(":"):
                self.variables.open_prefixes.add("")
            self.variables.store(self._query, prefix)
        elif name in _WAITS_FOR_A_PERSON or (name == "!" and not words):
            self._prompt(piece, origin, words)
        elif piece.conditional:
            return
        elif name in _ONLY_OF_PGBENCH:
            raise InputError(f"{origin}: psql has no command \\{name}", _IS_A_SCRIPT)
        elif name == "watch" and not _COUNTED_WATCH.search(piece.arguments):
            raise InputError(f"{origin}: \\watch would never end", "remove the line")
        elif name in ("q", "quit"):
            self._quit = InputError(
                f"{origin}: \\{name} ends the setup, and the statements after it would not run",
                "remove the line, or those statements",
            )

    def _prompt(self, piece: Piece, origin: str, words: list[str]) -> None:
        # In `\if :{?n} \else \prompt n \endif`, the question is only asked if n has no value.
        has_value = bool(words) and words[-1] in self.variables
        if piece.conditional and piece.command == "prompt" and has_value:
            return
        raise InputError(
            f"{origin}: \\{piece.command} waits for an answer, and would take the next line for it",
            _WAITS_FOR_A_PERSON.get(piece.command or "", "remove the line"),
        )

    def _statement(self, piece: Piece, file: str) -> None:
        if self._quit:
            raise self._quit
        for reference in variables.references(piece.text, piece.masked):
            name = reference.name
            if name not in self.variables and not _OF_PSQL.fullmatch(name):
                raise InputError(
                    f"{file}, line {piece.line_at(reference.offset)}: :{name} is not defined",
                    variables.hint_for_undefined(name, self.variables.names),
                )
        # Without a semicolon, \bind may follow.
        may_be_bound = self._binds or not piece.masked.endswith(";")
        if not may_be_bound and (found := variables.unbound_parameter(piece.masked)):
            raise InputError(
                f"{file}, line {piece.line_at(found.start())}: nothing gives {found[0]} a value",
                "write the value, or a variable such as :id and --define id=VALUE",
            )
        origin = f"{file}, line {piece.line}"
        if _BEGINS.match(piece.masked) and not _ENDS.search(piece.masked):
            self._begin(origin)
        alteration = statements.alteration(piece)
        if alteration and not alteration.database and not alteration.role:
            self._alter_system(alteration, origin)

    def _begin(self, origin: str) -> None:
        self._pending["transaction"] = InputError(
            f"{origin}: this transaction is never committed, so what it loads would be lost",
            "end the setup with COMMIT;",
        )

    def _alter_system(self, alteration: statements.Alteration, origin: str) -> None:
        if alteration.name == "all":
            self._pending = {key: why for key, why in self._pending.items() if "SYSTEM" not in key}
        elif alteration.resets:
            self._pending.pop(f"SYSTEM {alteration.name}", None)
        else:
            self._pending[f"SYSTEM {alteration.name}"] = InputError(
                f"{origin}: ALTER SYSTEM would set {alteration.name} over the arms' configs",
                "put the ALTER SYSTEM lines in a file of their own, and give that as --config; "
                "or use --set",
            )

    def _rows(self, piece: Piece) -> None:
        # The end of the file may end the rows too, but then the last of them is no statement.
        last_row = piece.text.rstrip().rpartition("\n")[2]
        if _END_OF_ROWS.match(last_row) or (last_row and not last_row.endswith(";")):
            self._pending.pop("rows", None)

    def read(self, piece: Piece, file: str) -> None:
        origin = f"{file}, line {piece.line}"
        if piece.kind is Kind.COMMAND:
            self._command(piece, origin)
        elif piece.kind is Kind.ROWS:
            self._rows(piece)
        elif piece.kind is Kind.SQL:
            self._query = piece.masked
            self._creates |= piece.masked[:6].lower() == "create"
            if _ENDS.match(piece.masked):
                self._pending.pop("transaction", None)
            if not piece.conditional:
                self._statement(piece, file)
        if piece.has_inline_rows and not piece.conditional:
            self._pending["rows"] = InputError(
                f"{origin}: COPY reads the standard input, where no rows follow",
                "put the rows after it and end them with \\. ; or write \\copy ... FROM 'FILE', "
                "and add --data FILE",
            )

    def end_file(self) -> None:
        self._quit = None

    def end_session(self) -> None:
        # From 17 on, random(a, b) is SQL too, which a real setup may keep in a variable.
        if self._creates:
            self._pending.pop("script", None)
        for mistake in self._pending.values():
            raise mistake
