"""JSON and CSV, for programs and spreadsheets."""

import csv
import io
import json
from dataclasses import replace
from typing import Any

from pgbenchctl.analysis.metrics import HARDWARE, LATE_METRICS, SAVED_METRICS
from pgbenchctl.analysis.model import GroupRow, Report, Result, TestRow
from pgbenchctl.model.codec import encode

SAVED_ONLY = [metric.name for metric in SAVED_METRICS]
_JSON_FORMAT = 1
_COMPARISON_KEYS = ("base", "ratio", "interval", "verdict", "p_value", "relative_metrics")
_ONLY_WHERE_KNOWN = ("withheld", "details", "statement_ms", "why", "pattern")
# After all others, which so keep their places.
_LAST_COLUMNS = (*(metric.name for metric in LATE_METRICS), "why", "pattern")
_COLUMNS = (
    *("kind", "test", "group", "clients", "unit", "schedule", "arm", "value", "base"),
    *("ratio", "interval_low", "interval_high", "verdict", "error"),
)


def _as_data(report: Report) -> dict[str, Any]:
    data = encode(replace(report, other_pools=[]))
    if report.data_bytes is not None:
        data["options"]["data_bytes"] = report.data_bytes
    data["host"] = data["host"] or {}
    results = [each for row in data["tests"] + data["groups"] for each in row["results"]]
    for result in results + data["drain"]:
        for key in _ONLY_WHERE_KNOWN:
            if not result[key]:
                del result[key]
        if result["base"] is None:
            for key in _COMPARISON_KEYS:
                del result[key]
    for result in (each for row in data["groups"] for each in row["results"]):
        for key in ("samples", "metrics", "plans", "error"):
            del result[key]
        result.pop("relative_metrics", None)
    return {"format": _JSON_FORMAT, **data, "other_pools": list(map(_as_data, report.other_pools))}


def render_json(report: Report) -> str:
    return json.dumps(_as_data(report), indent=1, allow_nan=False) + "\n"


def as_cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return f"{value:.8g}" if isinstance(value, float) else value


def _record(row: TestRow | GroupRow, result: Result) -> dict[str, Any]:
    low, high = result.interval or (None, None)
    record = {**vars(row), **vars(result), **result.metrics}
    record |= {"interval_low": low, "interval_high": high}
    record["why"] = " ".join(each.text for each in result.why)
    record |= {f"relative_{name}": value for name, value in result.relative_metrics.items()}
    if isinstance(row, GroupRow):
        return record | {"kind": "group", "group": row.name}
    return record | {"kind": "test", "test": row.name}


def render_csv(report: Report) -> str:
    output = io.StringIO()
    metrics = report.tests[0].results[0].metrics
    columns = [*_COLUMNS, *(n for n in metrics if n not in (*SAVED_ONLY, *_LAST_COLUMNS))]
    columns += [f"relative_{metric.name}" for metric in HARDWARE]
    columns += ["hosts"] * bool(report.other_pools or len(report.hosts) > 1)
    columns += ["paired", *SAVED_ONLY] * bool(report.inputs)
    columns += _LAST_COLUMNS
    paired = {arm.name: each.paired for arm, each in zip(report.arms, report.inputs, strict=False)}
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(columns)
    for pool in report.pools():
        hosts = " ".join(pool.measuring_hosts())
        rows: list[TestRow | GroupRow] = [*pool.tests, *pool.groups]
        for row in rows:
            for result in row.results:
                if isinstance(row, TestRow) or result.base:
                    record = _record(row, result) | {"hosts": hosts}
                    record["paired"] = result.base and json.dumps(paired.get(result.arm))
                    writer.writerow([as_cell(record.get(column)) for column in columns])
    return output.getvalue()
