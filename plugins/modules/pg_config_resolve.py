"""This module works out each file's settings. It fits a preset to the host, then overrides it."""

import re
import shutil
from collections import ChainMap
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common import cgroups
from ..module_utils.bench_common.errors import RefusedError, reporting_errors

DOCUMENTATION = """
module: pg_config_resolve
short_description: Work out PostgreSQL's settings from presets and overrides
description:
  - It fits each file's preset to the host's memory and disk, and then applies the file's settings.
  - It changes nothing. The role pg_config writes the files.
author: pgbenchctl
options:
  files:
    type: list
    elements: dict
    required: true
    description: Each has a C(name), and may have C(preset), C(settings), C(origins), C(borrowed).
  presets:
    type: dict
    required: true
    description: By name, each is a list of layers of settings, as strings. Later layers win.
  disk_path: {type: str, required: true, description: A path on the filesystem of the WAL.}
  memory_bytes: {type: int, required: true, description: "The memory to fit, or 0 for the host's."}
  wal_bytes:
    type: int
    required: true
    description: The most WAL that one server will write, or 0 if that is unknown.
  concurrent: {type: bool, required: true, description: The servers run at the same time.}
"""
EXAMPLES = """
- name: Fit a preset to the host
  pgbenchctl.bench.pg_config_resolve:
    files:
      - {name: a1.conf, preset: default, settings: {work_mem: 64MB}}
    presets:
      default: [{shared_buffers: auto, max_wal_size: auto}]
    disk_path: /srv/pgbenchctl
    memory_bytes: 0
    wal_bytes: 0
    concurrent: true
"""
RETURN = """
files:
  type: list
  returned: success
  description:
    - Each has its C(name), its C(settings), and its C(shared_buffers) and C(max_wal_size) in bytes.
    - A setting has a C(name), a C(value), that value as a quoted C(literal), and an C(origin).
notices: {type: list, returned: success, description: The sizes that were shrunk to fit.}
memory_bytes: {type: int, returned: success, description: "The host's memory, whatever was given."}
free_disk_bytes: {type: int, returned: success, description: The free space at C(disk_path).}
"""

MB = 2**20
GB = 2**30
UNITS = {"B": 1, "kB": 2**10, "MB": MB, "GB": GB, "TB": 2**40}
SETTING_NAME = re.compile(r"[a-z_][a-z0-9_$]*(\.[a-z_][a-z0-9_$]*)*")
# One server still runs if its buffers take this share of the memory, or its WAL of the free disk.
LARGEST_SHARE = 0.85
# A shrunken preset takes this share, as the published x10 configs do of their host's memory.
SHRUNKEN_SHARE = 0.72
LARGEST_DEFAULT_WAL = 40 * GB
SMALLEST_SIZE = 32 * MB
# A server's backends take about this much, beside its buffers.
BACKEND_BYTES = 96 * MB
# By resource, these settings shrink by one factor. The first is the one that must fit.
SCALED_SETTINGS = {"memory": ("shared_buffers",), "free disk": ("max_wal_size", "min_wal_size")}
# The second is the first one's name before 16.
FORCING_PARALLEL = ("debug_parallel_query", "force_parallel_mode")
OFF_VALUES = ("0", "off", "of", "false", "f", "no", "n")

# These are the lines of one file, by the names of their settings.
Lines = dict[str, dict[str, str]]


class Room(NamedTuple):
    """Room is what the host has, in bytes, and what the servers will ask of it."""

    memory: int
    disk: int
    free_disk: int
    # One server writes at most this much WAL. 0 stands for unknown.
    wal: int = 0
    # The servers run at the same time.
    concurrent: bool = True


def size_bytes(value: str, unit: int = 1) -> int:
    """Return the size in bytes, or 0 if the value is no size. The server judges such a value."""
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(B|kB|MB|GB|TB)?\s*", value)
    return int(float(found[1]) * UNITS.get(found[2], unit)) if found else 0


def size_text(size: float) -> str:
    """Round the size down coarsely, so that a little less free disk does not change the file."""
    if size >= 4 * GB:
        return f"{int(size // GB)}GB"
    return f"{max(1, int(size // (32 * MB))) * 32}MB"


def measure_disk(path: Path) -> tuple[int, int]:
    """Return the size of the path's filesystem, and how much of it is free."""
    usage = shutil.disk_usage(next(each for each in (path, *path.parents) if each.exists()))
    return usage.total, usage.free


def halved_until(size: float, fits: Callable[[float], bool]) -> float:
    while size > SMALLEST_SIZE and not fits(size):
        size /= 2
    return size


def default_sizes(room: Room, servers: int) -> dict[str, tuple[str, str, str]]:
    """Return by setting its usual size, the size that fits now, and what that has to fit.

    The usual sizes follow only the hardware, so that runs on one host can be compared.
    """
    buffers = max(room.memory / 10, min(room.memory / 4, 512 * MB))
    wal = halved_until(LARGEST_DEFAULT_WAL, lambda size: size <= room.disk / 4)

    def all_servers_fit(size: float) -> bool:
        return not room.concurrent or servers * (size + BACKEND_BYTES) <= room.memory * 3 / 4

    def wal_fits(size: float) -> bool:
        return min(size, room.wal or size) <= room.free_disk / 4

    return {
        "shared_buffers": (
            size_text(buffers),
            size_text(halved_until(buffers, all_servers_fit)),
            f"{servers} servers in {room.memory / GB:.1f} GB of memory",
        ),
        "max_wal_size": (
            size_text(wal),
            size_text(halved_until(wal, wal_fits)),
            f"{room.free_disk / GB:.1f} GB of free disk",
        ),
    }


