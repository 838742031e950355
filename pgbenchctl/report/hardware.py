"""The tables of hardware per operation, before they are laid out."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis.metrics import HARDWARE
from pgbenchctl.analysis.model import Report, TestRow
from pgbenchctl.wording import with_clients

COLUMNS = tuple(metric.label for metric in HARDWARE)
# A label, and a cell for each column.
Row = tuple[str, list[str]]


@dataclass(frozen=True)
class HardwareTable:
    title: str
    # By test.
    sections: dict[str, list[Row]]


def _cost(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if 1000 <= value < 1e8 else f"{value:.{4 if value >= 1 else 3}g}"


def rows_of(test: TestRow) -> list[Row]:
    names = [metric.name for metric in HARDWARE]
    known = [each for each in test.results if any(each.metrics.get(n) is not None for n in names)]
    rows = [(each.arm, [_cost(each.metrics.get(name)) for name in names]) for each in known]
    for each in known:
        ratios = [each.relative_metrics.get(name) for name in names]
        if any(ratio is not None for ratio in ratios):
            cells = ["-" if ratio is None else f"{ratio:.2f}" for ratio in ratios]
            rows.append((f"{each.arm} / {each.base}", cells))
    return rows


def tables(report: Report) -> Iterator[HardwareTable]:
    for clients in dict.fromkeys(test.clients for test in report.tests):
        rows = {test.name: rows_of(test) for test in report.tests if test.clients == clients}
        if sections := {name: found for name, found in rows.items() if found}:
            yield HardwareTable(with_clients("Hardware per operation", clients), sections)


def legend(report: Report) -> str:
    if not any(tables(report)):
        return "Hardware per operation was not recorded."
    schedules = {test.schedule for test in report.tests}
    scopes = ["Interleaved tests count the arm's own server and client."] * (
        "interleaved" in schedules
    )
    scopes += ["Tests that ran alone count the whole host."] * bool(schedules - {"interleaved"})
    return (
        "For each operation, cpu/o is microseconds of CPU, cs/o context switches, r/o reads of "
        "the data directory's device, and rKB/o and wKB/o the KiB read and written. A ratio above "
        f"1 costs more; it has no interval. {' '.join(scopes)}"
    )
