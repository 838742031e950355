"""This module lists an instrumented build's functions, with their hashes and addresses."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from ...bench_common import programs
from .. import hashes
from .elf import ObjectFile

T = TypeVar("T")
_FUNCTION = re.compile(r"^(\w+) [TtWw] (\S+)\t(.*):\d+$", re.MULTILINE)
# A function is known by its file and its name.
_Name = tuple[str, str]
# These are the file, name and hash of each function of one object.
_Hashes = list[tuple[str, str, str]]


def _addresses(binary: Path, source: Path) -> list[tuple[str, str, int]]:
    """Return the file, name and address of each function. A file is relative to the source."""
    symbols = programs.text(programs.run("nm", "--defined-only", binary)).splitlines()
    functions = [words for words in map(str.split, symbols) if words[1] in "TtWw"]
    addresses = "\n".join(address for address, _, _ in functions).encode()
    places = programs.text(programs.run("addr2line", "--exe", binary, stdin=addresses))
    return [
        (_relative_to_source(place.rpartition(":")[0], source), name, int(address, 16))
        for (address, _, name), place in zip(functions, places.splitlines(), strict=True)
    ]


def _relative_to_source(file: str, source: Path) -> str:
    return os.path.normpath(file).removeprefix(f"{source}/")


def _hashes_in(path: Path, source: Path) -> _Hashes:
    hashes = ObjectFile(path).function_hashes()
    listing = programs.text(programs.run("nm", "--defined-only", "--line-numbers", path))
    return [
        (_relative_to_source(file, source), name, hashes[name])
        for _, name, file in _FUNCTION.findall(listing)
        if name in hashes
    ]


def _read_with_cache(
    kind: str, files: list[Path], read: Callable[[Path, Path], T], source: Path
) -> list[T]:
    """Return what `read` finds in each file. The tree's last build has read most of them."""
    cache_file = source.with_name(f"{kind}.json")
    earlier: dict[str, T] = json.loads(cache_file.read_bytes()) if cache_file.exists() else {}
    keys = list(map(hashes.sha256, files))

    def recall_or_read(key: str, file: Path) -> T:
        return earlier[key] if key in earlier else read(file, source)

    with ThreadPoolExecutor() as pool:
        found = list(pool.map(recall_or_read, keys, files))
    cache_file.write_text(json.dumps(dict(zip(keys, found, strict=True))))
    return found


def _all_hashes(objects: list[Path], source: Path) -> dict[_Name, set[str]]:
    """Return each function's hashes. One from a header has a copy in each object that uses it."""
    hashes = defaultdict(set)
    for functions in _read_with_cache("hashes", objects, _hashes_in, source):
        for file, name, digest in functions:
            hashes[file, name].add(digest)
    return hashes


def write_functions(source: Path, objects: list[Path], binaries: list[Path], target: Path) -> None:
    """Write the list of the binaries' functions, which were compiled into these objects."""
    hashes = _all_hashes(objects, source)
    found = _read_with_cache("addresses", binaries, _addresses, source)
    places: dict[_Name, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for binary, functions in zip(binaries, found, strict=True):
        for file, name, address in functions:
            places[file, name][binary.name].append(address)
    by_name: dict[str, set[str]] = defaultdict(set)
    for (_, name), digests in hashes.items():
        by_name[name] |= digests
    listed = []
    for (file, name), addresses in sorted(places.items()):
        # If nm and addr2line disagree on its file, a namesake's change counts too.
        if digests := hashes.get((file, name)) or by_name[name]:
            listed.append(
                {"file": file, "name": name, "hashes": sorted(digests), "addresses": addresses}
            )
    target.write_text(json.dumps(listed))