def size_to_host(presets: list[dict[str, str]], room: Room) -> list[str]:
    """Fill in the sizes that are `auto`, and return a notice for each that is less than usual."""
    notices = []
    for name, (usual, size, limit) in default_sizes(room, len(presets)).items():
        unsized = [preset for preset in presets if preset.get(name) == "auto"]
        for preset in unsized:
            preset[name] = size
        if unsized and size != usual:
            notices.append(f"Shrunk to fit {limit}: {name} of default from {usual} to {size}.")
    return notices


def shrink(presets: list[tuple[str, dict[str, str]]], resource: str, available: int) -> list[str]:
    """If the largest preset cannot fit even alone, scale them all by one factor."""
    must_fit = SCALED_SETTINGS[resource][0]
    largest = max((size_bytes(preset.get(must_fit, "")) for _, preset in presets), default=0)
    if largest <= LARGEST_SHARE * available:
        return []
    changes = []
    for preset_name, preset in presets:
        for name in SCALED_SETTINGS[resource]:
            if name in preset:
                smaller = size_text(size_bytes(preset[name]) * SHRUNKEN_SHARE * available / largest)
                change = f"{name} of {preset_name} from {preset[name]} to {smaller}"
                if change not in changes:
                    changes.append(change)
                preset[name] = smaller
    return [f"Shrunk to fit {available / GB:.1f} GB of {resource}: {', '.join(changes)}."]


def lifted_limits(asked: dict[str, str], all_asked: list[dict[str, str]]) -> set[str]:
    """Return the limits of the default preset that would cancel what a file asks for."""

    def is_on(settings: dict[str, str], name: str) -> bool:
        return settings.get(name, "0").strip().lower() not in OFF_VALUES

    if is_on(asked, "max_parallel_workers"):
        return {"max_parallel_workers_per_gather", "max_parallel_maintenance_workers"}
    # Files that turn it on and off must differ in nothing else.
    if any(is_on(other, name) for other in all_asked for name in FORCING_PARALLEL if name in asked):
        return {"max_parallel_workers_per_gather"}
    return set()


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return str(value)


def literal(value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace("'", "''")
    return "'" + escaped.replace("\n", "\\n").replace("\r", "\\r") + "'"


def checked_settings(settings: dict[str, object] | None) -> dict[str, str]:
    given = {key.lower(): as_text(value) for key, value in (settings or {}).items()}
    for key in given:
        if not SETTING_NAME.fullmatch(key):
            raise RefusedError(f"{key!r} is not the name of a setting")
    return given


def borrow(own: Lines, others: dict[str, Lines], borrowed: dict[str, str]) -> Lines:
    """Return a file's lines with some settings as other files have them, or lack them."""
    lines = {name: line for name, line in own.items() if name not in borrowed}
    for name, file in borrowed.items():
        if file not in others:
            raise RefusedError(f"{name} is borrowed from {file}, which is not among the files")
        if name in others[file]:
            lines[name] = others[file][name]
    return lines


def resolve(
    files: list[dict[str, Any]], presets: dict[str, list[dict[str, str]]], room: Room
) -> tuple[list[dict[str, Any]], list[str]]:
    overrides = [checked_settings(file.get("settings")) for file in files]
    bases = []
    for file, given in zip(files, overrides, strict=True):
        name = file.get("preset")
        if name and name not in presets:
            raise RefusedError(f"unknown preset {name}: choose from {', '.join(presets)}")
        layers = ChainMap(*reversed(presets[name])) if name else {}
        replaced = set(given)
        if name == "default":
            replaced |= lifted_limits(given, overrides)
        base = {key: value for key, value in sorted(layers.items()) if key not in replaced}
        bases.append((name or "", base))
    fixed = [(name, base) for name, base in bases if name != "default"]
    notices = shrink(fixed, "memory", room.memory) + shrink(fixed, "free disk", room.free_disk)
    notices += size_to_host([base for _, base in bases], room)

    lines_of_files: list[Lines] = []
    for file, (name, base), given in zip(files, bases, overrides, strict=True):
        origins = {**dict.fromkeys(base, f"preset {name}"), **(file.get("origins") or {})}
        lines = {
            key: {
                "name": key,
                "value": value,
                "literal": literal(value),
                "origin": " ".join(origins.get(key, "pg_config_files").split()),
            }
            for key, value in {**base, **given}.items()
        }
        lines_of_files.append(lines)

    by_file = {file["name"]: lines for file, lines in zip(files, lines_of_files, strict=True)}
    resolved = []
    for file, own in zip(files, lines_of_files, strict=True):
        lines = borrow(own, by_file, file.get("borrowed") or {})
        values = {key: line["value"] for key, line in lines.items()}
        resolved.append(
            {
                "name": file["name"],
                "settings": list(lines.values()),
                "shared_buffers": size_bytes(values.get("shared_buffers", "128MB"), 8192),
                "max_wal_size": size_bytes(values.get("max_wal_size", "1GB"), MB),
            }
        )
    return resolved, notices


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "files": {"type": "list", "elements": "dict", "required": True},
            "presets": {"type": "dict", "required": True},
            "disk_path": {"type": "str", "required": True},
            "memory_bytes": {"type": "int", "required": True},
            "wal_bytes": {"type": "int", "required": True},
            "concurrent": {"type": "bool", "required": True},
        },
        supports_check_mode=True,
    )
    memory = module.params["memory_bytes"] or cgroups.usable_memory()
    disk, free = measure_disk(Path(module.params["disk_path"]).absolute())
    room = Room(memory, disk, free, module.params["wal_bytes"], module.params["concurrent"])
    with reporting_errors(module):
        files, notices = resolve(module.params["files"], module.params["presets"], room)
    module.exit_json(
        files=files, notices=notices, memory_bytes=cgroups.usable_memory(), free_disk_bytes=free
    )


if __name__ == "__main__":
    main()
