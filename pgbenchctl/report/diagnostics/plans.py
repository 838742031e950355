"""A plan of EXPLAIN ANALYZE as short lines, which read alike for every version."""

import textwrap
from collections.abc import Iterator
from typing import Any

from pgbenchctl.wording import counted, printable

_DEEPEST_INDENT = 8


def _facts(node: dict[str, Any]) -> Iterator[str]:
    loops = node.get("Actual Loops", 0)
    if not loops:
        yield "never ran"
        return
    rows = counted(round(node["Actual Rows"]), "row")
    yield f"{node['Actual Total Time']:.3f} ms, {rows}" + f", {loops:,} times" * (loops > 1)
    if "Sort Method" in node:
        place = "on disk" if node["Sort Space Type"] == "Disk" else "in memory"
        yield f"{node['Sort Method']}, {node['Sort Space Used']:,} kB {place}"
    if (batches := node.get("Hash Batches") or node.get("HashAgg Batches") or 0) > 1:
        yield f"{batches:,} batches"
    for key in ("Heap Fetches", "Rows Removed by Filter", "Lossy Heap Blocks", "Workers Launched"):
        if node.get(key):
            yield f"{key.lower()}: {node[key]:,}"


def lines(node: dict[str, Any], width: int, depth: int = 0) -> Iterator[str]:
    indent = " " * min(depth, _DEEPEST_INDENT)
    name = "> " * bool(depth) + printable(node["Name"])
    under = indent + "    " if depth else "  "
    yield from textwrap.wrap(name, width, initial_indent=indent, subsequent_indent=under)
    for fact in _facts(node):
        yield from textwrap.wrap(fact, width, initial_indent=under, subsequent_indent=under)
    for each in node["Plans"]:
        yield from lines(each, width, depth + 1)
