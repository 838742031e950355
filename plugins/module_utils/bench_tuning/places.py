"""This module says where the role's files are, on the real system or below a fake root."""

from dataclasses import dataclass
from pathlib import Path

from ..bench_common.errors import RefusedError

_REAL_ROOT = Path("/")
_SYSTEM_FOLDERS = ("/etc", "/proc", "/sys")


@dataclass(frozen=True)
class Places:
    root: Path
    state_dir: Path

    @property
    def record(self) -> Path:
        return self.state_dir / "tuning.json"

    @property
    def has_systemd(self) -> bool:
        """Make the test that sd_booted(3) makes."""
        return self.below("run/systemd/system").is_dir()

    @property
    def may_call_systemd(self) -> bool:
        """Tell if there is a manager to talk to, which only the real root has."""
        return self.root == _REAL_ROOT and self.has_systemd

    def below(self, name: str) -> Path:
        path = self.root / name
        if not path.resolve().is_relative_to(self.root.resolve()):
            raise RefusedError(
                f"{path} leads out of bench_tuning_root, to {path.resolve()}",
                "replace the link with a copy",
            )
        return path


def _absolute(variable: str, text: str) -> Path:
    if not text.startswith("/") or not text.isprintable():
        raise RefusedError(
            f"bench_tuning_{variable} is {text!r}, which is not an absolute path",
            "give a path that starts with /, or leave the variable out",
        )
    return Path(text)


def locate(root_text: str, state_text: str) -> Places:
    """Return the places. Under another root, the state directory is never the real system's."""
    places = Places(_absolute("root", root_text), _absolute("state_dir", state_text))
    if places.root == _REAL_ROOT:
        return places
    if not places.root.is_dir() or places.root.samefile(_REAL_ROOT):
        raise RefusedError(
            f"bench_tuning_root is {places.root}, which is not a directory apart from /",
            "give the directory that holds the copies of sys and proc, or leave the variable out",
        )
    real = places.state_dir.resolve()
    if any(map(real.is_relative_to, _SYSTEM_FOLDERS)):
        return Places(places.root, places.below(str(real.relative_to("/"))))
    return places
