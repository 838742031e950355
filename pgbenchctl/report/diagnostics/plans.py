"""This module sets two arms' plans side by side, in short lines that read alike in all versions."""

import textwrap
from collections.abc import Iterator
from itertools import zip_longest

from pgbenchctl.analysis.diagnostics.explain.model import Executions, Statement
from pgbenchctl.model.diagnostics.explain import ExplainOutput
from pgbenchctl.report.document import Verbatim
from pgbenchctl.report.formats.text import WIDTH, wrap
from pgbenchctl.wording import counted, printable, signed

_SEPARATOR = " | "
_COLUMN_WIDTH = (WIDTH - len(_SEPARATOR)) // 2
_DEEPEST_INDENT = 8
_LONGEST_SQL = 140
# Where the host's speed jumps between repeats, the medians and the pairs disagree by more.
_UNSTEADY = 0.05
_PLACES = {"Memory": "in memory", "Disk": "on disk"}
_BUFFER_WORDS = {
    "buffer_hits": "hit",
    "buffer_reads": "read",
    "buffers_dirtied": "dirtied",
    "temp_blocks_written": "temp",
}


def _wrapped(text: str, first: str, rest: str) -> list[str]:
    return textwrap.wrap(text, _COLUMN_WIDTH, initial_indent=first, subsequent_indent=rest)


def _sorts(process: ExplainOutput) -> Iterator[str]:
    if "Sort Method" in process:
        place = _PLACES[process["Sort Space Type"]]
        yield f"{process['Sort Method']}, {process['Sort Space Used']:,} kB {place}"
    # An incremental sort has these in place of a method.
    groups = [process.get(key, {}) for key in ("Full-sort Groups", "Pre-sorted Groups")]
    for kind, place in _PLACES.items():
        spaces = filter(None, (group.get(f"Sort Space {kind}") for group in groups))
        if peaks := [space["Peak Sort Space Used"] for space in spaces]:
            yield f"sorts of up to {max(peaks):,} kB {place}"


def _memory(process: ExplainOutput) -> Iterator[str]:
    """Describe the room that one process took for a node's sorts, hash table or stored rows."""
    yield from _sorts(process)
    if "Peak Memory Usage" in process:
        yield f"hash table, {process['Peak Memory Usage']:,} kB in memory"
    if process.get("Disk Usage"):
        yield f"{process['Disk Usage']:,} kB on disk"
    if "Maximum Storage" in process:
        yield f"{process['Maximum Storage']:,} kB {_PLACES[process['Storage']]}"
    if (batches := process.get("Hash Batches") or process.get("HashAgg Batches") or 0) > 1:
        yield f"{batches:,} batches"


def _node_facts(node: ExplainOutput) -> Iterator[str]:
    loops = node.get("Actual Loops", 0)
    if not loops:
        yield "never ran"
        return
    one_loop = f"{node['Actual Total Time']:.3f} ms, {counted(round(node['Actual Rows']), 'row')}"
    yield f"{one_loop}, {loops:,} times" if loops > 1 else one_loop
    yield from _memory(node)
    for worker in node.get("Workers", ()):
        yield from (f"worker {worker['Worker Number']}: {text}" for text in _memory(worker))
    for key in ("Heap Fetches", "Rows Removed by Filter", "Lossy Heap Blocks", "Workers Launched"):
        if node.get(key):
            yield f"{key.lower()}: {node[key]:,}"


def _node_lines(node: ExplainOutput, depth: int = 0) -> Iterator[str]:
    opening = " " * min(depth, _DEEPEST_INDENT) + "> " if depth else ""
    indent = " " * (len(opening) + 2)
    yield from _wrapped(printable(node["Name"]), opening, indent)
    for fact in _node_facts(node):
        yield from _wrapped(fact, indent, indent)
    for child in node["Plans"]:
        yield from _node_lines(child, depth + 1)


def _figure_lines(executions: Executions) -> Iterator[str]:
    repeats_ms, counts = executions.repeats_ms, executions.counts
    times = f"{executions.execution_ms:.3f} ms ({min(repeats_ms):.3f}..{max(repeats_ms):.3f})"
    if executions.time_ratio:
        times += f", {signed(executions.time_ratio)}"
    yield from _wrapped(times, "", "  ")
    paired, of_medians = executions.paired_ratio, executions.time_ratio
    if paired and of_medians and abs(paired / of_medians - 1) > _UNSTEADY:
        yield from _wrapped(f"unsteady: {signed(paired)} pair by pair", "", "  ")
    if executions.planning_ms is not None:
        yield f"planning {executions.planning_ms:.3f} ms"
    buffers = [f"{counts[key]:,.0f} {word}" for key, word in _BUFFER_WORDS.items() if counts[key]]
    yield from _wrapped(f"buffers: {', '.join(buffers) or 'none'}", "", "  ")


def side_by_side(statement: Statement, arms: list[int]) -> Verbatim:
    """Return the statement, with the figures and plans of the arms that have these indexes."""
    title = statement.label
    if statement.range:
        title += f", range {statement.range:,}"
    # The label of a script's statement, such as `#3 SELECT 1`, has its text already.
    if "#" not in title:
        title += f": {textwrap.shorten(statement.sql, _LONGEST_SQL, placeholder=' ...')}"
    results = [statement.results[arm] for arm in arms]
    figures = [_figure_lines(result) if result else ["not run"] for result in results]
    plans = [_node_lines(result.plan["Plan"]) if result else [] for result in results]
    lines = wrap(title, "-- ", "   ")
    for cells in (*zip_longest(*figures, fillvalue=""), *zip_longest(*plans, fillvalue="")):
        lines.append(_SEPARATOR.join(cell.ljust(_COLUMN_WIDTH) for cell in cells).rstrip())
    return Verbatim("\n".join(lines))
