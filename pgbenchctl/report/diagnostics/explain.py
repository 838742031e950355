"""Each arm beside its base, in the width of a mail."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from itertools import zip_longest

from pgbenchctl.analysis.diagnostics.explain.model import (
    Executions,
    Explanation,
    ProfileChange,
    Statement,
)
from pgbenchctl.report.diagnostics import plans
from pgbenchctl.report.text import WIDTH, wrap
from pgbenchctl.wording import counted, figure, signed, with_clients

_COLUMN = (WIDTH - 3) // 2
_MOST_FUNCTIONS = 12
_LONGEST_SQL = 140
_BUFFERS = {
    "buffer_hits": "hit",
    "buffer_reads": "read",
    "buffers_dirtied": "dirtied",
    "temp_blocks_written": "temp",
}
_OF_STATEMENTS = (
    "Times are medians, with the fastest and slowest repeat and the median change. "
    "They come from one start of each server, and timing a plan slows it: they show where to "
    "look, and the run's rounds say how much."
)


def _beside(columns: list[list[str]]) -> Iterator[str]:
    for cells in zip_longest(*columns, fillvalue=""):
        yield " | ".join(cell.ljust(_COLUMN) for cell in cells).rstrip()


def _figures(own: Executions) -> list[str]:
    spread = f"{min(own.repeats_ms):.3f}..{max(own.repeats_ms):.3f}"
    change = f", {signed(own.time_ratio)}" if own.time_ratio else ""
    lines = [f"{own.execution_ms:.3f} ms ({spread}){change}"]
    if own.planning_ms is not None:
        lines.append(f"planning {own.planning_ms:.3f} ms")
    buffers = [f"{n:,.0f} {word}" for name, word in _BUFFERS.items() if (n := own.counts[name])]
    lines.append(f"buffers: {', '.join(buffers) or 'none'}")
    return [part for line in lines for part in textwrap.wrap(line, _COLUMN, subsequent_indent="  ")]


def _statement(statement: Statement, arms: list[int]) -> Iterator[str]:
    title = statement.label + (f", range {statement.range:,}" if statement.range else "")
    sql = textwrap.shorten(statement.sql, _LONGEST_SQL, placeholder=" ...")
    # A script's label is its text.
    yield from wrap(title if "#" in title else f"{title}: {sql}", "-- ", "   ")
    results = [statement.results[arm] for arm in arms]
    yield from _beside([_figures(each) if each else ["not run"] for each in results])
    yield from _beside([list(plans.lines(e.plan["Plan"], _COLUMN)) if e else [] for e in results])


def _statements(drill: Explanation) -> Iterator[str]:
    if not drill.statements:
        yield from ["", *wrap("No statement of this test has a plan to show.")]
        return
    for arms in [[base, index] for index, base in drill.pairs()] or [[0]]:
        yield from ["", *_beside([textwrap.wrap(drill.arms[arm], _COLUMN) for arm in arms])]
        yield "=" * WIDTH
        for number, statement in enumerate(drill.statements):
            yield from [""] * bool(number)
            yield from _statement(statement, arms)
    counts = {len(each.repeats_ms) for own in drill.statements for each in own.results if each}
    repeats = f"{min(counts)} to " * (len(counts) > 1) + counted(max(counts), "time")
    yield from ["", *wrap(f"Each statement ran {repeats}. {_OF_STATEMENTS}")]


def _profile(change: ProfileChange) -> Iterator[str]:
    def row(name: str, *cells: str) -> str:
        head = name if len(name) <= 36 else f"{name[:WIDTH]}\n{'':36}"
        return f"{head:<36}" + "".join(f"{cell:>11}" for cell in cells[:3]) + "".join(cells[3:])

    def times(old: float, new: float) -> list[str]:
        moved = f"{'-' if new < old else '+'}{figure(abs(new - old))}"
        return [figure(new)] if alone else [figure(old), figure(new), moved]

    alone = change.arm == change.base
    title = f"Functions whose time moved most: {change.arm} against {change.base}"
    yield from ["", *wrap(f"Functions of {change.arm}" if alone else title), "=" * WIDTH]
    yield row("us for each operation", *(["time"] if alone else ["base", "arm", "change"]))
    for each in change.functions[:_MOST_FUNCTIONS]:
        unsure = not (each.beyond_sampling or alone)
        yield row(each.name, *times(each.base_us, each.arm_us), " ?" * unsure)
        yield from [f"  mostly in {each.mostly_in}"] * bool(each.mostly_in and each.beyond_sampling)
    yield from ["", row("CPU of the server", *times(*change.cpu_us))]
    yield row("elapsed", *times(*change.elapsed_us))
    samples = " and ".join(f"{count:,}" for count in change.samples[alone:])
    legend = (
        f"From {samples} samples of {change.event}. A function's time includes what was inlined "
        "into it, and the C library and kernel under it. Waiting is in no function."
    )
    yield from ["", *wrap(legend + " ? marks a change that sampling could explain." * (not alone))]


def render_text(drill: Explanation) -> str:
    lines = wrap(f"{with_clients(drill.test, drill.clients)}, of run {drill.run}")
    lines += [line for each in drill.measured for line in wrap(f"The run had {each}.", "", "  ")]
    lines += [line for change in drill.profiles for line in _profile(change)]
    lines += _statements(drill)
    if drill.warnings:
        lines += ["", "Notes"]
        lines += [line for each in drill.warnings for line in wrap(each.message, "- ", "  ")]
    return "\n".join([*lines, ""])


def render_json(drill: Explanation) -> str:
    data = asdict(drill)
    data["bases"] = [drill.arms[each] for each in drill.bases]
    for profile in data["profiles"]:
        del profile["stacks"]
    return json.dumps({"format": 1, **data}, indent=1, allow_nan=False) + "\n"


def render_folded(change: ProfileChange) -> str:
    """Each stack with the base's and the arm's nanoseconds for a thousand operations."""
    old, new = change.stacks
    return "".join(
        f"{stack} {old.get(stack, 0) * 1e6:.0f} {new.get(stack, 0) * 1e6:.0f}\n"
        for stack in sorted(old.keys() | new.keys())
    )
