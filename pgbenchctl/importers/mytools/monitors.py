"""This module averages saved vmstat and iostat output. It finds columns by their headers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from pgbenchctl.importers.lines import read_lines
from pgbenchctl.model.units import KB, MB

CPU_PERCENT = "cpu_percent"
# By iostat's header, these are the name of the sample's counter and the factor to our unit.
_IOSTAT_COLUMNS = {
    "r/s": ("device_reads", 1),
    "rkb/s": ("device_read_bytes", KB),
    "wkb/s": ("device_written_bytes", KB),
    "rmb/s": ("device_read_bytes", MB),
    "wmb/s": ("device_written_bytes", MB),
}
_NUMBER = re.compile(r"\d{1,18}([.,]\d{1,9})?")
# Means holds, by the name of each counter or CPU_PERCENT, its mean for one second.
Means = dict[str, float]


def table_rows(path: Path, *headers: str) -> Iterator[dict[str, str]]:
    """Yield the rows under a line that has one of the headers, but no banners or cut lines."""
    names: list[str] = []
    for line in read_lines(path):
        cells = line.lower().split()
        if any(header in cells for header in headers):
            names = cells
        elif names and len(cells) == len(names) and _NUMBER.fullmatch(cells[1]):
            yield dict(zip(names, cells, strict=True))


def parse_number(cell: str | None) -> float | None:
    # iostat follows the locale's decimal mark.
    return float(cell.replace(",", ".")) if cell and _NUMBER.fullmatch(cell) else None


def _means(figures: dict[str, list[float]]) -> Means:
    return {name: sum(values) / len(values) for name, values in figures.items()}


def vmstat_means(path: Path, warm_up_rows: int) -> Means:
    """Return the use of the CPUs, and the context switches."""
    figures = defaultdict(list)
    for index, row in enumerate(table_rows(path, "swpd")):
        user, system = parse_number(row.get("us")), parse_number(row.get("sy"))
        # One more row is left out, because the first is the mean since boot.
        if index > warm_up_rows and user is not None and system is not None:
            figures[CPU_PERCENT].append(user + system)
            if (switches := parse_number(row.get("cs"))) is not None:
                figures["context_switches"].append(switches)
    return _means(figures)


def iostat_means(path: Path, warm_up_rows: int) -> dict[str, Means]:
    """Return the reads, and the bytes read and written, of each device."""
    rows_seen: Counter[str] = Counter()
    figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in table_rows(path, "device", "device:"):
        device = row.get("device") or row["device:"]
        # A row of the CPU's table can have as many cells, and starts with a number.
        if parse_number(device) is not None:
            continue
        rows_seen[device] += 1
        for header, (name, factor) in _IOSTAT_COLUMNS.items():
            value = parse_number(row.get(header))
            if value is not None and rows_seen[device] > warm_up_rows:
                figures[device][name].append(value * factor)
    return {device: _means(figures[device]) for device in rows_seen}
