"""A request is the role's variables, checked as far as they can be without a device."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..bench_common.errors import RefusedError
from . import options
from .description import TOKEN
from .formatting import PACKAGES

MOUNT_POINT_HINT = "set bench_storage_mount_point to a new or empty directory"
SYSTEM_TREES = {"bin", "boot", "dev", "efi", "etc", "proc", "run", "sbin", "sys", "usr"}
SYSTEM_TREES |= {"lib", "lib32", "lib64"}
SYSTEM_DIRECTORIES = {"/", "/home", "/media", "/mnt", "/opt", "/root", "/srv", "/tmp", "/var"}
SYSTEM_DIRECTORIES |= {f"/var/{name}" for name in ("cache", "lib", "log", "spool", "tmp")}


@dataclass(frozen=True)
class Request:
    device: str
    filesystem: str
    mount_point: Path
    options: list[str]
    wipe_tokens: list[str]
    wipe_names: list[str]
    names_of_other_hosts: list[str]
    fstab: Path
    state_dir: Path


def resolved(variable: str, text: str) -> Path:
    path = Path(os.path.realpath(text)) if text.startswith("/") and text.isprintable() else None
    if path is None or not str(path).isprintable():
        raise RefusedError(
            f"{text!r} is not an absolute path of printable characters",
            f"correct bench_storage_{variable}",
        )
    return path


def require_directory(variable: str, path: Path, create: bool = True) -> None:
    nearest = next(each for each in (path, *path.parents) if each.exists()) if create else path
    hint = f"correct bench_storage_{variable}"
    if not nearest.is_dir():
        raise RefusedError(f"{nearest} is not a directory", hint)
    # Only the mount point is never written in.
    if (variable != "mount_point" or nearest != path) and not os.access(nearest, os.W_OK):
        raise RefusedError(f"{nearest} is read-only", hint)


def _wipe_name(text: str) -> str:
    if not text.startswith("/") or not text.isprintable():
        raise RefusedError(
            f"{text!r} in bench_storage_wipe is neither a token nor the absolute path of a device",
            "take it out and run again: the refusal then gives the token",
        )
    return os.path.normpath(text)


def parse_request(params: dict[str, Any]) -> Request:
    if params["filesystem"] not in PACKAGES:
        raise RefusedError(
            f"unknown filesystem {params['filesystem']}",
            "set bench_storage_filesystem to xfs or ext4",
        )
    mount_point, fstab, state_dir = (
        resolved(name, params[name]) for name in ("mount_point", "fstab", "state_dir")
    )
    if str(mount_point) in SYSTEM_DIRECTORIES or mount_point.parts[1] in SYSTEM_TREES:
        raise RefusedError(f"the mount point {mount_point} is a system directory", MOUNT_POINT_HINT)
    for path in (fstab, state_dir):
        if path.is_relative_to(mount_point):
            raise RefusedError(f"a mount at {mount_point} would hide {path}", MOUNT_POINT_HINT)
    require_directory("mount_point", mount_point)
    require_directory("state_dir", state_dir)
    require_directory("fstab", fstab.parent, create=False)
    # Ansible takes text with commas for a list, but not within another list.
    of_other_hosts = ",".join(params["wipe_of_other_hosts"]).split(",")
    return Request(
        device=params["device"],
        filesystem=params["filesystem"],
        mount_point=mount_point,
        options=options.split(params["mount_options"]),
        wipe_tokens=[each for each in params["wipe"] if TOKEN.fullmatch(each)],
        wipe_names=[_wipe_name(each) for each in params["wipe"] if not TOKEN.fullmatch(each)],
        names_of_other_hosts=[os.path.normpath(name.strip()) for name in of_other_hosts],
        fstab=fstab,
        state_dir=state_dir,
    )
