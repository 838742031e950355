"""This module reads a YAML file into text, lists and mappings, and notes the line of each."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.request import KeyPath, Origins

# By its text, this has the node of each key of a mapping, and that of its value.
_Entries = dict[str, tuple[yaml.Node, yaml.Node]]

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_DEEPEST = 6
_SURROGATE = re.compile("[\ud800-\udfff]")
_OPERATOR = re.compile(r"[ \t]+#(>|-(?!-))")
_SQL_HINT = "put SQL that has : or # in it on lines of its own, after `sql: |`"
_MOST_MERGES_IN_A_CHAIN = 70
# Aliases may multiply a file's values, and its letters, by about this much.
_MOST_EXPANSION = 4


@dataclass(frozen=True)
class Dialect:
    """A Dialect holds what differs between the kinds of YAML file."""

    # Messages call a file by this, as in `an experiment file`, and show this example of its keys.
    title: str
    example: str
    most_bytes: int
    # The parser needs a second for 20,000 values.
    most_values: int
    # These two tell for the path of a mapping whether its keys are the user's own names, which
    # keep their spelling, and whether an empty value stays rather than taking the default.
    has_own_names: Callable[[KeyPath], bool]
    keeps_empty_values: Callable[[KeyPath], bool]
    # If this is set, a null in a list is None, and not its text.
    has_nulls: bool = False
    # If this is set, values may be SQL, in which : and # do not mean what YAML takes them for.
    has_sql: bool = False


class _Loader(yaml.SafeLoader):
    """A _Loader gives up on a file with too many values, rather than take minutes over it."""

    values_left = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self.values_left -= 1
        if self.values_left < 0:
            raise OverflowError
        return super().compose_node(parent, index)


class _Reader:
    """A _Reader keeps every scalar as text, so that 17.10 stays 17.10 and off stays off."""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self._path = path
        self._dialect = dialect
        self.origins: dict[KeyPath, str] = {}
        self._values = 0
        self._characters = 0

    def _place(self, node: yaml.Node) -> str:
        return f"{self._path}, line {node.start_mark.line + 1}"

    def _count(self, node: yaml.Node) -> None:
        """Refuse a file whose aliases multiply beyond reason."""
        self._values += 1
        self._characters += len(node.value)
        dialect = self._dialect
        shares = self._values / dialect.most_values, self._characters / dialect.most_bytes
        if max(shares) > _MOST_EXPANSION:
            raise InputError(
                f"{self._path} is too large once its aliases are expanded",
                "look for aliases that refer to other aliases many times",
            )

    def _key(self, node: yaml.Node, path: KeyPath) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise InputError(f"{self._place(node)}: a key should be one word")
        self._count(node)
        key = str(node.value).strip()
        return key if self._dialect.has_own_names(path) else key.lower().replace("-", "_")

    def _merged(self, node: yaml.Node) -> list[yaml.Node]:
        """Return the mappings after a `<<`. One that comes later in the result wins."""
        mappings = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if not all(isinstance(mapping, yaml.MappingNode) for mapping in mappings):
            raise InputError(
                f"{self._place(node)}: << takes a mapping, or a list of mappings",
                "write <<: *a, or <<: [*a, *b]",
            )
        return mappings[::-1]

    def _entries(self, node: yaml.Node, path: KeyPath, merges: int = 0) -> _Entries:
        """Return a mapping's entries. As in YAML, its own beat those that it merges."""
        self._count(node)
        if merges > _MOST_MERGES_IN_A_CHAIN:
            raise InputError(f"{self._place(node)}: this is nested too deeply")
        merged: _Entries = {}
        own: _Entries = {}
        for key_node, value_node in node.value:
            if key_node.tag == _MERGE:
                for mapping in self._merged(value_node):
                    merged |= self._entries(mapping, path, merges + 1)
                continue
            key = self._key(key_node, path)
            if key in own:
                raise InputError(
                    f"{self._place(key_node)}: {key} is given twice",
                    "give it once; several values go in a list, as in [a, b]",
                )
            own[key] = key_node, value_node
        return merged | own

    def _check_scalar(self, node: yaml.ScalarNode) -> None:
        if _SURROGATE.search(node.value):
            raise InputError(f"{self._place(node)}: an escape here stands for no character")
        end = node.end_mark
        if (
            self._dialect.has_sql
            and not node.style
            and _OPERATOR.match(end.buffer or "", end.index)
        ):
            raise InputError(
                f"{self._place(node)}: YAML takes the operator at # for a comment", _SQL_HINT
            )

    def convert(self, node: yaml.Node, path: KeyPath) -> Any:
        self._count(node)
        if path:
            self.origins.setdefault(path, self._place(node))
        if len(path) > _DEEPEST:
            raise InputError(f"{self._place(node)}: this is nested too deeply")
        if isinstance(node, yaml.ScalarNode):
            self._check_scalar(node)
            is_null = self._dialect.has_nulls and node.tag == _NULL and isinstance(path[-1], int)
            return None if is_null else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*path, index)) for index, item in enumerate(node.value)]
        values = {}
        for key, (key_node, value_node) in self._entries(node, path).items():
            self.origins[(*path, key)] = self._place(key_node)
            if value_node.tag != _NULL or self._dialect.keeps_empty_values(path):
                values[key] = self.convert(value_node, (*path, key))
        return values


def _compose(text: str, most_values: int) -> yaml.Node | None:
    loader = _Loader(text)
    loader.values_left = most_values
    return loader.get_single_node()


def parse_yaml(text: str, path: Path, dialect: Dialect) -> tuple[dict[str, object], Origins]:
    """Return the file's mapping, and the line of each of its values."""
    try:
        root = _compose(text, dialect.most_values)
    except OverflowError:
        problem = f"it has more than {dialect.most_values:,} values"
        raise InputError(f"{path} is too large for {dialect.title}: {problem}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = _SQL_HINT if dialect.has_sql else None
        if "'\\t'" in str(error.problem):
            hint = "indent with spaces, not tabs"
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}", hint) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(
            f"{path} is not {dialect.title}", f"it needs keys, such as `{dialect.example}`"
        )
    reader = _Reader(path, dialect)
    return reader.convert(root, ()), Origins(reader.origins)
