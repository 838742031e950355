"""Logged values may be private. This module keeps them out of plans, errors and server logs."""

import re

from pgbenchctl.model.diagnostics.explain import ExplainOutput
from pgbenchctl.model.suite.queries import QueryTest
from pgbenchctl.psql.masking import mask

# A session with these settings writes no statement, and no error, to the server's log.
QUIET_SETTINGS = {
    "log_min_messages": "fatal",
    "log_min_error_statement": "panic",
    "log_min_duration_statement": "-1",
    "log_statement": "none",
    "auto_explain.log_min_duration": "-1",
}
# Of a plan's texts, only these are known to hold no expression.
_HARMLESS_KEY = re.compile(
    r".* (Type|Name|Mode|Method|Direction|Relationship|Resolution)"
    r"|Strategy|Operation|Command|Schema|Alias|Storage|Query Text"
)
# A message of these classes of SQLSTATE has values only where it quotes the statement or a row.
_CLASSES_ABOUT_OBJECTS = ("08", "0A", "23", "25", "3F", "40", "42", "53", "54", "55", "57")
_QUOTED = re.compile(r'".*"', re.DOTALL)
_WORD = re.compile(r"\w+")


def _without_expressions(value: object) -> object:
    if isinstance(value, list):
        return [_without_expressions(item) for item in value if not isinstance(item, str)]
    if not isinstance(value, dict):
        return value
    return {
        key: _without_expressions(item)
        for key, item in value.items()
        if not isinstance(item, str) or _HARMLESS_KEY.fullmatch(key)
    }


def plan_to_show(test: QueryTest, plan: ExplainOutput) -> ExplainOutput:
    shown = _without_expressions(plan) if test.is_logged else plan
    assert isinstance(shown, dict)
    return shown


def _logged_words(test: QueryTest) -> set[str]:
    """Return the words of the test's values, and of the strings and comments in its calls."""
    words = set()
    for call in test.calls:
        text = call.text or ""
        words.update(_WORD.findall(" ".join([text, *filter(None, call.values)])))
    return words - set(_WORD.findall(mask(test.statements[0].text)))


def error_to_show(test: QueryTest, message: str, code: str) -> str:
    """Return an error's message without what may be a logged value, or a part of a row."""
    if not test.is_logged or not code:
        return message
    if code.startswith(_CLASSES_ABOUT_OBJECTS) and "syntax error" not in message:
        return message
    if code.startswith("P0"):
        return f"a function raised an error, whose text may hold a logged value (SQLSTATE {code})"
    logged = _logged_words(test)
    unquoted = _QUOTED.sub('"?"', message)
    return _WORD.sub(lambda word: "?" if word[0] in logged else word[0], unquoted)
