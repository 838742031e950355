"""Where the role's own files go, and how they are written."""

import os
from pathlib import Path

from ..bench_common.errors import RefusedError

REAL_ROOT = Path("/")
SYSTEM_FOLDERS = ("/etc", "/proc", "/sys")


def absolute(variable: str, text: str) -> Path:
    if not text.startswith("/") or not text.isprintable():
        raise RefusedError(
            f"bench_tuning_{variable} is {text!r}, which is not an absolute path",
            "give a path that starts with /, or leave the variable out",
        )
    return Path(text)


def locate(root_text: str, state_text: str) -> tuple[Path, Path]:
    """The root and the state directory. Under another root, neither is the real system's."""
    root, state = absolute("root", root_text), absolute("state_dir", state_text)
    if root == REAL_ROOT:
        return root, state
    if not root.is_dir() or root.samefile(REAL_ROOT):
        raise RefusedError(
            f"bench_tuning_root is {root}, which is not a directory apart from /",
            "give the directory that holds the copies of sys and proc, or leave the variable out",
        )
    real = state.resolve()
    if any(map(real.is_relative_to, SYSTEM_FOLDERS)):
        state = below(root, str(real.relative_to("/")))
    return root, state


def below(root: Path, name: str) -> Path:
    path = root / name
    if not path.resolve().is_relative_to(root.resolve()):
        raise RefusedError(
            f"{path} leads out of bench_tuning_root, to {path.resolve()}",
            "replace the link with a copy",
        )
    return path


def make_folder(folder: Path) -> None:
    """Readable by the bench user, whatever the umask."""
    for each in reversed((folder, *folder.parents)):
        if not each.is_dir():
            each.mkdir()
            each.chmod(0o755)


class Files:
    """Each method says whether it changed anything, or would have."""

    def __init__(self, pretend: bool) -> None:
        self.pretend = pretend

    def write(self, path: Path, text: str) -> bool:
        """Whole or not at all, and on disk before it returns."""
        if path.is_file() and path.read_bytes() == text.encode():
            return False
        if self.pretend:
            return True
        make_folder(path.parent)
        draft = path.with_name(f".{path.name}.new")
        with draft.open("wb") as stream:
            os.fchmod(stream.fileno(), 0o644)
            stream.write(text.encode())
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return True

    def link(self, path: Path, target: str) -> bool:
        if os.path.lexists(path):
            return False
        if not self.pretend:
            make_folder(path.parent)
            path.symlink_to(target)
        return True

    def remove(self, path: Path) -> bool:
        if not os.path.lexists(path):
            return False
        if not self.pretend:
            path.unlink()
        return True
