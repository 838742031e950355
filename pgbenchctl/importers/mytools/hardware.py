"""This module finds the CPU and IO that each step used in a mytools directory."""

from collections import Counter
from pathlib import Path

from pgbenchctl.importers.mytools import monitors
from pgbenchctl.importers.mytools.monitors import CPU_PERCENT, Means, parse_number
from pgbenchctl.importers.mytools.names import FileKind
from pgbenchctl.model.saved import OF_ONE_CLIENT, Fact, Reading
from pgbenchctl.model.units import KB, MB
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import printable

# sb.met.* has each figure twice: for a second, and for an operation. Each column comes with the
# factor to our unit.
_METRICS_COLUMNS = {
    CPU_PERCENT: (("cpu/s", 1), ("cpu/o", 1)),
    "context_switches": (("cs/s", 1), ("cs/o", 1)),
    "device_reads": (("r/s", 1), ("r/o", 1)),
    "device_read_bytes": (("rmb/s", MB), ("rkb/o", KB)),
    "device_written_bytes": (("wmb/s", MB), ("wkb/o", KB)),
}
StepFiles = dict[FileKind, Path]


def metrics_cells(path: Path) -> dict[str, str]:
    """Return the cells of sb.met.* by their headers."""
    rows = monitors.table_rows(path, "samp")
    return {header: cell for row in rows for header, cell in row.items()}


def _summarised_means(path: Path) -> Means:
    """Return the figures of sb.met.*, each from the column in which rounding left more digits."""
    cells, means = metrics_cells(path), {}
    rate = parse_number(cells.get("o/s")) or 0
    for name, (per_second, (per_operation, unit)) in _METRICS_COLUMNS.items():
        most_digits = -1
        for header, factor in (per_second, (per_operation, unit * rate)):
            cell = cells.get(header, "")
            value, digits = parse_number(cell), len(cell.replace(".", "").lstrip("0"))
            if value is not None and factor and digits > most_digits:
                means[name], most_digits = value * factor, digits
    return means


def _warm_up_rows(reading: Reading) -> int:
    # The rows of vmstat and iostat are a second apart.
    seconds = reading.conditions.get(Fact.WARM_UP, "").removesuffix(" s")
    return int(seconds) if seconds.isdecimal() else 0


def _add_counters(reading: Reading, means: Means) -> None:
    # The host's figures are of all clients, so where the rate is of one, they are shared out.
    is_of_one_client = reading.conditions.get(Fact.SCAN_RATE) == OF_ONE_CLIENT
    sharers = int(reading.identity.get(Fact.CLIENTS, 1)) if is_of_one_client else 1
    for name in _METRICS_COLUMNS:
        if name in means and name != CPU_PERCENT:
            reading.counters[name] = means[name] / sharers
    if CPU_PERCENT in means and (cpus := reading.conditions.get(Fact.CPUS)):
        reading.counters["cpu_seconds"] = means[CPU_PERCENT] * int(cpus) / 100 / sharers


def _devices(reading: Reading, files: StepFiles) -> dict[str, Means]:
    iostat = files.get(FileKind.IOSTAT)
    return monitors.iostat_means(iostat, _warm_up_rows(reading)) if iostat else {}


def add_hardware(folder: str, steps: list[tuple[Reading, StepFiles]]) -> list[RunWarning]:
    """Add the hardware's counters to each reading, and return warnings about their sources."""
    devices_by_step = [_devices(reading, files) for reading, files in steps]
    # Traffic is added over all steps, because on a cached read the system's disk may be busiest.
    traffic: Counter[str] = Counter()
    for devices in devices_by_step:
        for device, means in devices.items():
            moved = means.get("device_read_bytes", 0) + means.get("device_written_bytes", 0)
            traffic[device] += round(moved / KB)
    busiest = max(traffic, key=traffic.__getitem__, default="")
    needed_summaries = False
    for (reading, files), devices in zip(steps, devices_by_step, strict=True):
        means = devices.get(busiest, {})
        if FileKind.VMSTAT in files:
            means |= monitors.vmstat_means(files[FileKind.VMSTAT], _warm_up_rows(reading))
        summarised = _summarised_means(files[FileKind.METRICS]) if FileKind.METRICS in files else {}
        if summarised.keys() - means.keys():
            needed_summaries = True
        _add_counters(reading, summarised | means)

    warnings = []
    if needed_summaries:
        message = (
            f"In {folder}, hardware figures are from sb.met.*, as sb.vm.* or sb.io.* is missing. "
            "They are rounded, and their cpu/o and cs/o are about 5% low. cpu/o also needs the "
            "count of CPUs from sb.o.*."
        )
        warnings.append(RunWarning(WarningCode.HARDWARE_SUMMARISED, message))
    if len([device for device in traffic if traffic[device]]) > 1:
        message = (
            f"In {folder}, the data is taken to be on the busiest device, {printable(busiest)}."
        )
        warnings.append(RunWarning(WarningCode.DEVICE_ASSUMED, message))
    return warnings
