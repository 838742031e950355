"""This module hides the strings and comments of SQL, so that a pattern sees only its code."""

import re

from pgbenchctl.model.errors import InputError

META = r"\\(?:[A-Za-z]\w*|!)[^\n]*(?:(?<=\\)\n[^\n]*)*"
_TOKEN = re.compile(
    rf"(?P<meta>{META})|(?P<comment>--[^\n]*|/\*)|(?P<name>\"[^\"]*\")"
    r"|(?P<string>(?<![\w$])[Ee]'(?:[^'\\]|\\.|'')*'|'[^']*'"
    r"|(?<![\w$])(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag))|(?P<open>['\"])",
    re.DOTALL,
)
# Mail programs and web pages put these in place of plain spaces.
_SPACES = re.compile("[\xa0\u202f\u200b\ufeff]")


class ScriptError(InputError):
    """A script cannot be read. The message starts with the line."""

    def __init__(self, text: str, offset: int, problem: str, hint: str | None = None) -> None:
        line = text.count("\n", 0, offset) + 1
        super().__init__(f"line {line}: {problem}", hint)


def _end_of_block_comment(text: str, start: int) -> int:
    depth = 0
    for found in re.compile(r"/\*|\*/").finditer(text, start):
        depth += 1 if found[0] == "/*" else -1
        if not depth:
            return found.end()
    raise ScriptError(text, start, "this comment is never closed")


def mask(text: str) -> str:
    """Return the text at the same length, with spaces for its comments and x for its strings."""
    pieces, done = [], 0
    while found := _TOKEN.search(text, done):
        start, end = found.span()
        if found["open"]:
            raise ScriptError(text, start, "this quote is never closed")
        if found[0] == "/*":
            end = _end_of_block_comment(text, start)
        pieces.append(text[done:start])
        if found["comment"]:
            pieces.append(" " * (end - start))
        else:
            pieces.append("x" * (end - start) if found["string"] else found[0])
        done = end
    return "".join([*pieces, text[done:]])


def with_plain_spaces(text: str) -> str:
    """Replace the unusual spaces outside of strings."""
    if not _SPACES.search(text):
        return text
    masked = mask(text)
    return _SPACES.sub(lambda found: found[0] if masked[found.start()] == "x" else " ", text)
