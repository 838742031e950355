"""This module boils a statement's rows down to an Answer, which two right servers agree on."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pgbenchctl.model.sample import Answer, Total
from pgbenchctl.psql.catalogs import CATALOG

# A row has each value as text, or None for NULL.
Row = Sequence[bytes | None]

# By the OID of real, double precision and numeric, sums in another order may differ by this share.
_TOLERANCES = {700: 1e-3, 701: 1e-9, 1700: 1e-9}
_HASH_BITS = 64
# Arms may print one value in different ways.
ONE_WAY_TO_PRINT = {
    "bytea_output": "hex",
    "DateStyle": "ISO",
    "extra_float_digits": "1",
    "IntervalStyle": "postgres",
    "TimeZone": "UTC",
}
# An array, a JSON value or a text may have a float in it.
_LONG_DECIMAL = re.compile(rb"\d+\.\d{10,}")
# What these return is meant to differ between servers.
_ABOUT_THE_SERVER = re.compile(
    r"^\s*(explain|show)\b|\bversion\s*\(|\b(information_schema|ctid|xmin|xmax|tableoid|txid_\w+)\b"
    rf"|\b{CATALOG}\b|\bpg_(?!sleep|typeof|(try_)?advisory)\w+\W?\s*\(",
    re.IGNORECASE,
)
_ANY_ROW_WILL_DO = re.compile(r"\bdistinct\s+on\b|\bany_value\s*\(", re.IGNORECASE)
_WINDOW = re.compile(r"\bover\b", re.IGNORECASE)
_GATHERS_VALUES = re.compile(r"\b(\w+_agg\w*|\w+agg|array)\s*\(", re.IGNORECASE)
_CLAUSE = re.compile(
    r"[();]|\border\s+by\b|\b(?:limit(?!\s+all\b)|offset(?!\s+0\b)|fetch\s+(?:first|next))\b",
    re.IGNORECASE,
)

_SORT_KEY = re.compile(
    r'\s*(?:"?(?P<table>\w+)"?\.)?"?(?P<name>\w+)"?(\s+(asc|desc))?(\s+nulls\s+\w+)?[\s;]*',
    re.IGNORECASE,
)
_LAST_ORDER = re.compile(
    r"\border\s+by\b([^();]*?)(\b(limit|offset|fetch|for)\b[^();]*)?[\s;]*$", re.IGNORECASE
)
_FROM = re.compile(r"\bfrom\b", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    name: str
    type_oid: int


@dataclass(frozen=True)
class Leeway:
    """Leeway is the freedom that a statement's text leaves a server in what it returns."""

    # If this is set, the server may choose the rows, and only their number is fixed.
    any_rows: bool = False
    # If this is set, a value may list its parts in any order.
    any_order_within_values: bool = False
    # The rows are a part of all, cut by these sort keys. Of rows that tie at a cut, any will do.
    cut_by: tuple[str, ...] = ()
    # If this is set, the answer may depend on the order of rows that tie in some sort.
    may_tie: bool = False
    # The rows come in the order of these columns.
    ordered_by: tuple[str, ...] = ()


def _output_keys(code: str, keys: str) -> tuple[str, ...]:
    """Return the names of these sort keys, or none unless each is plainly one of the columns."""
    found = [_SORT_KEY.fullmatch(key) for key in keys.split(",")]
    selected = _FROM.split(code)[0].lower().replace('"', "")
    names = []
    for key in found:
        if not key:
            return ()
        table, name = (key["table"] or "").lower(), key["name"].lower()
        # Another table may give a column of the same name.
        if table and not re.search(rf"\b{table}\.(\*|{name}\b)|select\s+\*", selected):
            return ()
        names.append(name)
    return tuple(names)


def leeway_of(code: str) -> Leeway | None:
    """Return the leeway of a statement without strings and comments, or None if it has all."""
    if _ABOUT_THE_SERVER.search(code):
        return None
    any_rows, cut_by = bool(_ANY_ROW_WILL_DO.search(code)), ""
    has_inner_ties = bool(_WINDOW.search(code))
    # For each open parenthesis, this is where its ORDER BY's keys start.
    orders: list[int | None] = [None]
    for found in _CLAUSE.finditer(code):
        word = found[0].lower()
        if word == "(":
            orders.append(None)
        elif word in ");":
            orders = orders[:-1] or [None]
        elif word.startswith("order"):
            orders[-1] = found.end()
        elif orders[-1] is None:
            any_rows = True
        elif len(orders) == 1:
            cut_by = cut_by or code[orders[-1] : found.start()]
        else:
            has_inner_ties = True
    names = () if has_inner_ties else _output_keys(code, cut_by)
    may_tie = has_inner_ties or bool(cut_by)
    last_order = _LAST_ORDER.search(code)
    # A pipeline has several statements, each with its own order.
    is_alone = ";" not in code.rstrip("; \n")
    ordered_by = _output_keys(code, last_order[1]) if last_order and is_alone else ()
    return Leeway(any_rows, bool(_GATHERS_VALUES.search(code)), names, may_tie, ordered_by)


