"""The shape of a statement is its text without values. Statements of one shape are one query."""

import hashlib
import re
from functools import lru_cache

from pgbenchctl.psql.catalogs import CATALOG

_TOKEN = re.compile(
    r"""(?P<name>"[^"]*")|(?P<comment>--[^\n]*|/\*.*?\*/)"""
    r"|(?<![\w$])(?:[Ee]'(?:[^'\\]|\\.|'')*+'|[BbNnXx]?(?:'[^']*')++|[Uu]&(?:'[^']*')++"
    r"|\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$|\$\d+"
    r"|(?:\d[\w.]*|\.\d\w*)(?:(?<=[\d.][Ee])[-+]\d+)?)|(?:'[^']*')++",
    re.DOTALL,
)
# pg_stat_statements takes these for constants too.
_WORD_FOR_A_VALUE = re.compile(r'(?<![\w."])(?<!is )(?<!not )(true|false|null)\b(?!")', re.I)
_EXTRACT = re.compile(r"\bextract ?\( ?[\w?]+ from\b", re.IGNORECASE)
_SIGN = re.compile(r"(?<=[(,=<>\[])( ?)- ?\?")
_CAST = r"(?:::[\w ]+)?"
_LIST = re.compile(
    rf"\b(in ?\(|array ?\[) ?(\?{_CAST})(?: ?, ?\?{_CAST})* ?(?=[)\]])", re.IGNORECASE
)
_ROWS = re.compile(r"(\((?:[^()]|\([^()]*\))*+\))(?: ?, ?\1)+")
_QUOTED_NAME = re.compile(r'("[^"]*")')
_SPACE_BESIDE_A_SIGN = re.compile(r" (?=\W)|(?<=\W) ")

_QUERY = re.compile(
    r"[ (]*(select|with|values|table|insert|update|delete|merge|call|refresh"
    r"|copy(?= ?\(.*\) ?to stdout\b))\b",
    re.IGNORECASE,
)
_CATALOG = re.compile(rf"(information_schema|pg_catalog)\..*|{CATALOG}")
# Such a call is an administrator's, or would outlast its transaction.
_ACTS_ON_THE_SERVER = re.compile(
    r"\bpg_((terminate|cancel)_backend|reload_conf|switch_wal|stat_\w*reset\w*|backup_\w+"
    r"|\w+_replication_slot|advisory_(un)?lock\w*)\"? ?\(",
    re.IGNORECASE,
)
_RELATION = r"(?:only |lateral )?\(* ?([^\W\d][\w$.]*+)(?! ?\()"
_RELATIONS = re.compile(
    rf"(?<!distinct )\b(?:from|join|table|into|^update) {_RELATION}"
    rf"((?:(?: as)?(?: \w+)?, ?{_RELATION})*)"
)
_FURTHER_RELATION = re.compile(rf", ?{_RELATION}")
_COMMON_TABLE = re.compile(r"\b(\w++) ?(?:\([^()]*+\))? ?as (?:(?:not )?materialized )?\(")
_FUNCTION = re.compile(r'(?<![\w$])([\w$]++)"? ?\(')
_TRIVIAL_FUNCTION = re.compile(
    r"select|cast|version|now|current_\w+|set_config|lastval|currval|txid_\w+|inet_\w+"
    r"|pg_(?!sleep|(try_)?advisory_xact)\w+|coalesce|extract|case|when|then|else|round",
    re.IGNORECASE,
)
_NAME = r'(?:only )?(?:"?[\w$]+"?\.)?"?([^\W\d][\w$]*)'
_WRITE = re.compile(
    rf"\b(insert|update|delete|merge|call|refresh) "
    rf"(?:into |from |materialized view (?:concurrently )?)?{_NAME}",
    re.IGNORECASE,
)
_SOURCE = re.compile(rf"(?<!distinct )\b(?:from|table) {_NAME}", re.IGNORECASE)
_LONGEST_TABLE_NAME = 20
_LONGEST_CACHED = 2000


def _replacement(found: re.Match[str]) -> str:
    return found["name"] or (" " if found["comment"] else "?")


@lru_cache(maxsize=4096)
def _tidied(text: str) -> str:
    """Finish the shape of a text whose strings and numbers are gone."""
    shape = _WORD_FOR_A_VALUE.sub("?", " ".join(text.split()).rstrip("; "))
    return _ROWS.sub(r"\1", _LIST.sub(r"\1\2, ...", _SIGN.sub(r"\1?", shape)))


def shape_of(sql: str) -> str:
    """Return the text on one line, with ? for each value, and one item for a list of values."""
    text = _TOKEN.sub(_replacement, sql)
    return _tidied(text) if len(text) < _LONGEST_CACHED else _tidied.__wrapped__(text)


def is_whole(shape: str) -> bool:
    """Tell if no string or comment is cut off. What is left of one may be private."""
    code = _QUOTED_NAME.sub("", shape)
    return not any(mark in code for mark in ("'", '"', "/*", "*/", "\\", "$$"))


def _without_extracted_fields(shape: str) -> str:
    """Drop the field of EXTRACT, which an export hides, and its FROM, which names no table."""
    return _EXTRACT.sub("extract(", shape)


def key_of(shape: str) -> str:
    """Return what two spellings of one shape have in common."""
    parts = _QUOTED_NAME.split(_without_extracted_fields(shape))
    parts[::2] = [_SPACE_BESIDE_A_SIGN.sub("", part.lower()) for part in parts[::2]]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def starts_like_a_query(text: str) -> bool:
    return bool(_QUERY.match(shape_of(text)))


def _relations(shape: str) -> set[str]:
    """Return the tables and views that a query seems to name."""
    code, names = _without_extracted_fields(shape).lower().replace('"', ""), set()
    for first, others, _ in _RELATIONS.findall(code):
        names |= {first, *_FURTHER_RELATION.findall(others)}
    return names - {"select", "with", "values", "lateral", *_COMMON_TABLE.findall(code)}


def is_noise(shape: str) -> bool:
    """Tell if this is no query, as BEGIN is not, or one that only asks about the server."""
    found = _QUERY.match(shape)
    if not found or _ACTS_ON_THE_SERVER.search(shape):
        return True
    if found[1].lower() in ("insert", "update", "delete", "merge", "call", "refresh"):
        return False
    if relations := _relations(shape):
        return all(map(_CATALOG.fullmatch, relations))
    return all(map(_TRIVIAL_FUNCTION.fullmatch, _FUNCTION.findall(shape)))


def kind_of_other(shape: str) -> str:
    """Return a few words for the kind of a statement that is not run, which hold no value."""
    if shape == "<insufficient privilege>":
        return "those that the export's role may not see"
    if not is_whole(shape):
        return "those that cannot be read"
    verb = re.match(r"[A-Za-z]{2,12}\b", shape)
    return "monitoring" if _QUERY.match(shape) else verb[0].upper() if verb else "others"


def title_of(shape: str) -> str:
    """Return the query's first table or function, after its verb if it writes."""
    found = _WRITE.match(shape) or (_WRITE.search(shape) if shape[:4].lower() == "with" else None)
    if found:
        return f"{found[1]}-{found[2][:_LONGEST_TABLE_NAME]}".lower()
    found = _SOURCE.search(_without_extracted_fields(shape)) or _FUNCTION.search(shape)
    return found[1][:_LONGEST_TABLE_NAME].lower() if found else "query"
