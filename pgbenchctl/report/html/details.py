"""All that the page says about one test."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis.model import Report, Result, TestRow
from pgbenchctl.report import hardware
from pgbenchctl.report.charts import rounds
from pgbenchctl.report.charts.canvas import Chart
from pgbenchctl.report.content import rate_text, ratio_text
from pgbenchctl.report.grids import Grid, coloured, figure
from pgbenchctl.wording import with_clients

_LATENCY = {name: f"latency_{name}_ms" for name in ("avg", "p50", "p95", "p99", "max")}
_SERVER = {
    "backend CPU µs": "backend_cpu_us_per_op",
    "server CPU µs": "server_cpu_us_per_op",
    "client CPU µs": "client_cpu_us_per_op",
    "buffers": "buffers_per_op",
    "buffer reads": "buffer_reads_per_op",
    "temp bytes": "temp_bytes_per_op",
    "WAL bytes": "wal_bytes_per_op",
    "page images": "full_page_images_per_op",
    "rows": "rows_per_op",
}


@dataclass(frozen=True)
class Details:
    row: TestRow
    name: str
    charts: list[Chart]
    grids: list[Grid]
    # By statement: each set of plans, with the arms that had it.
    plans: dict[str, dict[tuple[str, ...], list[str]]]


def _speed(row: TestRow) -> Grid:
    def cells(result: Result) -> list[str]:
        if not result.base:
            return ["base", "", "failed" * bool(result.error)]
        return [
            ratio_text(result.ratio) if result.ratio else "-",
            "..".join(map(ratio_text, result.interval or ())) or "none",
            coloured(result.verdict or "", result.verdict),
        ]

    rows = [[each.arm, rate_text(each.value), *cells(each)] for each in row.results]
    header = ["arm", row.unit + " per client" * row.per_client, "ratio", "interval", "verdict"]
    width = len(header) if any(each.base for each in row.results) else 2
    return Grid("Result", header[:width], [each[:width] for each in rows], 1)


def _metrics(title: str, row: TestRow, wanted: dict[str, str]) -> Grid:
    known = {
        label: name
        for label, name in wanted.items()
        if any(each.metrics.get(name) is not None for each in row.results)
    }
    rows = [[r.arm, *(figure(r.metrics.get(n), 4) for n in known.values())] for r in row.results]
    return Grid(title, ["arm", *known], rows if known else [], 1)


def _statements(row: TestRow) -> Grid:
    names = dict.fromkeys(name for each in row.results for name in each.statement_ms)
    rows = [[name, *(figure(r.statement_ms.get(name), 4) for r in row.results)] for name in names]
    header = ["statement", *(each.arm for each in row.results)]
    return Grid("Time per statement, in ms for each event", header, rows, 1)


def _grids(row: TestRow) -> Iterator[Grid]:
    yield _speed(row)
    yield _metrics("Latency, in ms", row, _LATENCY)
    yield _statements(row)
    rows = [[label, *cells] for label, cells in hardware.rows_of(row)]
    yield Grid("Hardware per operation", ["arm", *hardware.COLUMNS], rows, 1)
    yield _metrics("Work per operation", row, _SERVER)


def of(report: Report, row: TestRow) -> Details:
    plans: dict[str, dict[tuple[str, ...], list[str]]] = {}
    for result in row.results:
        for statement, shapes in result.plans.items():
            plans.setdefault(statement, {}).setdefault(tuple(shapes), []).append(result.arm)
    name = with_clients(row.name, row.clients if len(report.options["clients"]) > 1 else None)
    grids = [grid for grid in _grids(row) if grid.rows]
    return Details(row, name, list(rounds.charts(report, row)), grids, plans)
