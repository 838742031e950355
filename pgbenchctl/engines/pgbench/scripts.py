"""This module reads --script, and refuses what would make pgbench's clients abort."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.engines.pgbench.driver.script import Command, parse
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.suite.scripts import Script
from pgbenchctl.psql import variables
from pgbenchctl.psql.masking import ScriptError, mask, with_plain_spaces
from pgbenchctl.psql.variables import NAME, Reference, Variables
from pgbenchctl.textfile import read_text

# Checking more would hold the command up. The rest is left to pgbench, on the host.
_MOST_CHECKED_LETTERS = 100_000
_AUTOMATIC = ("scale", "client_id", "random_seed", "default_seed")
_ASSIGNMENT = re.compile(rf"\\set(?:shell)?\s+({NAME})", re.IGNORECASE)
_STORING = re.compile(r"\s*\\[ga]set\b[ \t]*(\w*)", re.IGNORECASE)
# pgbench takes this for a variable wherever it is, even within a string.
_VARIABLE = re.compile(rf"(?<!:):({NAME})")
_SHELL_ARGUMENT = re.compile(rf"(?<!\S):({NAME})(?!\S)")


@dataclass(frozen=True)
class ScriptFile:
    script: Script
    path: Path
    # These three have the script's start, if it is very long.
    text: str
    masked: str
    commands: list[Command]
    is_cut: bool

    def place(self, offset: int) -> str:
        line = self.text.count("\n", 0, offset) + 1
        return f"{self.path}, line {line}"


def _read(script: Script, path: Path, content: str) -> ScriptFile:
    is_cut = len(content) > _MOST_CHECKED_LETTERS
    if is_cut:
        content = content[: content.rfind(";\n", 0, _MOST_CHECKED_LETTERS) + 1]
    try:
        text = with_plain_spaces(content)
        return ScriptFile(script, path, text, mask(text), parse(text), is_cut)
    except ScriptError as error:
        # An error without a hint is about something unfinished, as the cut itself may leave it.
        if is_cut and not error.hint:
            return ScriptFile(script, path, "", "", [], is_cut)
        raise InputError(f"{path}, {error}", error.hint) from None


def read_scripts(request: Request) -> list[ScriptFile]:
    files: list[ScriptFile] = []
    for index, text in enumerate(request.options.script):
        path, weight = request.path(text, "script"), 1
        if not path.exists() and (found := re.fullmatch(r"(.+)@(\d{1,6})", text)):
            path, weight = request.path(found[1], "script"), int(found[2])
        if not weight:
            raise InputError(f"{request.origin('script', index)}: a weight must be 1 or more")
        name = " ".join(path.name.split())
        if any(name == file.script.name for file in files):
            name = f"{name}.{index + 1}"
        # A no-break space may be part of a string, so it is left to the script's parser.
        content = read_text(path, plain_spaces=False)
        files.append(_read(Script(name, weight, content), path, content))
    return files


def _add_set_by(file: ScriptFile, command: Command, known: Variables) -> None:
    start, end = command.span
    if command.meta and (found := _ASSIGNMENT.match(command.text)):
        known.names.add(found[1])
    elif not command.meta and (found := _STORING.match(file.masked, end)):
        known.store(file.masked[start:end], found[1])


def _references(file: ScriptFile, command: Command) -> Iterator[Reference]:
    text, masked = (whole[slice(*command.span)] for whole in (file.text, file.masked))
    if not command.meta:
        yield from variables.references(text, masked)
        return
    pattern = _SHELL_ARGUMENT if command.meta in ("shell", "setshell") else _VARIABLE
    for found in pattern.finditer(text.partition("--")[0]):
        yield Reference(found[1], found.start(), quoted=False)


def _check_statement(file: ScriptFile, command: Command, protocol: str) -> None:
    start, end = command.span
    # With the other protocols, pgbench itself turns the variables into $1, $2 and so on.
    replaced = [] if protocol == "simple" else list(_VARIABLE.finditer(file.text, start, end))
    if found := variables.unbound_parameter(file.masked[start:end], bound=len(replaced)):
        raise InputError(
            f"{file.place(start + found.start())}: nothing gives {found[0]} a value",
            "write a variable such as :id in its place, after a line such as "
            "\\set id random(1, 1000)",
        )
    for found in replaced:
        if file.masked[found.start()] == "x":
            raise InputError(
                f"{file.place(found.start())}: under the {protocol} protocol, pgbench takes "
                f"{found[0]} for a parameter even within a string",
                f"if it is a variable, write it outside the quotes; if not, write \\x3a{found[1]} "
                "in an E'...' string",
            )


def _check_command(file: ScriptFile, command: Command, known: Variables, protocol: str) -> None:
    for reference in _references(file, command):
        name, place = reference.name, command.span[0] + reference.offset
        if reference.quoted:
            raise InputError(
                f"{file.place(place)}: only psql can put quotes around a variable",
                f"write ':{name}', or a bare :{name} with --protocol extended",
            )
        if name not in known:
            raise InputError(
                f"{file.place(place)}: :{name} is not defined",
                variables.hint_for_undefined(name, known.names),
            )
    if not command.meta:
        _check_statement(file, command, protocol)


def _sure_to_run(file: ScriptFile) -> Iterator[Command]:
    r"""Yield the commands but those under an \if that is a switch, such as \if :debug."""
    # These variables differ between transactions, so that every branch on them is taken in time.
    drawn: set[str] = set()
    switches: list[bool] = []
    for command in file.commands:
        varies = "random" in command.text or not drawn.isdisjoint(_VARIABLE.findall(command.text))
        if varies and (found := _ASSIGNMENT.match(command.text)):
            drawn.add(found[1])
        if command.meta == "endif":
            switches.pop()
        elif not any(switches):
            yield command
        if command.meta == "if":
            switches.append(not varies)


def check_variables(files: list[ScriptFile], defined: set[str], protocol: str) -> None:
    """Refuse a variable or a parameter that has no value."""
    for file in files:
        known = Variables({*_AUTOMATIC, *defined})
        # A client keeps its variables from one transaction to the next. So with a mix or a
        # branch, they may be set in any order.
        has_branches = any(command.meta == "if" for command in file.commands)
        for other in files:
            if other is not file or has_branches:
                if other.is_cut:
                    known.open_prefixes.add("")
                for command in other.commands:
                    _add_set_by(other, command, known)
        for command in _sure_to_run(file):
            _check_command(file, command, known, protocol)
            _add_set_by(file, command, known)
