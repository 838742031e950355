"""This module splits a script into its commands, at the places where pgbench would."""

import itertools
import re
from dataclasses import dataclass

from pgbenchctl.model.errors import suggest
from pgbenchctl.psql.masking import META, ScriptError, mask, with_plain_spaces

_STRUCTURE = re.compile(rf"{META}|\"[^\"]*\"|\\;|[;()]|\b(?:begin|case|end)\b", re.IGNORECASE)
_ROUTINE = re.compile(r"\s*create\s+(or\s+replace\s+)?(function|procedure)\b", re.IGNORECASE)
# These commands never reach the server, and take less time than pgbench can show.
_INSTANT = ("set", "if", "elif", "else", "endif", "startpipeline", "syncpipeline")
_KNOWN = (*_INSTANT, "endpipeline", "sleep", "shell", "setshell", "gset", "aset")
_LONGEST_LABEL = 200
_OF_PSQL = re.compile(
    r"c|connect|copy|ir?|include\w*|gexec|prompt|password|encoding|cd|getenv|setenv|unset"
    r"|(un)?restrict"
)
_ONLY_SHOWS = re.compile(r"timing|q?echo|warn|pset|[afhlostx]|out|d[a-z]{0,3}|conninfo|q|quit")
_REPLACEMENTS = {
    "setrandom": "9.6 removed it: write \\set NAME random(A, B), or random_gaussian(A, B, P) or "
    "random_exponential(A, B, P)",
    "!": "write \\shell COMMAND",
    "watch": "remove it: the script is run again and again anyway",
    **dict.fromkeys(("g", "gx"), "end the statement with a semicolon"),
    **dict.fromkeys(
        ("bind", "parse", "bind_named"),
        "write variables such as :id in the statement, and add --protocol extended or prepared",
    ),
}


@dataclass(frozen=True)
class Command:
    # This counts all commands from 1, as the output of pgbench --report-per-command does.
    position: int
    # The text is ready to run: it is terminated, and includes its \gset.
    text: str
    # This is the name of a backslash command, or None for SQL.
    meta: str | None
    # The label is the position and the text on one line. A command with no latency has none.
    label: str | None
    in_pipeline: bool
    # The command is at these offsets of the script, without any comment before it or \gset after.
    span: tuple[int, int] = (0, 0)


def _spans(masked: str) -> list[tuple[int, int]]:
    """Return where each command starts and ends.

    A semicolon ends none within parentheses, or within the BEGIN ... END of a routine's body.
    """
    spans, start, depth = [], 0, 0
    for found in _STRUCTURE.finditer(masked):
        token = found[0].lower()
        if token[0] == "\\" and token != "\\;":
            spans += [(start, found.start()), found.span()]
            start, depth = found.end(), 0
        elif token == ";" and not depth:
            spans.append((start, found.end()))
            start = found.end()
        elif token in "()" or (token.isalpha() and _ROUTINE.match(masked, start)):
            depth = max(0, depth + (-1 if token in (")", "end") else 1))
    spans.append((start, len(masked)))
    return [(start, end) for start, end in spans if masked[start:end].strip("; \t\n")]


def _label(position: int, text: str, masked: str) -> str:
    uncommented = "".join(
        " " if hidden == " " else letter for letter, hidden in zip(text, masked, strict=True)
    )
    line = " ".join(uncommented.split()).rstrip("; ")
    shown = line if len(line) <= _LONGEST_LABEL else line[: _LONGEST_LABEL - 3] + "..."
    return f"#{position} " + "".join(letter if letter.isprintable() else "?" for letter in shown)


def _hint_for_unknown(meta: str) -> str:
    if _OF_PSQL.fullmatch(meta):
        return "it is a command of psql: SQL for psql that loads the data is --setup"
    if meta in _REPLACEMENTS:
        return _REPLACEMENTS[meta]
    if _ONLY_SHOWS.fullmatch(meta):
        return "remove the line: it is a command of psql, and pgbench shows no results"
    return suggest(f"\\{meta}", (f"\\{known}" for known in _KNOWN))


def _check_pipelines(text: str, commands: list[Command]) -> None:
    """Refuse a pipeline that is never ended or started. Only running would follow an \\if."""
    if any(command.meta == "if" for command in commands):
        return
    for command in commands:
        if command.meta in ("endpipeline", "syncpipeline") and not command.in_pipeline:
            raise ScriptError(text, command.span[0], f"\\{command.meta} has no \\startpipeline")
    ends = [command for command in commands if command.meta in ("startpipeline", "endpipeline")]
    for command, following in itertools.zip_longest(ends, ends[1:]):
        if command.meta == "startpipeline" and not (following and following.meta == "endpipeline"):
            raise ScriptError(text, command.span[0], "\\startpipeline has no \\endpipeline")


def parse(raw: str) -> list[Command]:
    text = with_plain_spaces(raw)
    masked = mask(text)
    spans = _spans(masked)
    names = [re.match(r"\\([A-Za-z]\w*|!)", masked[start:end]) for start, end in spans]
    metas = [found[1].lower() if found else None for found in names]
    commands: list[Command] = []
    in_pipeline, open_ifs = False, 0
    for index, ((start, end), meta) in enumerate(zip(spans, metas, strict=True)):
        if meta and meta not in _KNOWN:
            problem = f"pgbench has no command \\{meta}"
            raise ScriptError(text, start, problem, _hint_for_unknown(meta))
        if meta in ("elif", "else", "endif") and not open_ifs:
            raise ScriptError(text, start, f"\\{meta} has no \\if")
        if meta in ("if", "endif"):
            open_ifs += 1 if meta == "if" else -1
        if meta in ("gset", "aset"):
            if not index or metas[index - 1]:
                raise ScriptError(text, start, f"\\{meta} must follow a query")
            continue
        # pgbench's table of commands shows a continued command on several lines.
        body = (text[start:end].replace("\\\n", " ") if meta else text[start:end]).strip()
        if not meta and not re.search(r"(?<!\\);\s*$", masked[start:end]):
            body += "\n;"
        if metas[index + 1 : index + 2] in (["gset"], ["aset"]):
            body += "\n" + text[slice(*spans[index + 1])]
        timed = meta == "endpipeline" or not (in_pipeline or meta in _INSTANT)
        position = len(commands) + 1
        shown = (body, body) if meta else (text[start:end], masked[start:end])
        label = _label(position, *shown) if timed else None
        span = end - len(masked[start:end].lstrip()), end
        commands.append(Command(position, body, meta, label, in_pipeline, span))
        in_pipeline = meta == "startpipeline" or (in_pipeline and meta != "endpipeline")
    if open_ifs:
        raise ScriptError(text, len(text.rstrip()), "an \\if has no \\endif")
    if not any(command.meta is None for command in commands):
        raise ScriptError(text, 0, "it has no SQL statement")
    _check_pipelines(text, commands)
    return commands
