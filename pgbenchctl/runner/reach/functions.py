"""This module reads an instrumented build's list of functions, and compares it with another's."""

import json
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.runner.cluster.marks import BYTES_PER_MARK

# Macros write these functions, which only describe a library or one of its functions.
_DECLARATIONS = ("Pg_magic_func", "pg_finfo_")


@dataclass(frozen=True)
class Function:
    file: str
    name: str
    # A function from a header has a copy, with a hash and an address, in each file that uses it.
    hashes: list[str]
    # These are by the name of the binary.
    addresses: dict[str, list[int]]

    @property
    def marks(self) -> list[tuple[str, int]]:
        return [
            (binary, address // BYTES_PER_MARK)
            for binary, addresses in self.addresses.items()
            for address in addresses
        ]


def functions_of(builds: list[str]) -> list[Function]:
    """Return the functions of a server, of its extension, or of both."""
    files = (Path(build, "pgbenchctl-functions.json") for build in builds)
    return [Function(**own) for file in files for own in json.loads(file.read_bytes())]


def changed_functions(ours: list[Function], theirs: list[Function]) -> dict[int, Function]:
    """Return by place our functions that are new, or have other code. A move is no change."""
    known = {(function.name, digest) for function in theirs for digest in function.hashes}
    return {
        place: function
        for place, function in enumerate(ours)
        if not function.name.startswith(_DECLARATIONS)
        and any((function.name, digest) not in known for digest in function.hashes)
    }
