"""This module reads a CSV export of pg_stat_statements."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.suites.queries.logs import csv_rows

# A spreadsheet saves with one of these, by its locale.
_DELIMITERS = ",;\t"
_TOTAL_TIMES = ("total_exec_time", "total_plan_time", "total_time")
_MEAN_TIMES = ("mean_exec_time", "mean_plan_time", "mean_time")
_TYPED_PARAMETER = re.compile(
    r"\b(interval|date|time|timestamptz|timestamp(?: with(?:out)? time zone)?)\s+(\$\d+)", re.I
)
_EXTRACTED_FIELD = re.compile(r"(?<=\bextract\()\s*\$\d+", re.IGNORECASE)


@dataclass(frozen=True)
class ExportedStatement:
    sql: str
    calls: float
    # This is None if the export has no times.
    ms: float | None

    @property
    def plannable(self) -> str:
        """This is the text without the parameters that stand where the grammar allows none."""
        return _EXTRACTED_FIELD.sub("epoch", _TYPED_PARAMETER.sub(r"\2::\1", self.sql))


def _names(header: list[str]) -> list[str]:
    return [name.strip().lower() for name in header]


def delimiter_for(start: str) -> str | None:
    """Return the delimiter of an export that starts with this text, or None if it is none."""
    first_line = start.lstrip().partition("\n")[0]
    for delimiter in _DELIMITERS:
        names = _names(next(csv_rows([first_line], delimiter), []))
        if "query" in names and {"calls", "queryid", *_TOTAL_TIMES, *_MEAN_TIMES} & set(names):
            return delimiter
    return None


def _number(text: str, delimiter: str) -> float:
    """Read a number. Where commas do not separate the columns, one may be the decimal point."""
    is_decimal_comma = (
        delimiter != "," and text.count(",") == 1 and text.rfind(",") > text.rfind(".")
    )
    plain = text.replace(".", "").replace(",", ".") if is_decimal_comma else text.replace(",", "")
    number = float(plain.strip() or 0)
    if not 0 <= number < math.inf:
        raise ValueError
    return number


def exported_statements(
    path: Path, lines: Iterable[str], delimiter: str
) -> Iterator[ExportedStatement]:
    """Yield the statements that clients sent, and not those within functions."""
    rows = filter(None, csv_rows(lines, delimiter))
    names = _names(next(rows))
    if "calls" not in names:
        raise InputError(f"{path}, line 1: the column calls is missing", "export it too")
    totals = [name for name in _TOTAL_TIMES if name in names]
    times = totals or [name for name in _MEAN_TIMES if name in names]
    for number, row in enumerate(rows, start=2):
        cells = dict(zip(names, row, strict=False))
        if len(row) < len(names) or cells.get("toplevel", "").lower() in ("f", "false"):
            continue
        figures = {}
        for name in ("calls", *times):
            try:
                figures[name] = _number(cells[name], delimiter)
            except ValueError:
                problem = f"{path}, row {number}: {name} is not a number"
                raise InputError(problem, "export it with COPY ... CSV HEADER") from None
        ms = sum(figures[name] for name in times) * (1 if totals else figures["calls"])
        yield ExportedStatement(cells["query"], figures["calls"], ms if times else None)
