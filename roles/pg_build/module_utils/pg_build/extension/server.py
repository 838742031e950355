"""This module asks an installed server how to build for it, and mirrors its files."""

import os
import shlex
import shutil
from functools import cached_property
from pathlib import Path

from .. import programs
from ..errors import RefusedError
from ..reach import instrumenting

# A package remembers the tools of the machine that built it, so these take their place.
_TOOLS = (
    *("AR=ar", "BISON=bison", "CXX=g++", "FLEX=flex", "MKDIR_P=mkdir -p", "PERL=perl"),
    *("install_bin=install -c", "with_llvm=no"),
)


class Server:
    def __init__(self, prefix: Path) -> None:
        self._pg_config = prefix / "bin/pg_config"
        if not (self._pg_config.exists() and self._path("includedir-server").is_dir()):
            raise RefusedError(
                f"cannot build an extension for {prefix}: it lacks pg_config or its headers",
                "install them, as with the package postgresql-server-dev-VERSION",
            )
        self.bindir, self.libdir, self.sharedir = map(
            self._path, ("bindir", "pkglibdir", "sharedir")
        )
        # The server finds the other two from where its program is, by way of this directory.
        self.root = Path(os.path.commonpath([self.bindir, self.libdir, self.sharedir]))

    def _config(self, option: str) -> str:
        return programs.text(programs.run(self._pg_config, f"--{option}"))

    def _path(self, option: str) -> Path:
        return Path(self._config(option))

    @cached_property
    def cc(self) -> list[str]:
        """This is the server's own compiler if the host has that, and otherwise gcc."""
        own = shlex.split(self._config("cc"))
        return own if shutil.which(own[0]) else ["gcc"]

    def make(self, instrumented: bool) -> list[str]:
        """Return the command that runs an extension's makefile."""
        command = ["make", "USE_PGXS=1", f"PG_CONFIG={self._pg_config}", *_TOOLS]
        command.append(f"CC={' '.join(self.cc)}")
        if instrumented:
            # These flags come last on a compiler's command line, and a package has an -O2 in them.
            flags = [self._config("cppflags"), "-U_FORTIFY_SOURCE", *instrumenting.CFLAGS]
            command.append(f"CPPFLAGS={' '.join(flags)}")
        return command

    def within(self, mirror: Path, path: Path) -> Path:
        return mirror / path.relative_to(self.root)

    def fill(self, mirror: Path) -> None:
        """Give the mirror a link to each file of the server that it lacks. Those are only read."""

        def link(source: str | Path, target: str | Path) -> None:
            if not os.path.lexists(target):
                Path(target).symlink_to(source)

        for directory in (self.bindir, self.libdir, self.sharedir):
            target = self.within(mirror, directory)
            shutil.copytree(directory, target, copy_function=link, dirs_exist_ok=True)
        for entry in self.bindir.parent.iterdir():
            link(entry, self.within(mirror, entry))
        # The server follows a symbolic link to its program, and would look for its files there.
        program = self.within(mirror, self.bindir / "postgres")
        program.unlink()
        try:
            program.hardlink_to(self.bindir / "postgres")
        except OSError:
            shutil.copy(self.bindir / "postgres", program)
