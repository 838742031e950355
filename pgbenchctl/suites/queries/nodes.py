"""This module tells whether a plan has a node, by the name that EXPLAIN prints for it."""

import re
from collections.abc import Iterable

from pgbenchctl.model.errors import InputError

# A sample names a node by the fields of EXPLAIN's JSON, which its text spells otherwise.
_NODE = re.compile(
    r"(?P<parallel>Parallel )?(?:(?P<strategy>Hashed|Sorted|Mixed) )?(?P<kind>.*?)"
    r"(?: \((?P<join>[\w ]+)\))?(?P<backward> Backward)?(?P<target> (?:using|on) .*)?"
)
_STRATEGY_WORDS = {"Hashed": "Hash", "Sorted": "Group", "Mixed": "Mixed"}
# The name of every node ends in one of these words.
_KINDS = """
    Aggregate Append BitmapAnd BitmapOr Delete Gather Group Hash Insert Join Limit LockRows Loop
    Materialize Memoize Merge ModifyTable ProjectSet Result Scan SetOp Sort Union Unique Update
    WindowAgg HashAggregate GroupAggregate MixedAggregate HashSetOp
""".split()  # noqa: SIM905


def check_node_names(names: Iterable[str], where: str) -> None:
    kinds = [kind.lower() for kind in _KINDS]
    for name in names:
        last = re.split(r" (?:using|on|backward)\b| \(", name.lower())[0].split()[-1:]
        if not set(last) & set(kinds):
            hint = "write it as EXPLAIN prints it, such as Hash Join or Index Scan using i"
            raise InputError(f"{where}: {name} is no node of a plan", hint)


def _plain(name: str) -> str:
    return "".join(name.lower().split())


def _spellings(node: str) -> set[str]:
    """Return the names that stand for a node, from the most general to the most exact."""
    found = _NODE.fullmatch(node)
    if not found:
        return {_plain(node)}
    kind = found["kind"]
    names = [kind]
    if found["strategy"]:
        names.append(_STRATEGY_WORDS[found["strategy"]] + kind)
    if found["join"]:
        names.append(f"{kind.removesuffix(' Join')} {found['join']} Join")
    if kind in ("Insert", "Update", "Delete", "Merge"):
        names.append("ModifyTable")
    names += [name + found["backward"] for name in names if found["backward"]]
    names += [name + found["target"] for name in names if found["target"]]
    if kind == "Bitmap Index Scan":
        names += [name.replace(" using ", " on ", 1) for name in names]
    names += [found["parallel"] + name for name in names if found["parallel"]]
    return {_plain(name) for name in (node, *names)}


def missing_nodes(expected: Iterable[str], nodes: Iterable[str]) -> list[str]:
    present = {spelling for node in nodes for spelling in _spellings(node)}
    return [name for name in expected if _plain(name) not in present]
