"""This module checks mount options before anything is formatted or unmounted."""

import ctypes
import errno
import os
import re

from ..bench_common.errors import RefusedError

HINT = "correct bench_storage_mount_options"
# These would leave no writable mount after a reboot, or bring in another device.
UNSUITABLE = re.compile(
    r"ro|noauto|r?bind|move|remount|(loop|offset|sizelimit|logdev|rtdev|journal_(dev|path))(=.*)?"
    r"|[xX]-mount\..*|x-systemd\.(automount|makefs)"
)
# mount handles these itself, and the filesystem never sees them.
GENERIC = re.compile(
    r"(no)?(atime|diratime|relatime|strictatime|lazytime|dev|exec|suid|iversion|mand|symfollow)"
    r"|(no)?(users?|owner|group)|defaults|auto|nofail|_netdev|silent|loud"
    r"|r?(private|shared|slave|unbindable)|comment=.*|[xX]-.*"
)
# These system calls have the same numbers on every architecture of servers.
FSOPEN, FSCONFIG = 430, 431
SET_FLAG, SET_STRING = 0, 1


def split(options: list[str]) -> list[str]:
    found = [option for each in options for option in each.split(",")]
    for option in found:
        if not re.fullmatch(r"\w[\w.:=/@+-]*", option, re.ASCII):
            raise RefusedError(f"{option!r} is not a mount option", HINT)
        if UNSUITABLE.fullmatch(option):
            raise RefusedError(f"the mount option {option} does not suit bench storage", HINT)
    return found


def ask_kernel(filesystem: str, options: list[str]) -> None:
    """Have the kernel parse the options, with no device. What it lets by, the trial mount finds."""
    syscall = ctypes.CDLL(None, use_errno=True).syscall
    context = syscall(FSOPEN, filesystem.encode(), 0)
    if context < 0:
        if ctypes.get_errno() == errno.ENODEV:
            raise RefusedError(
                f"this kernel cannot mount {filesystem}",
                "install its module, or change bench_storage_filesystem",
            )
        return
    try:
        for option in options:
            if GENERIC.fullmatch(option):
                continue
            key, has_value, value = option.encode().partition(b"=")
            setting = (SET_STRING, key, value) if has_value else (SET_FLAG, key, None)
            if syscall(FSCONFIG, context, *setting, 0) < 0:
                raise RefusedError(f"{filesystem} does not take the mount option {option}", HINT)
    finally:
        os.close(context)
