"""Reads an experiment file. Every scalar stays text, so 17.10 is 17.10 and off is off."""

from pathlib import Path
from typing import Any

import yaml

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.request import KeyPath, Origins
from pgbenchctl.textfile import read_text

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_DEEPEST = 6


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.origins: dict[KeyPath, str] = {}

    def _place(self, node: yaml.Node) -> str:
        return f"{self._path}, line {node.start_mark.line + 1}"

    def convert(self, node: yaml.Node, path: KeyPath, depth: int = 0) -> Any:
        if path:
            self.origins.setdefault(path, self._place(node))
        if depth > _DEEPEST:
            raise InputError(f"{self._place(node)}: this is nested too deeply")
        if isinstance(node, yaml.ScalarNode):
            return node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(each, (*path, n), depth + 1) for n, each in enumerate(node.value)]
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if key_node.tag == _MERGE and isinstance(value_node, yaml.MappingNode):
                merged |= self.convert(value_node, path, depth + 1)
                continue
            key = str(key_node.value).strip()
            # The names of pgbench's variables keep their case.
            key = key if path[:1] == ("define",) else key.lower().replace("-", "_")
            if key in own:
                raise InputError(
                    f"{self._place(key_node)}: {key} is given twice",
                    "give it once; several values go in a list, as in [a, b]",
                )
            self.origins[(*path, key)] = self._place(key_node)
            # An option left empty takes its default. A setting left empty is the empty string.
            if value_node.tag != _NULL or {"set", "vary"} & set(path):
                own[key] = self.convert(value_node, (*path, key), depth + 1)
        return merged | own


def read_experiment(path: Path) -> tuple[dict[str, object], Origins]:
    try:
        root = yaml.compose(read_text(path), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else None
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}", hint) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(
            f"{path} is not an experiment file", "it needs keys, such as `servers: [17.10, 18.4]`"
        )
    reader = _Reader(path)
    return reader.convert(root, ()), Origins(reader.origins)
