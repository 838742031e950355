"""This module lists the cache and frees it. It touches only what has our names and marks."""

import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common.errors import RefusedError, reporting_errors
from ..module_utils.bench_common.lock import idle_host

DOCUMENTATION = """
module: bench_host_clean
short_description: List the cache of servers, builds and loaded data, and remove entries
description:
  - It refuses while a sweep is running, except in check mode, which only lists.
author: pgbenchctl
options:
  cache_dir: {type: str, required: true, description: The cache.}
  entries:
    type: list
    elements: str
    required: true
    description: The names or kinds of the entries to remove. An empty list removes all.
"""
EXAMPLES = """
- name: Remove the loaded data
  pgbenchctl.bench.bench_host_clean:
    cache_dir: /var/cache/pgbenchctl
    entries: [snapshots]
"""
RETURN = """
entries:
  type: list
  returned: success
  description: The C(kind), C(name), C(about) and C(bytes) of each, and whether it was C(chosen).
"""

KINDS = ("servers", "builds", "trees", "sources", "packages", "snapshots")
# An entry has a kind, a name, a description and paths. The mark that makes it count comes first.
Entry = tuple[str, str, str, list[Path]]


def _describe_build(record: Path) -> str:
    try:
        build = json.loads(record.read_bytes())
        flags = "instrumented" if "-finstrument-functions" in build["cflags"] else build["cflags"]
        words = [build["version"], flags or "default flags", *build["patches"]]
    except (ValueError, KeyError):
        return "a damaged build"
    return "PostgreSQL " + ", ".join(words)


def _describe_snapshot(record: Path) -> str:
    try:
        snapshot = json.loads(record.read_bytes())
        return (
            f"{snapshot['about']}, loaded on {time.strftime('%F', time.gmtime(snapshot['made']))}"
        )
    except (ValueError, KeyError):
        return "an unfinished snapshot"


def _packages(cache: Path) -> list[Path]:
    """Find rattler's packages and indexes, by the lock file that it leaves beside each."""
    package = re.compile(r".+-[^-]+-[^-]+")
    unpacked = [
        path
        for lock in cache.glob("packages/*.lock")
        if package.fullmatch(lock.stem) and (lock.with_suffix("") / "info/index.json").exists()
        for path in (lock, lock.with_suffix(""))
    ]
    index = re.compile(r"[0-9a-f]{8,}\.(json|info\.json|lock|shards-cache-v\d+)|shards-v\d+")
    return unpacked + [path for path in cache.glob("index/*") if index.fullmatch(path.name)]


def entries_of(cache: Path) -> Iterator[Entry]:
    for mark in sorted(cache.glob("servers/*/pgbenchctl-installed")):
        version = mark.parent.name.rstrip("_")
        yield "servers", version, f"PostgreSQL {version}, prebuilt", [mark, mark.parent]
    for mark in sorted(cache.glob("builds/*/pgbenchctl-build.json")):
        yield "builds", mark.parent.name, _describe_build(mark), [mark, mark.parent]
    for mark in sorted(cache.glob("builds/*/pgbenchctl-extension.json")):
        yield "builds", mark.parent.name, "an extension, built for one server", [mark, mark.parent]
    for tree in sorted(cache.glob("builds/pgbenchctl-tree-*")):
        about = "object files, which make the next patch quick"
        yield "trees", tree.name.rpartition("-")[2], about, [tree / "state", tree]
    names = (
        "sources",
        "downloads",
        "scratch",
        "progress.json",
        "progress.partial",
        "extension.log",
    )
    sources = [cache / f"builds/pgbenchctl-{name}" for name in names]
    if any(path.exists() for path in sources):
        yield (
            "sources",
            "sources",
            "tarballs, commits and patched trees",
            [sources[0] / "known", *sources],
        )
    for mark in sorted(cache.glob("snapshots/*/pgbenchctl-snapshot.json")):
        yield "snapshots", mark.parent.name, _describe_snapshot(mark), [mark, mark.parent]
    if packages := _packages(cache):
        yield "packages", "packages", "what prebuilt servers are installed from", packages


def size_of(paths: list[Path], seen: set[int]) -> int:
    """Return the paths' bytes. A file that several entries link to counts for the first."""
    files = paths + [
        Path(parent, name) for path in paths for parent, _, names in os.walk(path) for name in names
    ]
    found = {
        stat.st_ino: stat.st_blocks * 512 for stat in map(os.lstat, filter(os.path.lexists, files))
    }
    size = sum(size for inode, size in found.items() if inode not in seen)
    seen.update(found)
    return size


def remove(paths: list[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def clean(module: AnsibleModule) -> list[dict[str, Any]]:
    wanted = set(module.params["entries"])
    entries = list(entries_of(Path(module.params["cache_dir"])))
    if unknown := wanted - {*KINDS, *(name for _, name, _, _ in entries)}:
        raise RefusedError(
            f"the cache has no entry {', '.join(sorted(unknown))}",
            f"name one that `pgbenchctl clean --dry-run` lists, or a kind: {', '.join(KINDS)}",
        )
    listed = []
    seen: set[int] = set()
    for kind, name, about, paths in entries:
        chosen = not wanted or bool(wanted & {kind, name})
        size = size_of(paths, seen)
        listed.append({"kind": kind, "name": name, "about": about, "bytes": size, "chosen": chosen})
    for entry, (*_, paths) in zip(listed, entries, strict=True):
        if entry["chosen"] and not module.check_mode:
            remove(paths)
    return listed


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "cache_dir": {"type": "str", "required": True},
            "entries": {"type": "list", "elements": "str", "required": True},
        },
        supports_check_mode=True,
    )
    lock = nullcontext() if module.check_mode else idle_host("nothing was removed")
    with reporting_errors(module), lock:
        entries = clean(module)
    module.exit_json(changed=any(each["chosen"] for each in entries), entries=entries)


if __name__ == "__main__":
    main()
