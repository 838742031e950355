"""This module works out the CPU and IO for each operation in a mytools directory."""

from collections import Counter
from pathlib import Path

from pgbenchctl.importers.lines import printable, read_lines
from pgbenchctl.importers.mytools.host_statistics import (
    Means,
    iostat_means,
    parse_number,
    table_rows,
    vmstat_means,
)
from pgbenchctl.importers.mytools.names import FileKind
from pgbenchctl.model import saved
from pgbenchctl.model.saved import Reading
from pgbenchctl.model.warning import RunWarning, WarningCode

# sb.met.* has each figure twice. These are its column for a second, the factor from that to our
# unit, and its column for an operation.
_METRICS_COLUMNS = {
    "cpu_percent": ("cpu/s", 1.0, "cpu/o"),
    "context_switches": ("cs/s", 1.0, "cs/o"),
    "reads": ("r/s", 1.0, "r/o"),
    "read_kb": ("rmb/s", 1024.0, "rkb/o"),
    "written_kb": ("wmb/s", 1024.0, "wkb/o"),
}
StepFiles = dict[FileKind, Path]


def metrics_cells(path: Path) -> dict[str, str]:
    """Return the cells of sb.met.* by their headers."""
    rows = table_rows(read_lines(path), "samp")
    return {header: cell for row in rows for header, cell in row.items()}


def _summarised_means(path: Path) -> Means:
    """Return the figures of sb.met.*, each from the column in which rounding left more digits."""
    cells, means = metrics_cells(path), {}
    rate = parse_number(cells.get("o/s"))
    for name, (per_second, unit_factor, per_operation) in _METRICS_COLUMNS.items():
        most_digits = -1
        for header, factor in ((per_second, unit_factor), (per_operation, rate)):
            cell = cells.get(header, "")
            value, digits = parse_number(cell), len(cell.replace(".", "").lstrip("0"))
            if value is not None and factor and digits > most_digits:
                means[name], most_digits = value * factor, digits
    return means


def _warm_up_rows(reading: Reading) -> int:
    # The rows of vmstat and iostat are a second apart.
    seconds = reading.conditions.get("warm-up", "").removesuffix(" s")
    return int(seconds) if seconds.isdecimal() else 0


def _add_per_operation(reading: Reading, means: Means) -> None:
    if not reading.rate:
        return
    rate = reading.rate.value
    if reading.conditions.get(saved.SCAN_RATE) == saved.OF_ONE_CLIENT:
        rate *= int(reading.identity.get(saved.CLIENTS, 1))
    for name in ("context_switches", "reads", "read_kb", "written_kb"):
        if name in means:
            reading.metrics[f"{name}_per_op"] = means[name] / rate
    if "cpu_percent" in means and (cpus := reading.conditions.get(saved.CPUS)):
        reading.metrics["cpu_us_per_op"] = means["cpu_percent"] * int(cpus) * 10_000 / rate


def _devices(reading: Reading, files: StepFiles) -> dict[str, Means]:
    if FileKind.IOSTAT not in files:
        return {}
    return iostat_means(read_lines(files[FileKind.IOSTAT]), _warm_up_rows(reading))


def add_hardware(folder: str, steps: list[tuple[Reading, StepFiles]]) -> list[RunWarning]:
    """Add the hardware's metrics to each reading, and return warnings about their sources."""
    devices_by_step = [_devices(reading, files) for reading, files in steps]
    # Traffic is added over all steps, because on a cached read the system's disk may be busiest.
    traffic: Counter[str] = Counter()
    for devices in devices_by_step:
        for device, means in devices.items():
            traffic[device] += round(means.get("read_kb", 0) + means.get("written_kb", 0))
    busiest = max(traffic, key=traffic.__getitem__, default="")
    needed_summaries = False
    for (reading, files), devices in zip(steps, devices_by_step, strict=True):
        means = devices.get(busiest, {})
        if FileKind.VMSTAT in files:
            means |= vmstat_means(read_lines(files[FileKind.VMSTAT]), _warm_up_rows(reading))
        summarised = _summarised_means(files[FileKind.METRICS]) if FileKind.METRICS in files else {}
        if summarised.keys() - means.keys():
            needed_summaries = True
        _add_per_operation(reading, summarised | means)

    warnings = []
    if needed_summaries:
        message = (
            f"In {folder}, hardware figures are from sb.met.*, for want of sb.vm.* or sb.io.*. "
            "Those are rounded, and their cpu/o and cs/o are about 5% low. cpu/o also needs the "
            "count of CPUs from sb.o.*."
        )
        warnings.append(RunWarning(WarningCode.HARDWARE_SUMMARISED, message))
    if len([device for device in traffic if traffic[device]]) > 1:
        message = (
            f"In {folder}, the data is taken to be on the busiest device, {printable(busiest)}."
        )
        warnings.append(RunWarning(WarningCode.DEVICE_ASSUMED, message))
    return warnings
