"""JSON and CSV, for programs and spreadsheets."""

import csv
import io
import json
from dataclasses import asdict
from typing import Any

from pgbenchctl.analysis.model import GroupRow, Report, Result, TestRow

_JSON_FORMAT = 1
_COMPARISON_KEYS = ("base", "ratio", "interval", "verdict", "p_value")
_COLUMNS = (
    *("kind", "test", "group", "clients", "unit", "schedule", "arm", "value", "base"),
    *("ratio", "interval_low", "interval_high", "verdict", "error"),
)


def render_json(report: Report) -> str:
    data = asdict(report)
    results = [each for row in data["tests"] + data["groups"] for each in row["results"]]
    for result in results + data["drain"]:
        if result["base"] is None:
            for key in _COMPARISON_KEYS:
                del result[key]
    for result in (each for row in data["groups"] for each in row["results"]):
        for key in ("samples", "metrics", "plans", "error"):
            del result[key]
    return json.dumps({"format": _JSON_FORMAT, **data}, indent=1, allow_nan=False) + "\n"


def _cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return f"{value:.8g}" if isinstance(value, float) else value


def _record(row: TestRow | GroupRow, result: Result) -> dict[str, Any]:
    low, high = result.interval or (None, None)
    record = {**vars(row), **vars(result), **result.metrics}
    record |= {"interval_low": low, "interval_high": high}
    if isinstance(row, GroupRow):
        return record | {"kind": "group", "group": row.name}
    return record | {"kind": "test", "test": row.name}


def render_csv(report: Report) -> str:
    output = io.StringIO()
    columns = [*_COLUMNS, *report.tests[0].results[0].metrics]
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(columns)
    rows: list[TestRow | GroupRow] = [*report.tests, *report.groups]
    for row in rows:
        for result in row.results:
            if isinstance(row, TestRow) or result.base:
                record = _record(row, result)
                writer.writerow([_cell(record.get(column)) for column in columns])
    return output.getvalue()
