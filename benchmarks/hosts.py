"""These benchmarks measure what the host's filesystem and the playbooks add to a sweep."""

import os
import random
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.releases import in_turns
from benchmarks.support import SMALLEST, open_directory

_PAGE_BYTES, _PAGES = 8192, 8192
_WRITES = 2000
# The table is about six times the buffers, so that backends write its pages out themselves.
_WRITE_SWEEP = (
    *("18.4", "--rows=400000", "--set=shared_buffers=16MB", "--set=synchronous_commit=on"),
    *("--tests=update-nonindex", "--rounds=3", "--transactions=3000", "--seed=1"),
)


@contextmanager
def _xfs() -> Iterator[Path]:
    """Yield the mount of a new XFS on a loop device. That takes root."""
    with open_directory() as directory:
        image, mount_point = directory / "image", directory / "xfs"
        mount_point.mkdir()
        # With its blocks in place, the image does not grow during a measurement.
        zeros = ["dd", "if=/dev/zero", f"of={image}", "bs=1M", "count=8192", "conv=fsync"]
        subprocess.run(zeros, check=True, capture_output=True)
        subprocess.run(["mkfs.xfs", "-q", "-K", image], check=True)
        subprocess.run(["mount", "-o", "loop,noatime", image, mount_point], check=True)
        try:
            yield mount_point
        finally:
            subprocess.run(["umount", mount_point], check=True)


def _seconds_to_overwrite(original: Path, reflink: str, pages: list[int], syncs: bool) -> float:
    """Return the time for each first write to a copy of the file, with the sync at the end."""
    copy = original.with_name("copy")
    subprocess.run(["cp", f"--reflink={reflink}", original, copy], check=True)
    with copy.open("r+b", buffering=0) as file:
        file.read()
        os.fsync(file.fileno())
        began = time.monotonic()
        for page in pages:
            os.pwrite(file.fileno(), bytes(_PAGE_BYTES), page * _PAGE_BYTES)
            if syncs:
                os.fdatasync(file.fileno())
        os.fdatasync(file.fileno())
        seconds = time.monotonic() - began
    copy.unlink()
    return seconds / len(pages)


def _spread(values: list[float], unit: str) -> str:
    return f"{median(values):.4g} {unit} ({min(values):.4g} to {max(values):.4g})"


def reflinks(runs: Path, _: Path) -> Iterator[str]:
    figures: dict[tuple[str, str], list[float]] = defaultdict(list)
    with _xfs() as mount_point:
        original = mount_point / "original"
        original.write_bytes(os.urandom(_PAGES * _PAGE_BYTES))
        for turn in range(8):
            scattered = random.Random(turn).sample(range(_PAGES), _WRITES)
            for reflink in ("always", "never") if turn % 2 else ("never", "always"):
                like_wal = _seconds_to_overwrite(original, reflink, list(range(_WRITES)), True)
                like_a_table = _seconds_to_overwrite(original, reflink, scattered, False)
                figures[f"synced pages in order, reflink={reflink}", "us"].append(1e6 * like_wal)
                figures[f"scattered pages, reflink={reflink}", "us"].append(1e6 * like_a_table)
        for release in in_turns(4):
            run = release.sweep(runs, *_WRITE_SWEEP, f"--work-dir={mount_point}")
            for sample in run.samples:
                figures[f"{sample['test']}, {release.name}", "s"].append(sample["seconds"])
    for (name, unit), values in sorted(figures.items()):
        yield f"{name}: {_spread(values, unit)}"


def playbooks(runs: Path, _: Path) -> Iterator[str]:
    """Measure the time that the three playbooks of a sweep take."""
    seconds = defaultdict(list)
    for release in in_turns(10):
        timings = release.sweep(runs, "18.4", *SMALLEST).read("run.json")["timings"]
        seconds[release.name].append(timings["ansible_seconds"])
    for name, values in seconds.items():
        yield f"{name}: {_spread(values, 's')}"
