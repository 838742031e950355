"""Means of saved vmstat and iostat output. Columns are found by their headers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

# A header, and the factor to our unit.
_IO_COLUMNS = {
    "r/s": ("reads", 1),
    "rkb/s": ("read_kb", 1),
    "wkb/s": ("written_kb", 1),
    "rmb/s": ("read_kb", 1024),
    "wmb/s": ("written_kb", 1024),
}
_NUMBER = re.compile(r"\d{1,18}([.,]\d{1,9})?")
Means = dict[str, float]


def table_rows(lines: Iterable[str], *headers: str) -> Iterator[dict[str, str]]:
    """Whole rows under a line that has one of `headers`. Banners and cut lines are no rows."""
    names: list[str] = []
    for line in lines:
        cells = line.lower().split()
        if any(header in cells for header in headers):
            names = cells
        elif names and len(cells) == len(names) and _NUMBER.fullmatch(cells[1]):
            yield dict(zip(names, cells, strict=True))


def number(cell: str | None) -> float | None:
    """iostat follows the locale's decimal mark."""
    return float(cell.replace(",", ".")) if cell and _NUMBER.fullmatch(cell) else None


class _Mean:
    def __init__(self) -> None:
        self.rows = 0
        self._sums: dict[str, float] = defaultdict(float)
        self._counts: dict[str, int] = defaultdict(int)

    def add(self, name: str, value: float | None, factor: int = 1) -> None:
        if value is not None:
            self._sums[name] += value * factor
            self._counts[name] += 1

    def values(self) -> Means:
        return {name: total / self._counts[name] for name, total in self._sums.items()}


def vmstat_means(lines: Iterable[str], warm_up: int) -> Means:
    """`cpu_percent` and `switches` a second. The first row is the mean since boot."""
    mean = _Mean()
    for index, row in enumerate(table_rows(lines, "swpd")):
        user, system = number(row.get("us")), number(row.get("sy"))
        if index > warm_up and user is not None and system is not None:
            mean.add("cpu_percent", user + system)
            mean.add("switches", number(row.get("cs")))
    return mean.values()


def iostat_means(lines: Iterable[str], warm_up: int) -> dict[str, Means]:
    """By device: `reads`, `read_kb` and `written_kb` a second."""
    devices: dict[str, _Mean] = defaultdict(_Mean)
    for row in table_rows(lines, "device", "device:"):
        device = row.get("device") or row["device:"]
        if number(device) is None:
            mean = devices[device]
            mean.rows += 1
            for header, (name, factor) in _IO_COLUMNS.items():
                mean.add(name, number(row.get(header)) if mean.rows > warm_up else None, factor)
    return {device: mean.values() for device, mean in devices.items()}
