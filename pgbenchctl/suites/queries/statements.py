"""This module splits the SQL of a test into its statements, and refuses what could not run."""

import io
import re
from collections.abc import Mapping
from dataclasses import replace

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.suite.queries import QueryStatement
from pgbenchctl.psql import variables
from pgbenchctl.psql.masking import ScriptError, mask, with_plain_spaces
from pgbenchctl.psql.pieces import Kind, Piece, pieces

_COPIES = re.compile(r"\s*copy\b.*\b(from\s+stdin|to\s+stdout)\b", re.IGNORECASE | re.DOTALL)
_END_OF_ROWS = re.compile(r"^\\\.\s*\Z", re.MULTILINE)
_OF_PGBENCH = ("set", "sleep", "gset", "aset", "if", "shell", "setshell", "startpipeline")


def copies(text: str) -> bool:
    """Tell if this is a COPY from or to the client."""
    return bool(_COPIES.match(mask(text)))


def reads_stdin(statement: QueryStatement) -> bool:
    found = _COPIES.match(mask(statement.text))
    return bool(found and found[1].lower().startswith("from"))


def _refusal_of_command(piece: Piece, where: str) -> InputError:
    hint = "remove it: the server gets only SQL"
    if piece.command in _OF_PGBENCH:
        hint = "give a pgbench script as --script, or write $1 here and give its `values`"
    elif piece.command == "copy":
        hint = "write COPY ... TO STDOUT, or COPY ... FROM STDIN with the key `stdin`"
    return InputError(f"{where}: \\{piece.command} is no SQL", hint)


def _statement(piece: Piece, values: Mapping[str, str], where: str) -> QueryStatement:
    text = piece.text[: len(piece.masked.rstrip("; \t\n"))]
    if re.fullmatch(r"\S+\.sql", text, re.IGNORECASE):
        raise InputError(f"{where}: {text} is no SQL", "write the SQL here, or use --queries")
    masked = mask(text)
    for reference in variables.references(text, masked):
        if reference.name not in values:
            raise InputError(
                f"{where}: :{reference.name} is not defined",
                f"add --define {reference.name}=VALUE, or --each {reference.name}=V1,V2",
            )
    text = variables.substituted(text, masked, values)
    return QueryStatement(text, copies=copies(text))


def _split(text: str, values: Mapping[str, str], where: str) -> list[QueryStatement]:
    statements: list[QueryStatement] = []
    for piece in pieces(io.BytesIO(text.encode())):
        if piece.kind is Kind.COMMAND:
            raise _refusal_of_command(piece, where)
        if piece.kind is Kind.ROWS:
            rows = (statements[-1].rows or "") + _END_OF_ROWS.sub("", piece.text)
            statements[-1] = replace(statements[-1], rows=rows if rows.strip() else None)
        elif piece.kind is Kind.SQL and piece.masked.strip("; \t\n\xa0"):
            plain = with_plain_spaces(piece.text)
            masked = piece.masked.replace("\xa0", " ")
            statements.append(_statement(replace(piece, text=plain, masked=masked), values, where))
    return statements


def statements_of(texts: list[str], values: Mapping[str, str], where: str) -> list[QueryStatement]:
    """Return the statements of these texts, with the variables' values in them."""
    if any("\0" in text for text in texts):
        raise InputError(f"{where}: SQL cannot hold the character 0")
    try:
        return [statement for text in texts for statement in _split(text, values, where)]
    except ScriptError as error:
        raise InputError(f"{where}: in its {error.message}", "close it") from None


def variables_in(texts: list[str], names: set[str]) -> set[str]:
    """Return those of the variables that the texts use."""
    statements = (piece for text in texts for piece in pieces(io.BytesIO(text.encode())))
    return {found[2] for own in statements for found in variables.uses(own.text, own.masked, names)}
