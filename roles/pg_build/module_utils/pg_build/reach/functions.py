"""This module lists an instrumented build's functions, with their hashes and addresses."""

import json
import os
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .. import programs
from .elf import ObjectFile

_FUNCTION = re.compile(r"^(\w+) [TtWw] (\S+)\t(.*):\d+$", re.MULTILINE)
# A function is known by its file and its name.
_Name = tuple[str, str]
# These are the file, name and hash of each function of one object.
_Hashes = list[tuple[str, str, str]]


def _addresses(binary: Path, source: Path) -> list[tuple[_Name, int]]:
    """Return each function of a binary. Its file is given from the top of the source."""
    symbols = programs.text(programs.run("nm", "--defined-only", binary)).splitlines()
    functions = [words for words in map(str.split, symbols) if words[1] in "TtWw"]
    addresses = "\n".join(address for address, _, _ in functions).encode()
    places = programs.text(programs.run("addr2line", "--exe", binary, stdin=addresses))
    return [
        ((_from_the_top(place.rpartition(":")[0], source), name), int(address, 16))
        for (address, _, name), place in zip(functions, places.splitlines(), strict=True)
    ]


def _from_the_top(file: str, source: Path) -> str:
    return os.path.normpath(file).removeprefix(f"{source}/")


def _hashes_in(path: Path, source: Path) -> _Hashes:
    hashes = ObjectFile(path).function_hashes()
    listing = programs.text(programs.run("nm", "--defined-only", "--line-numbers", path))
    return [
        (_from_the_top(file, source), name, hashes[name])
        for _, name, file in _FUNCTION.findall(listing)
        if name in hashes
    ]


def _all_hashes(objects: list[Path], source: Path) -> dict[_Name, set[str]]:
    """Return each function's hashes. One from a header has a copy in each object that uses it."""
    memory = source.with_name("hashes.json")
    earlier = json.loads(memory.read_bytes()) if memory.exists() else {}
    keys = list(map(programs.sha256, objects))
    with ThreadPoolExecutor() as pool:
        found = pool.map(
            lambda key, path: earlier.get(key) or _hashes_in(path, source), keys, objects
        )
        by_object = dict(zip(keys, found, strict=True))
    memory.write_text(json.dumps(by_object))
    hashes = defaultdict(set)
    for own in by_object.values():
        for file, name, digest in own:
            hashes[file, name].add(digest)
    return hashes


def write_functions(source: Path, objects: list[Path], binaries: list[Path], target: Path) -> None:
    """Write the list of the binaries' functions, which were compiled into these objects."""
    hashes = _all_hashes(objects, source)
    places: dict[_Name, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for binary in binaries:
        for function, address in _addresses(binary, source):
            places[function][binary.name].append(address)
    by_name: dict[str, set[str]] = defaultdict(set)
    for (_, name), own in hashes.items():
        by_name[name] |= own
    listed = []
    for (file, name), addresses in sorted(places.items()):
        # If nm and addr2line disagree on its file, a namesake's change counts too.
        if own := hashes.get((file, name)) or by_name[name]:
            listed.append(
                {"file": file, "name": name, "hashes": sorted(own), "addresses": addresses}
            )
    target.write_text(json.dumps(listed))
