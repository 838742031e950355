"""A mirror is a copy of a server's install that is made of links, but for a few files.

A server finds its libraries and data files beside its program. So a mirror can give it an
extension, or a module that is linked anew, and the install itself is only read.
"""

import re
from collections.abc import Collection
from pathlib import Path

from pgbenchctl.model.plan import PlannedArm
from pgbenchctl.runner.host.workspace import Workspace


def _link_entries(source: Path, target: Path, own_files: Collection[Path]) -> None:
    """Give a directory a link to each entry of another that it lacks, and so on down."""
    for entry in source.iterdir() if source.is_dir() else ():
        mirrored = target / entry.name
        if mirrored.is_dir():
            _link_entries(entry, mirrored, own_files)
        elif mirrored not in own_files:
            mirrored.symlink_to(entry)


def _moved(program: bytes, old_root: Path, new_root: Path) -> bytes:
    """Return the program with its paths changed, wherever it has room for that.

    A prebuilt server goes by these paths, wherever it lies. Its packager leaves such room.
    """

    def moved_path(found: re.Match[bytes]) -> bytes:
        path = bytes(new_root) + found[1]
        return path.ljust(len(found[0]), b"\0") if len(path) < len(found[0]) else found[0]

    below_the_root = rb"((?:/[^\0/ ]+)*/(?:lib|share))\0+"
    return re.sub(re.escape(bytes(old_root).rstrip(b"/")) + below_the_root, moved_path, program)


class Mirror:
    def __init__(self, place: Path, bindir: Path, root: Path) -> None:
        """`root` is the directory of the install, with `bindir` below it."""
        self.place, self._root = place, root
        self._own_program = bindir / "postgres"
        # The user may have named the install by a link, which pg_config has followed.
        below = bindir if root in bindir.parents else bindir.resolve()
        self.program = place / below.relative_to(root) / "postgres"

    def fill(self, extension: str | None, left_out: Collection[Path] = ()) -> None:
        """Link the install's files and those of an extension's build, but for those left out."""
        files = Path(extension or "", "files")
        added = [path for path in files.rglob("*") if path.is_file()] if extension else []
        links = {self.place / path.relative_to(files): path for path in added}
        own_files = {self.program, *links, *left_out}
        for file in own_files:
            file.parent.mkdir(parents=True, exist_ok=True)
        for directory in self.place.rglob("*"):
            directory.chmod(0o755)
        _link_entries(self._root, self.place, own_files)
        for link in links.keys() - left_out:
            link.symlink_to(links[link])
        if self.program not in left_out:
            self.program.write_bytes(_moved(self._own_program.read_bytes(), self._root, self.place))
            self.program.chmod(0o755)


def mirror_of(arm: PlannedArm, place: Path) -> Mirror:
    extension = arm.installed_extension
    return Mirror(
        place, arm.bindir, Path(extension.server_root) if extension else arm.bindir.parent
    )


def usual_program(workspace: Workspace, arm: PlannedArm) -> Path:
    """Return the arm's server as it was built, with its extension."""
    if not arm.installed_extension:
        return arm.bindir / "postgres"
    name = f"server-{arm.id}"
    mirror = mirror_of(arm, workspace.clusters / name)
    if not mirror.place.exists():
        workspace.directory(name)
        mirror.fill(arm.installed_extension.directory)
    return mirror.program


def instrumented_program(workspace: Workspace, arm: PlannedArm) -> Path:
    """Return the arm's server, with the instrumented builds of it and of its extension."""
    server = arm.compiled and arm.compiled.instrumented
    if not arm.installed_extension:
        return Path(server or "", "bin/postgres")
    place = workspace.directory(f"traced-{arm.id}")
    mirror = Mirror(place, Path(server, "bin"), Path(server)) if server else mirror_of(arm, place)
    mirror.fill(arm.installed_extension.instrumented)
    return mirror.program
