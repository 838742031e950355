"""Unit files below the root, and the running manager of the real one."""

import os
import subprocess
from pathlib import Path

from .files import REAL_ROOT, below

UNIT_FOLDERS = ("etc", "run", "usr/local/lib", "usr/lib", "lib")


class SystemctlError(Exception):
    pass


class Systemd:
    def __init__(self, root: Path, pretend: bool) -> None:
        self.root = root
        self.pretend = pretend
        # The test that sd_booted(3) makes.
        self.running = below(root, "run/systemd/system").is_dir()

    def has(self, unit: str) -> bool:
        paths = (self.root / folder / "systemd/system" / unit for folder in UNIT_FOLDERS)
        return any(map(os.path.lexists, paths))

    def path(self, folder: str, name: str) -> Path:
        return below(self.root, f"etc/systemd/system/{folder}") / name

    def active(self, units: list[str]) -> list[str]:
        if not units:
            return []
        lines = self.systemctl("show", "--property=ActiveState", "--value", "--", *units).split()
        return [unit for unit, state in zip(units, lines, strict=False) if state == "active"]

    def order(self, *words: str) -> None:
        if not self.pretend:
            self.systemctl(*words)

    def systemctl(self, *words: str) -> str:
        # The only manager there is to talk to is that of the real root.
        if self.root != REAL_ROOT or not self.running:
            return ""
        try:
            done = subprocess.run(
                ["systemctl", "--no-ask-password", *words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=120,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SystemctlError(f"systemctl {words[0]} failed: {error}") from None
        if done.returncode:
            said = " ".join(done.stderr.split()).rstrip(".")
            raise SystemctlError(f"systemctl {words[0]} failed: {said}")
        return done.stdout
