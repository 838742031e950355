"""Logged values may be private. This module keeps them out of plans, errors and server logs."""

import re

from pgbenchctl.model.diagnostics.explain import ExplainOutput
from pgbenchctl.model.suite.queries import QueryTest
from pgbenchctl.runner.cluster.sql import SqlError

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
# A message of these classes of SQLSTATE quotes the names of objects, and no row.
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
    """Return in lower case the words of the test's calls that are not those of its shape."""
    words = set()
    for call in test.calls:
        words.update(_WORD.findall(" ".join(filter(None, [call.text, *call.values])).lower()))
    return words - set(_WORD.findall(test.statements[0].text.lower()))


def error_to_show(test: QueryTest, error: SqlError) -> str:
    """Return an error's message without what may be a logged value, or a part of a row."""
    if not test.is_logged or not error.code:
        return error.message
    if error.is_from_a_function:
        return f"a function raised the error {error.code}, whose text may hold a logged value"
    message, logged = error.message, _logged_words(test)
    if not error.code.startswith(_CLASSES_ABOUT_OBJECTS) or "syntax error" in message:
        message = _QUOTED.sub('"?"', message)
    return _WORD.sub(lambda word: "?" if word[0].lower() in logged else word[0], message)
