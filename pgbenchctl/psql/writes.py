"""This module tells from its text whether SQL writes. Only running shows what a function does."""

import re

_WRITE_STATEMENT = re.compile(
    r"(^|[;(]|\bfor)[^\S\n]*(insert|update|delete|merge|create|drop|alter|truncate|reindex|vacuum"
    r"|cluster|refresh|checkpoint)\b",
    re.IGNORECASE | re.MULTILINE,
)
_COPIES_IN = re.compile(r"^\s*copy\s[^(\s][^;]*?\bfrom\b", re.IGNORECASE | re.MULTILINE)


def seems_to_write(sql: str) -> bool:
    return bool(_WRITE_STATEMENT.search(sql) or _COPIES_IN.search(sql))
