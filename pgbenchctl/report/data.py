"""This module writes a report as JSON or CSV, for programs and spreadsheets."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from pgbenchctl.analysis.metrics import BUFFER_METRICS, HARDWARE, LATE_METRICS, SAVED_METRICS
from pgbenchctl.analysis.model.report import HostReport, Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.model.codec import encode
from pgbenchctl.report.answer.sentence import sentence
from pgbenchctl.report.engine import EngineReport

_JSON_FORMAT = 1
# The JSON leaves out these keys of a result where they do not apply.
_ONLY_WITH_A_BASE = {"base", "ratio", "interval", "verdict", "p_value", "relative_metrics"}
_ONLY_FOR_A_TEST = {"samples", "metrics", "plans", "error", "relative_metrics"}
_ONLY_IF_NOT_EMPTY = {"withheld", "details", "statement_ms", "why", "pattern"}
_OF_ONE_HOST = ("arm", "value", "ratio", "interval")
# An arm's keys keep this order, whichever of its types declares them.
_ARM_KEYS = (
    *("name", "server", "config", "version", "binary_sha256", "settings", "requested"),
    *("unused_settings", "build", "locale", "huge_pages", "build_name", "compiled", "relinked"),
)
_FIRST_COLUMNS = (
    *("kind", "test", "group", "clients", "unit", "schedule", "arm", "value", "base"),
    *("ratio", "interval_low", "interval_high", "verdict", "error"),
)
# These came later. They follow all others, so that the others keep their places.
_LAST_COLUMNS = (
    *(metric.name for metric in BUFFER_METRICS),
    "why",
    "pattern",
    *(metric.name for metric in LATE_METRICS),
)
# Only a report with weights has these.
_WORKLOAD_COLUMNS = ("weight", "impact")


def encode_options(report: Report) -> object:
    options = encode(report.options)
    return options if report.inputs else options | {"data_bytes": report.data_bytes}


def _encode_result(result: Result, of_group: bool = False) -> object:
    data = encode(result)
    left_out = {key for key in _ONLY_IF_NOT_EMPTY if not data[key]}
    if result.base is None:
        left_out |= _ONLY_WITH_A_BASE
    if of_group:
        left_out |= _ONLY_FOR_A_TEST
    return {key: value for key, value in data.items() if key not in left_out}


def _encode_row(row: TestRow | GroupRow) -> object:
    results = [_encode_result(result, isinstance(row, GroupRow)) for result in row.results]
    return encode(replace(row, results=[])) | {"results": results}


def _encode_host_row(row: TestRow | GroupRow) -> object:
    results = [{key: getattr(result, key) for key in _OF_ONE_HOST} for result in row.results]
    return {"name": row.name, "clients": row.clients, "results": results}


def _encode_host(host: HostReport) -> object:
    return encode(host) | {
        "facts": encode(host.facts) or {},
        "tests": [_encode_host_row(row) for row in host.tests],
        "groups": [_encode_host_row(row) for row in host.groups],
    }


def _encode_report(report: Report, engine: EngineReport) -> object:
    data: dict[str, object] = {"format": _JSON_FORMAT}
    for key, value in encode(replace(report, tests=[], groups=[], other_pools=[])).items():
        data[key] = value
        if key == "warnings":
            data["summary"] = sentence(report, engine)
    return data | {
        "options": encode_options(report),
        "host": encode(report.host) or {},
        "arms": [dict.fromkeys(_ARM_KEYS) | encode(arm) for arm in report.arms],
        "tests": [_encode_row(row) for row in report.tests],
        "groups": [_encode_row(row) for row in report.groups],
        "drain": [_encode_result(result) for result in report.drain],
        "hosts": [_encode_host(host) for host in report.hosts],
        "other_pools": [_encode_report(pool, engine) for pool in report.other_pools],
    }


def render_json(report: Report, engine: EngineReport) -> str:
    return json.dumps(_encode_report(report, engine), indent=1, allow_nan=False) + "\n"


def as_cell(value: object) -> object:
    """Return the value for a spreadsheet, which must not take any text for a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return f"{value:.8g}" if isinstance(value, float) else value


def _record(row: TestRow | GroupRow, result: Result) -> dict[str, object]:
    low, high = result.interval or (None, None)
    record: dict[str, object] = {**vars(row), **vars(result), **result.metrics}
    record |= {"interval_low": low, "interval_high": high}
    record["why"] = " ".join(observation.text for observation in result.why)
    record |= {f"relative_{name}": value for name, value in result.relative_metrics.items()}
    if isinstance(row, GroupRow):
        return record | {"kind": "group", "group": row.name}
    return record | {"kind": "test", "test": row.name}


def _records(report: Report) -> Iterator[dict[str, object]]:
    hosts = " ".join(report.measuring_hosts())
    earlier = {arm: run.created for run in report.earlier or () for arm in run.arms}
    dates = [earlier.get(arm.name, report.created) for arm in report.arms]
    for row in report.rows():
        for index, result in enumerate(row.results):
            if isinstance(row, TestRow) or result.base:
                paired = result.base and json.dumps(report.is_paired(index))
                yield _record(row, result) | {
                    "hosts": hosts,
                    "paired": paired,
                    "created": dates[index],
                }


def _columns(report: Report) -> list[str]:
    saved = [metric.name for metric in SAVED_METRICS]
    # An engine can add metrics of its own, so the results are asked for their names.
    metrics = report.tests[0].results[0].metrics
    columns = [*_FIRST_COLUMNS, *(name for name in metrics if name not in (*saved, *_LAST_COLUMNS))]
    columns += [f"relative_{metric.name}" for metric in HARDWARE]
    if report.other_pools or len(report.hosts) > 1:
        columns.append("hosts")
    if report.inputs:
        columns += ["paired", *saved]
    has_weights = any(row.weight for row in report.tests)
    return [*columns, *_LAST_COLUMNS, *(_WORKLOAD_COLUMNS if has_weights else ()), "created"]


def csv_text(columns: Sequence[str], records: Iterable[Mapping[str, object]]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([as_cell(record.get(column)) for column in columns] for record in records)
    return output.getvalue()


def render_csv(report: Report) -> str:
    return csv_text(_columns(report), (own for pool in report.pools() for own in _records(pool)))
