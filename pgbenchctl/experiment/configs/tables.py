"""This module reads settings from the output of SHOW ALL, \\dconfig or a query on pg_settings."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.parsing.pgconf import NAME, Setting

# A row has the number of its line, and its cells by the column's name.
_Row = tuple[int, dict[str, str]]

_COLUMN_NAMES = {"parameter": "name", "value": "setting", "current_setting": "setting"}
_HEADER = re.compile(
    r'(^|[|,;\t])[ "]{0,200}(name|parameter)[ "]{0,200}(?P<separator>[|,;\t])'
    r".*\b(setting|value|current_setting)\b",
    re.IGNORECASE,
)
# A prompt, a query or a title may stand above the header.
_MOST_LINES_ABOVE = 10
_HEADLESS_ROW = re.compile(rf'\s*"?{NAME}"? *(?P<separator>[|,;])')
# COPY's text format has only tabs. A postgresql.conf has an equals sign, a quote or an include.
_COPIED_ROW = re.compile(rf"(?!include){NAME}\t(?!\s*[=']|\t+[^\\\t])[^#]*")
_RECORD = re.compile(r"-\[ RECORD \d+ \]")
# These are rules, psql's count of rows and its time, and a prompt.
_DECORATION = re.compile(r"[-+|:=\s\u2500-\u257f]*$|\(\d+ \w+\)$|Time: |\S+=[#>]")
_UNIT = re.compile(r"(\d*)(B|kB|MB|GB|us|ms|s|min)")
# A value from these sources is no part of the server's config.
_UNCONFIGURED = ("default", "override", "client", "session")
_OF_THE_SESSION = re.compile(
    r"application_name|client_encoding|transaction_(isolation|read_only|deferrable)"
)


def _column(title: str) -> str:
    return _COLUMN_NAMES.get(title.strip().lower(), title.strip().lower())


def _cells(line: str, separator: str, header: str) -> list[str]:
    if separator != "|":
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    # A value may hold a bar, so in an aligned table only the bars under the header's count.
    bars = [found.start() for found in re.finditer(r"\|", header)]
    if bars and all(line[bar : bar + 1] == "|" for bar in bars):
        edges = zip([-1, *bars], [*bars, len(line)], strict=True)
        return [line[start + 1 : end] for start, end in edges]
    return line.split("|", 1 if len(bars) == 1 else -1)


def _rows(lines: list[tuple[int, str]], separator: str, header: str) -> Iterator[_Row]:
    columns = list(map(_column, _cells(header, separator, ""))) if header else []
    for number, line in lines:
        if _DECORATION.match(line):
            continue
        cells = [cell.strip() for cell in _cells(line, separator, header)]
        if columns and len(cells) > len(columns):
            # A separator in a value has shifted the cells, so none can be trusted.
            yield number, {}
        else:
            yield number, dict(zip(columns or ["name", "setting", "unit"], cells, strict=False))


def _records(lines: list[tuple[int, str]]) -> list[_Row]:
    """Return the rows of psql's expanded output, which has a line for each cell."""
    rows: list[_Row] = []
    for number, line in lines:
        if _RECORD.match(line):
            rows.append((number + 1, {}))
        elif rows and "|" in line:
            title, _, cell = line.partition("|")
            rows[-1][1][_column(title)] = cell.strip()
    return rows


def _table(text: str) -> Iterator[_Row] | None:
    """Return the rows of the table in the text, or None if the text is no table."""
    numbered = enumerate(text.replace("\u2502", "|").split("\n"), start=1)
    lines = [(number, line) for number, line in numbered if line.strip()[:1] not in ("", "#")]
    for index, (_, line) in enumerate(lines[:_MOST_LINES_ABOVE]):
        if _RECORD.match(line):
            return iter(_records(lines))
        is_header = "=" not in line and not line.lstrip().lower().startswith("select")
        if is_header and (found := _HEADER.search(line[:1000])):
            return _rows(lines[index + 1 :], found["separator"], line)
    if not lines:
        return None
    if all(_COPIED_ROW.fullmatch(line) for _, line in lines):
        return _rows(lines, "\t", "")
    found = _HEADLESS_ROW.match(lines[0][1])
    return _rows(lines, found["separator"], "") if found else None


def _with_unit(value: str, unit: str) -> str:
    """Return pg_settings' 16384 and 8kB as 131072kB. A 0 or a -1 has a meaning of its own."""
    found = _UNIT.fullmatch(unit)
    if not found or not re.fullmatch(r"[1-9]\d{0,18}", value):
        return value
    return f"{int(value) * int(found[1] or 1)}{found[2]}"


def _settings(rows: Iterator[_Row], path: Path) -> dict[str, Setting]:
    settings = {}
    for number, row in rows:
        name, origin = row.get("name", "").lower(), f"{path}, line {number}"
        if not re.fullmatch(NAME, name) or "setting" not in row:
            raise InputError(
                f"{origin}: cannot read this row of the table",
                "export it again, with: psql --csv -c 'SHOW ALL'",
            )
        if row.get("source") not in _UNCONFIGURED and not _OF_THE_SESSION.fullmatch(name):
            settings[name] = Setting(_with_unit(row["setting"], row.get("unit", "")), origin)
    return settings


def read_table(text: str, path: Path) -> dict[str, Setting] | None:
    """Return the settings in a table, or None if the text is no table."""
    rows = _table(text)
    try:
        return _settings(rows, path) if rows else None
    except csv.Error as error:
        raise InputError(f"{path}: cannot read the table: {error}") from None
