"""The `col-1 col-2` tables of the published studies: tab-separated, with the name last."""

from collections.abc import Iterator

from pgbenchctl.analysis.metrics import HARDWARE
from pgbenchctl.analysis.model import Report, Result, TestRow
from pgbenchctl.engines.insert import tables
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report import hardware, why
from pgbenchctl.report.charts import panels
from pgbenchctl.report.data import as_cell
from pgbenchctl.wording import with_clients

_UNKNOWN = "NA"


def _line(cells: list[str], name: str) -> str:
    return "\t".join([*cells, str(as_cell(" ".join(name.split())))])


def _absolute(row: TestRow, result: Result) -> str:
    if result.value is None or result.error:
        return _UNKNOWN
    value = result.value
    if row.unit == "rows/s":
        value /= 1000 * (1 if row.per_client else row.clients or 1)
    if row.statement:
        return f"{value:.3f}"
    return f"{value:.0f}" if value >= 100 else f"{value:.4g}"


def _relative(result: Result) -> str:
    return f"{result.ratio:.2f}" if result.ratio and result.verdict != Verdict.FAILED else _UNKNOWN


def _legend(report: Report, arms: list[int]) -> list[str]:
    columns = [f"col-{number}" for number in range(1, len(arms) + 1)]
    names = (f"{column} : {report.arms[n].name}" for column, n in zip(columns, arms, strict=True))
    return [*names, "", "\t".join(columns)]


def _tables(report: Report, rows: list[TestRow]) -> Iterator[list[str]]:
    lines = [_line([_absolute(row, each) for each in row.results], row.name) for row in rows]
    yield _legend(report, list(range(len(report.arms)))) + lines
    for base, arms in panels.families(report).items():
        lines = [_line([_relative(row.results[n]) for n in arms], row.name) for row in rows]
        yield [f"Relative to: {report.arms[base].name}", *_legend(report, arms), *lines]


def _hardware(rows: list[TestRow]) -> Iterator[list[str]]:
    if any(map(hardware.rows_of, rows)):
        yield ["Hardware per operation, with cpu/o in microseconds"]
    for row in rows:
        if found := hardware.rows_of(row):
            lines = [_line([_UNKNOWN if c == "-" else c for c in cells], n) for n, cells in found]
            yield [_line([], row.name), "\t".join(metric.label for metric in HARDWARE), *lines]


def _insert_tables(report: Report) -> Iterator[list[str]]:
    for grid in tables.Tables(report, [arm.name for arm in report.arms], marked=False).all():
        rows = (_line(row[grid.labels :], " ".join(row[: grid.labels])) for row in grid.rows)
        yield [grid.title, _line(grid.header[grid.labels :], "tag"), *rows]


def _why(report: Report) -> Iterator[list[str]]:
    for section in why.sections(report):
        lines = [_line([], f"{name}: {' '.join(told)}") for name, told in section.lists()]
        yield [_line([], f"{why.TITLE}: {section.title}"), *lines, why.CAVEAT]


def _pool(report: Report) -> Iterator[list[str]]:
    if own := list(_insert_tables(report)):
        yield from own
        return
    counts = list(dict.fromkeys(test.clients for test in report.tests))
    for clients in counts:
        if len(counts) > 1:
            yield [with_clients("Tests", clients)]
        rows = [test for test in report.tests if test.clients == clients]
        yield from _tables(report, rows)
        yield from _hardware(rows)


def render(report: Report) -> str:
    blocks = []
    for pool in report.pools():
        if report.other_pools:
            blocks.append([f"Hosts: {' '.join(pool.measuring_hosts())}"])
        blocks += [["PROVISIONAL"]] * pool.provisional
        blocks += [*_pool(pool), *_why(pool)]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"