def _places(columns: list[Column], keys: tuple[str, ...]) -> set[int]:
    """Return the places of these sort keys among the columns, or none unless all are there."""
    names = [column.name.lower() for column in columns]
    places = {name: place for place, name in enumerate(names) if names.count(name) == 1}
    places |= {str(place + 1): place for place in range(len(columns))}
    return {places[key] for key in keys} if set(keys) <= places.keys() else set()


def _without_ties(rows: list[Row], kept: set[int]) -> list[Row]:
    """Keep only the sort keys of the rows that tie with the first or the last."""

    def keys_of(row: Row) -> Row:
        return [value if place in kept else None for place, value in enumerate(row)]

    cuts = keys_of(rows[0]), keys_of(rows[-1])
    return [keys_of(row) if keys_of(row) in cuts else row for row in rows]


class Digest:
    """A Digest sums up all executions of one statement. Only ORDER BY makes the order count."""

    def __init__(self, leeway: Leeway) -> None:
        self._leeway = leeway
        self._executions = self._rows = self._hash = 0
        self._may_tie = False
        # This takes none of the leeway, for arms that are known to find their rows in one order.
        has_leeway = leeway.any_rows or leeway.any_order_within_values or leeway.cut_by
        self._strict = Digest(Leeway()) if has_leeway else None
        # By the place of a column of numbers, these are its weighted sum and the tolerance of that.
        self._sums: dict[int, float] = {}
        self._tolerances: dict[int, float] = {}

    def _text(self, value: bytes) -> bytes:
        rounded = _LONG_DECIMAL.sub(lambda found: b"%.6g" % float(found[0]), value)
        return bytes(sorted(rounded)) if self._leeway.any_order_within_values else rounded

    def _add_hash(self, values: object) -> int:
        digest = hashlib.blake2b(repr(values).encode(), digest_size=_HASH_BITS // 8).digest()
        hashed = int.from_bytes(digest, "big")
        self._hash = (self._hash + hashed) % 2**_HASH_BITS
        return hashed

    def _add_row(self, columns: list[Column], row: Row) -> None:
        texts, numbers = [], {}
        for place, (column, value) in enumerate(zip(columns, row, strict=True)):
            if value and column.type_oid in _TOLERANCES and math.isfinite(float(value)):
                numbers[place] = float(value)
            else:
                texts.append((place, value and self._text(value)))
        hashed = self._add_hash(texts)
        # The weight ties a number to the rest of its row.
        weight = 1 + hashed / 2**_HASH_BITS
        for place, number in numbers.items():
            # A sum that should be 0 is only near it, and so its size is taken as at least 1.
            tolerance = weight * max(1, abs(number)) * _TOLERANCES[columns[place].type_oid]
            self._sums[place] = self._sums.get(place, 0) + weight * number
            self._tolerances[place] = self._tolerances.get(place, 0) + tolerance

    def _add_order(self, columns: list[Column], rows: list[Row]) -> None:
        """Add the sort keys in their order, which rows that tie cannot change."""
        places = sorted(_places(columns, self._leeway.ordered_by))
        # Numbers that are nearly equal may sort either way, and so may a value's parts.
        is_exact = all(columns[place].type_oid not in _TOLERANCES for place in places)
        if places and is_exact and not self._leeway.any_order_within_values:
            self._add_hash([[row[place] for place in places] for row in rows])

    def add(self, count: int, columns: list[Column], rows: list[Row]) -> None:
        """Add an execution that returned or changed `count` rows."""
        self._rows += count
        self._executions += 1
        if self._strict:
            self._strict.add(count, columns, rows)
        if self._leeway.any_rows or not rows:
            return
        self._add_order(columns, rows)
        if keys := _places(columns, self._leeway.cut_by):
            rows = _without_ties(rows, keys)
        else:
            self._may_tie = self._leeway.may_tie
        for row in rows:
            self._add_row(columns, row)

    def answer(self) -> Answer:
        totals = (Total(self._sums[place], self._tolerances[place]) for place in sorted(self._sums))
        # A sum of huge numbers may overflow, which JSON cannot hold.
        finite = tuple(total for total in totals if math.isfinite(total.value + total.tolerance))
        strict = self._strict.answer() if self._strict else None
        hashed = f"{self._hash:016x}"
        return Answer(self._rows, hashed, finite, self._executions, self._may_tie, strict)
