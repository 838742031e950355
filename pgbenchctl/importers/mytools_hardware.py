"""Hardware per operation in a mytools directory."""

from collections import Counter
from pathlib import Path

from pgbenchctl.importers.hoststats import Means, iostat_means, number, table_rows, vmstat_means
from pgbenchctl.importers.lines import printable, read_lines
from pgbenchctl.model import saved
from pgbenchctl.model.saved import Reading
from pgbenchctl.model.warning import RunWarning

# Ours, and sb.met's columns for it: by the second with the factor to our unit, and by operation.
_MET_COLUMNS = {
    "cpu_percent": ("cpu/s", 1, "cpu/o"),
    "switches": ("cs/s", 1, "cs/o"),
    "reads": ("r/s", 1, "r/o"),
    "read_kb": ("rmb/s", 1024, "rkb/o"),
    "written_kb": ("wmb/s", 1024, "wkb/o"),
}
_METRICS = {
    "switches": "context_switches_per_op",
    "reads": "reads_per_op",
    "read_kb": "read_kb_per_op",
    "written_kb": "written_kb_per_op",
}
# A step's files, by their kind.
Files = dict[str, Path]


def met_cells(path: Path) -> dict[str, str]:
    return {
        name: cell for row in table_rows(read_lines(path), "samp") for name, cell in row.items()
    }


def _met_means(path: Path) -> Means:
    """Each figure is there twice, and rounded: the one with more digits left is taken."""
    cells, means = met_cells(path), {}
    for name, (by_second, factor, by_operation) in _MET_COLUMNS.items():
        choices = [(cells.get(by_second), float(factor))]
        choices += [(cells.get(by_operation), rate) for rate in [number(cells.get("o/s"))] if rate]
        usable = [(cell, scale) for cell, scale in choices if cell and number(cell) is not None]
        if usable:
            cell, scale = max(usable, key=lambda each: len(each[0].replace(".", "").lstrip("0")))
            means[name] = (number(cell) or 0) * scale
    return means


def _warm_up(reading: Reading) -> int:
    """In samples, which are a second apart."""
    seconds = reading.conditions.get("warm-up", "").removesuffix(" s")
    return int(seconds) if seconds.isdecimal() else 0


def _per_operation(reading: Reading, means: Means) -> None:
    if not reading.rate:
        return
    rate = reading.rate.value
    if reading.conditions.get(saved.SCAN_RATE) == saved.OF_ONE_CLIENT:
        rate *= int(reading.identity.get(saved.CLIENTS, 1))
    reading.metrics |= {metric: means[n] / rate for n, metric in _METRICS.items() if n in means}
    if "cpu_percent" in means and (cpus := reading.conditions.get(saved.CPUS)):
        reading.metrics["cpu_us_per_op"] = means["cpu_percent"] * int(cpus) * 10_000 / rate


def add_hardware(folder: str, steps: list[tuple[Reading, Files]]) -> list[RunWarning]:
    by_step = [
        iostat_means(read_lines(files["io"]), _warm_up(reading)) if "io" in files else {}
        for reading, files in steps
    ]
    # Over all steps, because on a cached read the system's disk may be the busiest.
    traffic: Counter[str] = Counter()
    for devices in by_step:
        for name, each in devices.items():
            traffic[name] += round(each.get("read_kb", 0) + each.get("written_kb", 0))
    device = max(traffic, key=traffic.__getitem__, default="")
    summarised = False
    for (reading, files), devices in zip(steps, by_step, strict=True):
        means = vmstat_means(read_lines(files["vm"]), _warm_up(reading)) if "vm" in files else {}
        means |= devices.get(device, {})
        fallback = _met_means(files["met"]) if "met" in files else {}
        summarised |= bool(fallback.keys() - means.keys())
        _per_operation(reading, fallback | means)
    notices = []
    if summarised:
        message = (
            f"In {folder}, hardware figures are from sb.met.*, for want of sb.vm.* or sb.io.*. "
            "Those are rounded, and their cpu/o and cs/o are about 5% low. cpu/o also needs the "
            "count of CPUs from sb.o.*."
        )
        notices.append(RunWarning("hardware-summarised", message))
    if sum(map(bool, traffic.values())) > 1:
        message = (
            f"In {folder}, the data is taken to be on the busiest device, {printable(device)}."
        )
        notices.append(RunWarning("device-assumed", message))
    return notices
