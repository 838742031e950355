"""This module finds idle settings of buffers, IO and huge pages."""

import math
from collections.abc import Iterator

from pgbenchctl.analysis.checks.idle.pair import Idle, Pair
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import Sample
from pgbenchctl.model.units import MB

# A backend reads a few pages of the catalogs, and of its own binary, at any time.
_STRAY_BUFFER_READS, _STRAY_DISK_BYTES = 128, MB
_READING = r"io_.*|.*_io_concurrency|data_checksums|track_io_timing"
_EVICTING = r"shared_buffers|bgwriter_.*|backend_flush_after"


def _read_pages(sample: Sample) -> bool:
    counters = sample.counters
    if "buffer_reads" in counters:
        return counters["buffer_reads"] > _STRAY_BUFFER_READS
    return counters.get("disk_read_bytes", 0) > _STRAY_DISK_BYTES


def _more_data(run: Run, factor: float) -> str:
    options = run.options
    flag, size = ("--scale", options.scale) if options.scale else ("--rows", options.rows)
    if not size:
        return f"load {factor:.0f} times the data"
    two_digits = float(f"{math.ceil(size * factor):.2g}")
    return f"use {flag} {two_digits:.0f} or more"


def idle_in_memory(pair: Pair) -> Iterator[Idle]:
    run, buffers = pair.run, pair.least("shared_buffers")
    if 0 < run.data_bytes < buffers:
        advice = _more_data(run, 2 * buffers / run.data_bytes)
        if not any(map(_read_pages, pair.samples)):
            yield Idle(
                f"{_READING}|{_EVICTING}", "the data stayed in shared_buffers on both", advice
            )
        elif not any(test.writes for test in run.tests):
            # The pages were read, as a cold cache has it. Only writes could outgrow the buffers.
            yield Idle(_EVICTING, "both had room in shared_buffers for all that they read", advice)
    if not any(arm.huge_pages for arm in pair.arms):
        advice = "turn huge_pages on" if pair.all_have("huge_pages", "off") else ""
        yield Idle(r"huge_page.*", "neither got huge pages", advice or "raise vm.nr_hugepages")
